#include "report/study/formats.h"

#include <algorithm>

#include "report/csv.h"
#include "report/excerpt/excerpt.h"
#include "report/json.h"
#include "report/strings.h"
#include "report/study/tables.h"
#include "report/study/wording.h"

namespace ov::report {
namespace {

using analysis::Study;

constexpr std::size_t widest_study_prose = 110;
constexpr std::size_t limits_in_summary = 5;
constexpr std::size_t functions_in_summary = 10;
constexpr std::size_t figures_in_summary = 5;
constexpr std::size_t functions_in_view = 50;

std::string_view view_name(const ReportOptions& options, std::string_view otherwise) {
  return options.view != nullptr ? options.view->name : otherwise;
}

bool is_side_by_side(std::string_view view) {
  return view == "summary" || view == "functions";
}

// Only text has a limit.
Table arranged_objects(const Study& study, const Arrangement& arrangement, std::size_t limit = 0,
                       bool nested = false) {
  Table table = objects_table(study, nested);
  arrange(table, arrangement, limit, limit > 0);
  return table;
}

Table arranged_figures(const Study& study, std::string_view view, const ReportOptions& options,
                       std::size_t limit = 0) {
  Table table = figures_table(study, view);
  arrange(
      table,
      {.filters = options.view_options.arrangement.filters, .limit = options.view_options.arrangement.limit},
      limit);
  return table;
}

std::vector<Table> study_data(const Study& study, const ReportOptions& options, std::string_view view,
                              bool nested) {
  if (has_compared_figures(view)) return {arranged_figures(study, view, options)};
  if (!is_side_by_side(view)) {
    throw profile::Error(
        fmt::format("several runs have --view {} only as text; name one run's folder, such as {}", view,
                    study.runs.front().model.run.folder));
  }
  Table objects = arranged_objects(study, options.view_options.arrangement, 0, nested);
  if (view == "functions" && !nested) return {objects};
  std::vector<Table> tables{study_table(study),  runs_table(study), absent_runs_table(study),
                            limits_table(study), objects,           figures_table(study)};
  if (study.gate) tables.push_back(gate_table(*study.gate));
  return tables;
}

// As two tables, since one would not fit a terminal.
void write_runs(Output& output, const Study& study, std::size_t width) {
  Table times = runs_table(study);
  times.title.clear();
  Table shares = times;
  const auto is_share = [](const Column& column) {
    return column.group == "parallel_efficiency" || column.key == "categories";
  };
  std::erase_if(times.columns, is_share);
  std::erase_if(shares.columns,
                [&](const Column& column) { return column.key != "name" && !is_share(column); });
  for (const Table* table : {&times, &shares}) {
    write_text(output, *table, width, false);
    output.write("\n");
  }
}

void write_study_summary(Output& output, const Study& study, const ReportOptions& options) {
  const std::size_t prose = std::min(options.width, widest_study_prose);
  write_paragraph(output, "", study_verdict(study), prose);
  output.write("\n");
  for (std::size_t i = 0; i < std::min(study.limits.size(), limits_in_summary); ++i) {
    const analysis::Limit& limit = study.limits[i];
    const LimitWords words = word_limit(study, limit);
    write_paragraph(output, fmt::format("{}. ", i + 1),
                    fmt::format("{} loses {}, {:.0f}% of {}", words.name, analysis::duration_text(limit.lost),
                                limit.lost_pct, study.runs[study.largest_run].name),
                    prose);
    write_paragraph(output, "   ", words.evidence, prose);
  }
  output.write(study.limits.empty() ? "" : "\n");
  write_runs(output, study, options.width);
  Arrangement brief = options.view_options.arrangement;
  brief.depth = brief.depth.value_or(1);
  Table objects = arranged_objects(study, brief, functions_in_summary);
  objects.title.clear();
  objects.notes = {"--view functions shows all functions, with their loops."};
  write_text(output, objects, options.width, false);

  auto figures = figures_table(study);
  keep_rows(figures, [&](const Row& row) { return figures.item(row).stands_out; });
  limit_rows(figures, figures_in_summary);
  if (figures.rows.empty()) return;
  output.write("\n");
  write_text(output, figures, options.width, false);
}

}  // namespace

std::string study_headline(const Study& study) {
  const std::string runs =
      fmt::format("{}, against {}", counted(study.runs.size(), "run"), study.runs.front().name);
  const analysis::Model& first = study.runs.front().model;
  const std::string clock = (first.excerpt ? "; only " + asked_excerpt_text(first.scope) : "") +
                            (first.clock == analysis::Clock::wall ? "; blocked time counts" : "");
  switch (study.kind) {
    case analysis::StudyKind::one_run:
      return fmt::format("One run: {}{}", study.runs.front().name, clock);
    case analysis::StudyKind::before_after:
      return fmt::format("Before and after: {}{}", runs, clock);
    case analysis::StudyKind::one_size:
      return fmt::format("Runs of one size: {}{}", runs, clock);
    default:
      return fmt::format("{} scaling: {}{}", study.scaling == analysis::Scaling::weak ? "Weak" : "Strong",
                         runs, clock);
  }
}

void write_study_text(Output& output, const Study& study, const ReportOptions& options) {
  const std::string_view view = view_name(options, "summary");
  write_paragraph(output, "", study_headline(study), options.width);
  if (study.gate)
    write_paragraph(output, "", gate_text(*study.gate), std::min(options.width, widest_study_prose));
  write_warnings(output, study_warnings(study), options.width);
  output.write("\n");
  if (view == "summary") return write_study_summary(output, study, options);
  if (view == "functions") {
    return write_text(output, arranged_objects(study, options.view_options.arrangement, functions_in_view),
                      options.width);
  }
  if (has_compared_figures(view) && study.runs.size() > 1) {
    write_text(output, arranged_figures(study, view, options, functions_in_view), options.width);
    output.write("\n");
  }
  for (const analysis::StudyRun& run : study.runs) {
    output.write(&run == study.runs.data() ? "" : "\n");
    write_paragraph(output, "== ", run.name + ": " + headline(run.model), options.width);
    write_view_text(output, run.model, *options.view, options.view_options, options.width);
  }
}

void write_study_json(Output& output, const Study& study, const ReportOptions& options) {
  const std::vector<Table> tables = study_data(study, options, view_name(options, "summary"), true);
  JsonWriter json(output);
  json.begin_object();
  for (const Table& table : tables) json.member(table);
  json.end();
}

void write_study_csv(Output& output, const Study& study, const ReportOptions& options) {
  write_csv(output, study_data(study, options, view_name(options, "functions"), false));
}

}  // namespace ov::report
