#include "report/views/cells.h"
#include "report/views/tables.h"

namespace ov::report {

// The functions inside MPI, the OpenMP runtime and the Python interpreter mean nothing to their users. So
// time in MPI is named by the call, and each of the others is one row.
TableOf<HotSpot> hot_spots_table(const analysis::Model& model) {
  using enum analysis::Category;
  constexpr const char* interpreter_name = "[Python interpreter]";
  TableOf<HotSpot> table("");
  analysis::Micros interpreter = model.categories[index(python)].time;
  for (const analysis::Function& function : model.functions) {
    const analysis::CodeFigures& figures = function.figures;
    analysis::Micros inside = figures.categories[index(mpi)] + figures.categories[index(omp)];
    // Such as [mpi4py] and [import], which say more than the interpreter's row.
    const bool is_python_work = function.module == analysis::none && function.name != interpreter_name;
    if (function.kind == profile::FunctionKind::python || is_python_work) {
      interpreter -= figures.categories[index(python)];
    } else {
      inside += figures.categories[index(python)];
    }
    if (figures.discarded || 2 * inside >= figures.time) continue;
    const bool has_module = function.module != analysis::none;
    table.add_row({function.name, has_module ? module_name(model, function.module) : Absent{},
                   figures.coverage_pct, function.with_callees_pct,
                   static_cast<std::uint32_t>(&function - model.functions.data())});
  }
  const auto add_runtime = [&](const char* name, analysis::Micros time, bool is_openmp) {
    if (time > 0)
      table.add_row({name, "(all of it)", analysis::percent(time, model.total), Absent{}, analysis::none,
                     analysis::none, is_openmp});
  };
  add_runtime("[OpenMP runtime]", model.categories[index(omp)].time, true);
  add_runtime(interpreter_name, interpreter, false);
  for (const analysis::MpiCall& call : model.mpi.calls)
    table.add_row({call.name, "(whole call)", call.coverage_pct, Absent{}, analysis::none,
                   static_cast<std::uint32_t>(&call - model.mpi.calls.data())});
  table.add_column({.key = "name", .title = "Hottest", .unit = Unit::name, .show = Show::always},
                   &HotSpot::name);
  table.add_column({.key = "module", .title = "Module"}, &HotSpot::module);
  table.add_column({.key = "coverage_pct", .title = "Coverage", .unit = Unit::percent, .show = Show::always},
                   &HotSpot::coverage_pct);
  table.add_column({"with_callees_pct", "With Callees", Unit::percent}, &HotSpot::with_callees_pct);
  sort_rows(table, table.column("coverage_pct"));
  return table;
}

}  // namespace ov::report
