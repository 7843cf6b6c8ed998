#include "report/view.h"

#include <algorithm>
#include <array>

#include "report/views/cells.h"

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
  arrange(table, options.arrangement, for_text ? limits.outermost_rows : 0);
  if (for_text && !options.arrangement.depth) fold_to_fit(table, limits.rows);
  return table;
}

// The functions inside MPI, the OpenMP runtime and the Python interpreter mean nothing to their users. So
// time in MPI is named by the call, and each of the others is one row.
Table hot_spots_table(const Model& model) {
  struct HotSpot {
    std::string name;
    Value module;
    double coverage_pct;
    Value with_callees_pct;
  };
  using enum analysis::Category;
  TableOf<HotSpot> table("");
  analysis::Micros interpreter = model.categories[index(python)].time;
  for (const analysis::Function& function : model.functions) {
    const analysis::Metrics& metrics = function.metrics;
    analysis::Micros inside = metrics.categories[index(mpi)] + metrics.categories[index(omp)];
    if (function.kind == profile::FunctionKind::python) {
      interpreter -= metrics.categories[index(python)];
    } else {
      inside += metrics.categories[index(python)];
    }
    if (metrics.discarded || 2 * inside >= metrics.time) continue;
    const bool has_module = function.module != analysis::none;
    table.add_row({function.name, has_module ? module_name(model, function.module) : Absent{},
                   metrics.coverage_pct, function.with_callees_pct});
  }
  for (const auto& [time, name] : {std::pair{model.categories[index(omp)].time, "[OpenMP runtime]"},
                                   {interpreter, "[Python interpreter]"}}) {
    if (time > 0) table.add_row({name, "(all of it)", analysis::percent(time, model.total), Absent{}});
  }
  for (const analysis::MpiCall& call : model.mpi.calls)
    table.add_row({call.name, "(whole call)", call.coverage_pct, Absent{}});
  table.add_column({.key = "name", .title = "Hottest", .unit = Unit::name, .show = Show::always},
                   &HotSpot::name);
  table.add_column({.key = "module", .title = "Module"}, &HotSpot::module);
  table.add_column({.key = "coverage_pct", .title = "Coverage", .unit = Unit::percent, .show = Show::always},
                   &HotSpot::coverage_pct);
  table.add_column({"with_callees_pct", "With Callees", Unit::percent}, &HotSpot::with_callees_pct);
  sort_rows(table, table.column("coverage_pct"));
  return table;
}

Tables summary_view(const Model& model, const ViewOptions& options) {
  if (!options.tables.for_text) {
    return {verdict_table(model),    findings_table(model),
            categories_table(model), efficiency_table(model),
            events_table(model),     arranged(functions_table(model, options.tables), options)};
  }

  const std::size_t functions = model.verdict.findings.size() > 2 ? 5 : 8;
  const bool as_it_comes = options.arrangement == Arrangement{};
  return {arranged(as_it_comes ? hot_spots_table(model) : functions_table(model, options.tables), options,
                   {functions})};
}

Tables functions_view(const Model& model, const ViewOptions& options) {
  return {arranged(functions_table(model, options.tables), options, {.outermost_rows = 50})};
}

Tables tree_view(const Model& model, const ViewOptions& options) {
  return {arranged(tree_table(model, options.tables), options)};
}

Tables mpi_view(const Model& model, const ViewOptions& options) {
  Tables tables{arranged(mpi_calls_table(model), options)};
  if (!model.mpi.calls.empty()) tables.push_back(mpi_total_table(model));
  if (!model.worlds.empty()) tables.push_back(worlds_table(model));
  return tables;
}

Tables openmp_view(const Model& model, const ViewOptions& options) {
  Tables tables{arranged(regions_table(model), options, {.outermost_rows = 30, .rows = 400})};
  if (!model.openmp.regions.empty()) tables.push_back(openmp_table(model));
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
    View{"functions", functions_view, write_tables, 0.01},
    View{"tree", tree_view, write_tables, 0.5},
    View{"mpi", mpi_view, write_tables, 0.01},
    View{"openmp", openmp_view, write_tables, 0.01},
    View{"source", source_view, write_source_text, 0.5},
    View{"topology", topology_view, write_tables, 0.01},
    View{"timings", timings_view, write_timings_text, 0.01},
};

}  // namespace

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
  view.write_text(output, model, view.tables(model, options), {width, options.tables.source});
}

}  // namespace ov::report
