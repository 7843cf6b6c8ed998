// The figures of several runs beyond the time of their functions: messages, loops' rates, regions, memory and
// files. Each is read from its own view's table, so it is defined once.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "analysis/compare/builds.h"
#include "report/loops/loop_tables.h"
#include "report/study/tables.h"
#include "report/text.h"
#include "report/view.h"

namespace ov::report {
namespace {

using analysis::Study;
using analysis::StudyRun;

// The summary names a figure that changed by this share, and whose change is this share of its column's
// total.
constexpr double least_change = 0.1;
constexpr double least_weight = 0.05;

// What memory varies by between two runs of one program.
constexpr double least_memory = 4 << 20;
// A line's live memory is uncertain by two samples, of up to 8 MiB each.
constexpr double least_live_memory = 16 << 20;
// Less I/O than this takes no time to speak of.
constexpr double least_file_bytes = 1 << 20, least_file_calls = 1000;

// What a row of one run's table is a figure of.
struct Subject {
  std::string name;
  std::string identity;  // The same in every run. Rows with one identity add up.
  // For figures that are rates, which don't add up: the share of the run's time that has them.
  std::optional<double> coverage_pct;
};

struct RowInRun {
  const Study& study;
  std::size_t run;
  const Table& table;
  const Row& row;
  std::size_t position;  // Among the outermost rows.

  const analysis::Model& model() const { return study.runs[run].model; }
  std::string text(std::string_view key) const { return plain_text(table.column(key).value(row.index)); }
};

Subject named(const std::string& name) {
  return {name, name};
}

Subject by_name(const RowInRun& at) {
  return named(at.text("name"));
}

// It is the study's loop, whatever lines it has in this run.
Subject loop_subject(const RowInRun& at) {
  const TableOf<LoopRow> loops = loops_table(at.model(), false);
  const analysis::HotLoop& hot = *loops.item(loops.rows[at.position]).hot;
  const analysis::SourceProfile& source = at.study.runs[at.run].source;
  const std::uint32_t function = source.loops[source.loop_at[hot.loop]].function;
  const std::uint32_t loop = at.study.runs[at.run].study_loops[hot.loop];
  return {fmt::format("{}: {}", source.functions[function].name, at.study.loops[loop].name),
          std::to_string(loop), hot.coverage_pct};
}

// Its name holds its line, which may move. So it goes by its position among the regions of its function.
Subject openmp_subject(const RowInRun& at) {
  const std::vector<analysis::Region>& regions = at.model().openmp.regions;
  const std::string name = at.text("name");
  const std::string_view function = analysis::without_openmp_suffix(name);
  const std::uint32_t line = std::ranges::find(regions, name, &analysis::Region::name)->location.line;
  const auto earlier = std::ranges::count_if(regions, [&](const analysis::Region& each) {
    return analysis::without_openmp_suffix(each.name) == function && each.location.line < line;
  });
  return {name, fmt::format("{} {}", function, earlier)};
}

// Each run may have a working folder of its own, and its own process ids or dates in its files' names.
Subject file_subject(const RowInRun& at) {
  std::string path = at.text("path");
  if (const std::string folder = at.model().io.folder + '/'; path.starts_with(folder))
    path.erase(0, folder.size());
  std::string pattern;
  for (const char letter : path) {
    const bool varies = letter == '*' || (letter >= '0' && letter <= '9');
    if (!varies || !pattern.ends_with('*')) pattern += varies ? '*' : letter;
  }
  return {path, pattern};
}

struct ComparedTable {
  std::string_view view;
  std::string_view key;
  Subject (*subject)(const RowInRun&);
  Words figures;
  // Smaller changes never stand out.
  double least_bytes = 0;
  double least_count = 0;
};

const std::vector<ComparedTable>& compared_tables() {
  static const std::vector<ComparedTable> tables{
      {"mpi", "mpi_calls", by_name, {"calls", "bytes_sent", "wait_s", "transfer_s"}},
      {"messages",
       "message_totals",
       [](const RowInRun&) { return named("all messages"); },
       {"count", "bytes"}},
      {"loops",
       "loops",
       loop_subject,
       {"iterations_per_s", "cycles_per_iteration", "gflops", "gbytes_per_s"}},
      {"openmp", "openmp_regions", openmp_subject, {"count", "waiting_s"}},
      {"regions", "regions", by_name, {"calls", "total_s"}},
      {"memory", "memory_sites", by_name, {"live_bytes"}, least_live_memory},
      {"io",
       "files",
       file_subject,
       {"time_s", "reads", "writes", "bytes_read", "bytes_written"},
       least_file_bytes,
       least_file_calls},
  };
  return tables;
}

double sampled_share(const analysis::Model& model) {
  return model.run.ranks == 0
             ? 1
             : model.run.ranks / static_cast<double>(model.run.ranks + model.quality.unsampled_ranks.size());
}

class FigureCollector {
 public:
  explicit FigureCollector(const Study& study) : study_(study) {}

  void add_table(const ComparedTable& compared, std::size_t run) {
    const std::vector<Table> tables = find_view(compared.view).tables(study_.runs[run].model, {});
    const auto table = std::ranges::find(tables, compared.key, &Table::key);
    if (table == tables.end()) return;
    std::size_t position = 0;
    for (const Row& row : table->rows) {
      if (row.depth > 0) continue;
      const Subject subject = compared.subject({study_, run, *table, row, position++});
      for (const std::string& key : compared.figures) {
        const Column& column = table->column(key);
        ComparedFigure& each = figure(compared.view, subject, column);
        if (column.unit == Unit::bytes) each.least_change = compared.least_bytes;
        if (column.unit == Unit::count) each.least_change = compared.least_count;
        const std::optional<double> value = column.value(row.index).number();
        if (!value) continue;
        if (subject.coverage_pct) {  // The hottest copy of a loop comes first, and stands for it.
          each.values[run] = each.values[run].value_or(*value);
          each.coverage_pct = std::max(each.coverage_pct, subject.coverage_pct);
        } else {
          each.values[run] = each.values[run].value_or(0) + *value;
          measured_.emplace(compared.view, key, run);
        }
      }
    }
  }

