#include "report/format.h"

#include <algorithm>
#include <array>

#include "report/csv.h"
#include "report/excerpt/excerpt.h"
#include "report/exports/exports.h"
#include "report/html/html.h"
#include "report/instances/tables.h"
#include "report/json.h"
#include "report/now/now_view.h"
#include "report/study/formats.h"
#include "report/views/workers_tables.h"
#include "report/warnings.h"

namespace ov::report {
namespace {

using analysis::Model;

void write_text_report(Output& output, const Model& model, const ReportOptions& options) {
  const View& view = options.view != nullptr ? *options.view : views().front();

  write_paragraph(output, "", headline(model), options.width);
  write_warnings(output, warning_texts(model), options.width);
  output.write("\n");
  write_view_text(output, model, view, options.view_options, options.width);
}

// With no view, it holds all but the tree, the source lines and the workers' times, which can be far larger
// than the rest.
void write_json_report(Output& output, const Model& model, const ReportOptions& options) {
  const View& view = options.view != nullptr ? *options.view : views().front();
  std::vector<Table> tables = view.tables(model, options.view_options);
  tables.insert(tables.begin(), {run_table(model), quality_table(model)});
  for (Table& table : std::span(tables).first(2)) hide_unread_figures(table, model);
  if (&view == &views().front()) {
    tables.insert(tables.end(), {modules_table(model), mpi_calls_table(model), delays_table(model),
                                 rank_times_table(model), worlds_table(model), time_parts_table(model),
                                 region_waits_table(model), openmp_table(model), regions_table(model),
                                 serial_functions_table(model), phase_timings_table(model),
                                 launch_table(model), topology_table(model, options.view_options.tables)});
    tables.insert(tables.end(), {named_regions_table(model), steps_table(model), slowest_steps_table(model)});
  }
  JsonWriter json(output);
  json.begin_object();
  for (Table& table : tables) {
    hide_whole_run_figures(table, model);
    json.member(table);
  }
  json.end();
}

// With no view, it is the table that spreadsheets are most often opened for.
void write_csv_report(Output& output, const Model& model, const ReportOptions& options) {
  const View& view = options.view != nullptr ? *options.view : find_view("functions");
  std::vector<Table> tables = view.tables(model, options.view_options);
  if (&view == &views().front()) tables.insert(tables.begin(), {run_table(model), quality_table(model)});
  write_csv(output, tables);
}

template <void (*write)(Output&, const Model&)>
void write_export(Output& output, const Model& model, const ReportOptions&) {
  write(output, model);
}

constexpr std::array all_formats{
    Format{.name = "text",
           .write = write_text_report,
           .has_views = true,
           .shows_warnings = true,
           .folds_runtimes = true,
           .write_study = write_study_text},
    Format{.name = "json", .write = write_json_report, .has_views = true, .write_study = write_study_json},
    Format{.name = "csv",
           .write = write_csv_report,
           .has_views = true,
           .has_only_rows = true,
           .write_study = write_study_csv},
    Format{.name = "html",
           .write = write_html,
           .folds_runtimes = true,
           .can_unfold = true,
           .needs_detail = true,
           .binary = true,
           .write_study = write_study_html},
    Format{.name = "folded", .write = write_export<write_folded>, .has_only_rows = true},
    Format{.name = "pprof", .write = write_export<write_pprof>, .binary = true},
    Format{.name = "speedscope", .write = write_export<write_speedscope>},
    Format{.name = "perfetto", .write = write_export<write_perfetto>, .needs_detail = true, .binary = true},
};

}  // namespace

std::span<const Format> formats() {
  return all_formats;
}

const Format& find_format(std::string_view name) {
  const auto* found = std::ranges::find(all_formats, name, &Format::name);
  if (found == all_formats.end())
    throw profile::Error(fmt::format("there is no format '{}'; see --help", name));
  return *found;
}

void write_warnings(Output& output, std::span<const std::string> warnings, std::size_t width) {
  for (const std::string& warning : warnings)
    write_paragraph(output, "", "ovcollect: warning: " + warning, width);
}

}  // namespace ov::report
