#include "report/view.h"

#include <algorithm>
#include <array>

#include "report/excerpt/excerpt.h"
#include "report/findings/summary.h"
#include "report/instances/views.h"
#include "report/io/io_table.h"
#include "report/loops/loop_tables.h"
#include "report/memory/memory_tables.h"
#include "report/now/now_view.h"
#include "report/views/calls_tables.h"
#include "report/views/cells.h"
#include "report/views/workers_tables.h"

namespace ov::report {
namespace {

using analysis::Model;
using Tables = std::vector<Table>;

// What text shows unless the user asks for more.
struct TextLimits {
  std::size_t outermost_rows = 0;
  std::size_t rows = SIZE_MAX;
};

Table arranged(Table table, const ViewOptions& options, TextLimits limits = {}) {
  const bool for_text = options.tables.for_text;
  arrange(table, options.arrangement, for_text ? limits.outermost_rows : 0, for_text);
  if (for_text && !options.arrangement.depth) fold_to_fit(table, limits.rows);
  return table;
}

TableOptions with_search(const ViewOptions& options) {
  TableOptions tables = options.tables;
  if (const Words& filters = options.arrangement.filters; !filters.empty())
    tables.is_sought = [filters](const std::string& name) { return matches_a_pattern(name, filters); };
  return tables;
}

Tables summary_view(const Model& model, const ViewOptions& options) {
  if (!options.tables.for_text) {
    return {verdict_table(model),
            findings_table(model),
            categories_table(model),
            efficiency_table(model),
            events_table(model),
            hot_path_table(model),
            arranged(functions_table(model, with_search(options)), options)};
  }

  const std::size_t functions = model.verdict.findings.size() > 2 ? 5 : 8;
  const bool as_it_comes = options.arrangement == Arrangement{};
  return {arranged(as_it_comes ? Table(hot_spots_table(model)) : functions_table(model, with_search(options)),
                   options, {functions})};
}

Tables findings_view(const Model& model, const ViewOptions& options) {
  return {verdict_table(model), arranged(findings_table(model), options)};
}

Tables functions_view(const Model& model, const ViewOptions& options) {
  const TableOptions search = with_search(options);
  Tables tables{arranged(functions_table(model, search), options, {.outermost_rows = 50})};
  if (!search.is_sought || !search.for_text) return tables;
  Table calls = calls_table(model, search);
  if (limit_rows(calls, 3) > 0) calls.notes.emplace_back("--view calls has those of the other functions.");
  if (!calls.rows.empty()) tables.push_back(std::move(calls));
  return tables;
}

Tables calls_view(const Model& model, const ViewOptions& options) {
  return {arranged(calls_table(model, with_search(options)), options, {.outermost_rows = 20})};
}

Tables tree_view(const Model& model, const ViewOptions& options) {
  return {arranged(tree_table(model, with_search(options)), options)};
}

Tables mpi_view(const Model& model, const ViewOptions& options) {
  Table calls = mpi_calls_table(model);
  const bool has_callers = std::ranges::any_of(calls.rows, [](const Row& row) { return row.depth > 1; });
  if (options.tables.for_text && !options.arrangement.depth && has_callers) {
    limit_depth(calls, 2);
    calls.notes.emplace_back("--depth 3 or more unfolds each site into its callers.");
  }
  Tables tables{arranged(std::move(calls), options)};
  if (!model.mpi.calls.empty() || !options.tables.for_text)
    tables.push_back(arranged(delays_table(model), {options.tables}, {.outermost_rows = 10}));
  if (!model.mpi.calls.empty())
    tables.insert(tables.end(), {mpi_total_table(model), efficiency_table(model)});
  if (!model.worlds.empty()) tables.insert(tables.end(), {rank_times_table(model), worlds_table(model)});
  return tables;
}

Tables messages_view(const Model& model, const ViewOptions& options) {
  constexpr std::size_t most_text_rows = 40;
  const bool is_cut = options.tables.for_text && options.arrangement == Arrangement{};
  return {arranged(messages_table(model, is_cut ? most_text_rows : SIZE_MAX), options, {most_text_rows}),
          message_totals_table(model)};
}

Tables openmp_view(const Model& model, const ViewOptions& options) {
  Tables tables{arranged(regions_table(model), options, {.outermost_rows = 30, .rows = 400})};
  if (!model.openmp.regions.empty())
    tables.insert(tables.end(), {region_waits_table(model), openmp_table(model)});
  if (!model.openmp.serial_functions.empty()) tables.push_back(serial_functions_table(model));
  return tables;
}

Tables source_view(const Model& model, const ViewOptions& options) {
  return {arranged(lines_table(model, options.tables), options, {.outermost_rows = 40})};
}

Tables topology_view(const Model& model, const ViewOptions& options) {
  return {launch_table(model),
          arranged(topology_table(model, options.tables), options, {.outermost_rows = 2000, .rows = 2000})};
}

Tables workers_view(const Model& model, const ViewOptions& options) {
  Tables tables{arranged(worker_times_table(model), options, {.outermost_rows = 2000, .rows = 2000}),
                kernel_entries_table(model), crowded_cpus_table(model), time_parts_table(model)};
  if (options.tables.for_text) drop_empty_tables(tables, 1);
  return tables;
}

Tables now_view(const Model& model, const ViewOptions& options) {
  return {arranged(now_table(model), options, {.outermost_rows = 40}), hang_table(model)};
}

Tables memory_view(const Model& model, const ViewOptions& options) {
  const bool for_text = options.tables.for_text;
  Table sites = memory_sites_table(model);
  if (for_text && !options.arrangement.depth) limit_depth(sites, 1);
  Tables tables{arranged(std::move(sites), options, {.outermost_rows = 20}),
                memory_use_table(model, for_text), memory_growth_table(model, for_text),
                memory_placement_table(model, for_text)};
  if (for_text) drop_empty_tables(tables, 2);
  return tables;
}

Tables timings_view(const Model& model, const ViewOptions& options) {
  return {arranged(phase_timings_table(model), options), host_timings_table(model)};
}

void write_tables(Output& output, const Model&, std::span<const Table> tables, const TextOptions& options) {
  for (const Table& table : tables) {
    if (&table != &tables.front()) output.write("\n");
    write_text(output, table, options.width);
  }
}

constexpr std::array all_views{
    View{"summary", summary_view, write_summary_text, 0.01},
    View{"findings", findings_view, write_findings_text, 0.01},
    View{"functions", functions_view, write_tables, 0.01},
    View{"tree", tree_view, write_tables, 0.5},
    View{"calls", calls_view, write_tables, 0.01},
    View{"mpi", mpi_view, write_tables, 0.01},
    View{"messages", messages_view, write_tables, 0.01},
    View{"openmp", openmp_view, write_tables, 0.01},
    View{"regions", named_regions_view, write_tables, 0.01},
    View{"steps", steps_view, write_tables, 0.01},
    View{"io", io_view, write_tables, 0.01},
    View{"source", source_view, write_source_text, 0.5},
    View{"loops", loops_view, write_tables, 0.01},
    View{"assembly", assembly_view, write_assembly_text, 0.5},
    View{"topology", topology_view, write_tables, 0.01},
    View{"workers", workers_view, write_tables, 0.01},
    View{"now", now_view, write_now_text, 0.01},
    View{"memory", memory_view, write_tables, 0.01},
    View{"timings", timings_view, write_timings_text, 0.01},
};

}  // namespace

Tables View::tables(const Model& model, const ViewOptions& options) const {
  Tables all = make_tables(model, options);
  for (Table& table : all) hide_whole_run_figures(table, model);
  return all;
}

std::span<const View> views() {
  return all_views;
}

const View& find_view(std::string_view name) {
  const auto* found = std::ranges::find(all_views, name, &View::name);
  if (found == all_views.end()) throw profile::Error(fmt::format("there is no view '{}'; see --help", name));
  return *found;
}

void write_view_text(Output& output, const Model& model, const View& view, ViewOptions options,
                     std::size_t width) {
  options.tables.for_text = true;
  Tables tables = view.tables(model, options);
  const std::string note = unknown_tables_note(tables);
  // A view's own writer counts on all its tables.
  const auto write = note.empty() ? view.write_text : write_tables;
  std::erase_if(tables, [](const Table& table) { return table.is_unknown; });
  write(output, model, tables, {width, options.tables.source});
  output.write(note.empty() || tables.empty() ? "" : "\n");
  write_paragraph(output, "", note, width);
}

}  // namespace ov::report
