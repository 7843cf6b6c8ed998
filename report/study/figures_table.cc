// The figures of several runs beyond the time of their functions: messages, loops' rates and memory.
// Each is read from its own view's table, so it is defined once.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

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

struct ComparedTable {
  std::string_view view;
  std::string_view key;
  std::string_view name_column;  // Rows with one name add up. Empty for a table of one row.
  Words figures;
};

const std::vector<ComparedTable>& compared_tables() {
  static const std::vector<ComparedTable> tables{
      {"mpi", "mpi_calls", "name", {"calls", "bytes_sent", "wait_s", "transfer_s"}},
      {"messages", "message_totals", "", {"count", "bytes"}},
      {"loops", "loops", "function", {"iterations_per_s", "cycles_per_iteration", "gflops", "gbytes_per_s"}},
  };
  return tables;
}

// The loop's name in the study, which is the same whatever lines it has in this run. Empty if it has none.
std::string matched_loop_name(const Study& study, std::size_t run, const Table& loops, const Row& row) {
  const StudyRun& own = study.runs[run];
  const auto text = [&](const char* key) { return plain_text(loops.column(key).value(row.index)); };
  const std::string function = text("function"), number = text("number");
  const auto loop = std::ranges::find_if(own.model.loops, [&](const analysis::Loop& each) {
    return std::to_string(each.number) == number && own.model.functions[each.function].name == function;
  });
  if (loop == own.model.loops.end()) return {};
  const std::uint32_t index = own.source.loop_at[loop - own.model.loops.begin()];
  const auto matched =
      std::ranges::find(study.loops, index, [&](const auto& each) { return each.runs[run].index; });
  return matched->name;
}

class FigureCollector {
 public:
  explicit FigureCollector(const Study& study) : study_(study) {}

  void add_table(const ComparedTable& compared, std::size_t run) {
    const std::vector<Table> tables = find_view(compared.view).tables(study_.runs[run].model, {});
    const auto table = std::ranges::find(tables, compared.key, &Table::key);
    if (table == tables.end()) return;
    for (const Row& row : table->rows) {
      if (row.depth > 0) continue;
      const bool is_loop = compared.view == "loops";
      const std::string name = is_loop ? matched_loop_name(study_, run, *table, row)
                               : compared.name_column.empty()
                                   ? "all " + std::string(compared.view)
                                   : plain_text(table->column(compared.name_column).value(row.index));
      if (name.empty()) continue;
      for (const std::string& key : compared.figures) {
        const Column& column = table->column(key);
        std::optional<double>& sum = figure(compared.view, name, column).values[run];
        // Rates don't add up. The hottest copy of a loop comes first, and stands for it.
        if (const auto value = column.value(row.index).number(); value && !(is_loop && sum))
          sum = sum.value_or(0) + *value;
        if (!is_loop && sum) measured_.emplace(compared.view, key, run);
      }
    }
  }

  void add_peak_memory(std::size_t run) {
    std::optional<double>& peak =
        figure("topology", "the largest process", {"peak_rss_bytes", "Peak Memory", Unit::bytes}).values[run];
    for (const analysis::Process& process : study_.runs[run].model.processes) {
      if (process.peak_rss_bytes)
        peak = std::max(peak.value_or(0), static_cast<double>(*process.peak_rss_bytes));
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
    for (ComparedFigure& each : figures_) {
      const std::optional<double> before = each.values.front(), after = each.values[study_.largest_run];
      if (!before || !after) continue;
      const double change = std::abs(*after - *before);
      // A time counts against the run's, so that a tiny one doesn't stand out by doubling.
      const double whole = each.unit == Unit::seconds
                               ? static_cast<double>(study_.runs[0].model.run.wall) / 1e6
                               : std::ranges::max(totals[{each.view, each.key}]);
      if (*before > 0) each.change_pct = analysis::percent(*after - *before, *before);
      each.weight = analysis::percent(change, whole) / 100;
      each.stands_out = change >= least_change * *before && each.weight >= least_weight;
    }
    std::erase_if(figures_,
                  [](const ComparedFigure& each) { return std::ranges::max(each.values).value_or(0) == 0; });
    std::ranges::stable_sort(figures_, std::greater(), [](const ComparedFigure& each) {
      return std::pair(each.stands_out, each.weight);
    });
    return std::move(figures_);
  }

 private:
  ComparedFigure& figure(std::string_view view, const std::string& name, const Column& column) {
    const auto [entry, is_new] = places_.try_emplace({view, name, column.key}, figures_.size());
    if (is_new)
      figures_.push_back({view, name, column.key, column.heading(), column.unit,
                          std::vector<std::optional<double>>(study_.runs.size())});
    return figures_[entry->second];
  }

  const Study& study_;
  std::vector<ComparedFigure> figures_;
  std::map<std::tuple<std::string_view, std::string, std::string>, std::size_t> places_;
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