  void add_peak_memory(std::size_t run) {
    ComparedFigure& peak =
        figure("topology", named("the largest process"), {"peak_rss_bytes", "Peak Memory", Unit::bytes});
    peak.least_change = least_memory;
    peak.is_sum = false;
    for (const analysis::Process& process : study_.runs[run].model.processes) {
      if (process.peak_rss_bytes)
        peak.values[run] =
            std::max(peak.values[run].value_or(0), static_cast<double>(*process.peak_rss_bytes));
    }
  }

  // What a run measured, but not for this row, is 0 there.
  std::vector<ComparedFigure> finish() {
    std::map<std::pair<std::string_view, std::string>, std::array<double, 2>> totals;
    for (ComparedFigure& each : figures_) {
      for (std::size_t run = 0; run < each.values.size(); ++run) {
        if (!each.values[run] && measured_.contains({each.view, each.key, run})) each.values[run] = 0;
      }
      totals[{each.view, each.key}][0] += each.values.front().value_or(0);
      totals[{each.view, each.key}][1] += each.values[study_.largest_run].value_or(0);
    }
    const bool has_like_ranks =
        sampled_share(study_.runs[0].model) == sampled_share(study_.runs[study_.largest_run].model);
    for (ComparedFigure& each : figures_) {
      const std::optional<double> before = each.values.front(), after = each.values[study_.largest_run];
      if (!before || !after || (each.is_sum && !has_like_ranks)) continue;
      const double change = std::abs(*after - *before);
      // A time counts against the run's, so that a tiny one doesn't stand out by doubling.
      const double whole = each.unit == Unit::seconds
                               ? static_cast<double>(study_.runs[0].model.run.wall) / 1e6
                               : std::ranges::max(totals[{each.view, each.key}]);
      if (*before > 0) each.change_pct = analysis::percent(*after - *before, *before);
      each.weight = each.coverage_pct ? analysis::percent(change, std::max(*before, *after)) / 100 *
                                            *each.coverage_pct / 100
                                      : analysis::percent(change, whole) / 100;
      each.stands_out =
          change >= std::max(least_change * *before, each.least_change) && each.weight >= least_weight;
    }
    std::erase_if(figures_,
                  [](const ComparedFigure& each) { return std::ranges::max(each.values).value_or(0) == 0; });
    std::ranges::stable_sort(figures_, std::greater(), [](const ComparedFigure& each) {
      return std::pair(each.stands_out, each.weight);
    });
    return std::move(figures_);
  }

 private:
  ComparedFigure& figure(std::string_view view, const Subject& subject, const Column& column) {
    const auto [entry, is_new] =
        positions_.try_emplace({view, subject.identity, column.key}, figures_.size());
    if (is_new)
      figures_.push_back({view, subject.name, column.key, column.heading(), column.unit,
                          std::vector<std::optional<double>>(study_.runs.size()), !subject.coverage_pct});
    return figures_[entry->second];
  }

  const Study& study_;
  std::vector<ComparedFigure> figures_;
  std::map<std::tuple<std::string_view, std::string, std::string>, std::size_t> positions_;
  std::set<std::tuple<std::string_view, std::string, std::size_t>> measured_;  // Views' columns, by run.
};

}  // namespace

bool has_compared_figures(std::string_view view) {
  return std::ranges::count(compared_tables(), view, &ComparedTable::view) > 0;
}

TableOf<ComparedFigure> figures_table(const Study& study, std::string_view view) {
  FigureCollector collector(study);
  for (std::size_t run = 0; run < study.runs.size(); ++run) {
    if (view.empty()) collector.add_peak_memory(run);
    for (const ComparedTable& compared : compared_tables()) {
      if (view.empty() || view == compared.view) collector.add_table(compared, run);
    }
  }
  TableOf<ComparedFigure> table("figures", "Other figures");
  for (ComparedFigure& figure : collector.finish()) table.add_row(std::move(figure));
  if (table.rows.empty()) table.notes.emplace_back("None was measured in these runs.");
  table.add_column({"name", "Name", Unit::name, "What the figure is of.", Show::always},
                   &ComparedFigure::name);
  table.add_column({"title", "Figure", Unit::text, "A column of that view.", Show::label},
                   &ComparedFigure::heading);
  table.add_column({"view", "View", Unit::text, "The view of one run that has it.", Show::on_request},
                   &ComparedFigure::view);
  table.add_column({"figure", "Key", Unit::text, "Its key in that view.", Show::on_request},
                   &ComparedFigure::key);
  for (std::size_t run = 0; run < study.runs.size(); ++run) {
    const std::string& name = study.runs[run].name;
    const bool decides = run == 0 || run == study.largest_run;
    table.add_column({"text", "", Unit::id, "The figure in this run.",
                      decides ? Show::label : Show::label_if_room, "runs", name},
                     [run](const ComparedFigure& each) {
                       return each.values[run] ? Value(cell_text(each.values[run], each.unit)) : Value();
                     });
    table.add_column(
        {"value", "Value", Unit::ratio, "The same, as a plain number.", Show::on_request, "runs", name},
        [run](const ComparedFigure& each) { return each.values[run]; });
  }
  table.add_column({"change_pct", "Change", Unit::percent,
                    "From the first run to the largest, or to the second of two.", Show::always},
                   &ComparedFigure::change_pct);
  return table;
}

}  // namespace ov::report
