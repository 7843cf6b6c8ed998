// The model as tables. They point into the model, which must outlive them.
#pragma once

#include <string>
#include <vector>

#include "analysis/metrics/call_graph.h"
#include "report/source_files.h"
#include "report/table.h"
#include "report/views/mpi/tables.h"

namespace ov::report {

struct TableOptions {
  // Text adds rows that only help reading, and folds some; JSON and CSV hold exactly the model's objects.
  bool for_text = false;
  bool by_callees = false;  // The threshold applies to functions' time with callees, not to their own.
  bool inverted = false;    // The tree starts from the running functions and goes to their callers.
  SourceOptions source;
  // Set if the user searches. A function with such a name has a row even if it was inlined or only calls
  // others, and an inverted tree starts from it.
  std::function<bool(const std::string& name)> is_sought;
};

// The functions with most time, each MPI call as a whole, and the OpenMP runtime and the Python interpreter.
struct HotSpot {
  std::string name;
  Value module;
  double coverage_pct = 0;
  Value with_callees_pct;
  std::uint32_t function = analysis::none;
  std::uint32_t mpi_call = analysis::none;
  bool is_openmp = false;
};
TableOf<HotSpot> hot_spots_table(const analysis::Model& model);

Table run_table(const analysis::Model& model);
Table quality_table(const analysis::Model& model);
Table categories_table(const analysis::Model& model);
Table efficiency_table(const analysis::Model& model);
Table events_table(const analysis::Model& model);
Table modules_table(const analysis::Model& model);

struct EfficiencyColumn {
  Column column;
  std::optional<double> analysis::Efficiency::*member;
};
std::vector<EfficiencyColumn> efficiency_columns();

// An element of Model::functions or, if `loop` is set, of Model::loops; or, in text, a callee inlined in it;
// or, if `routine` is set, all the inlined copies of a function.
struct CodeRow {
  const analysis::Function* function = nullptr;
  const analysis::Loop* loop = nullptr;
  const analysis::InlinedShare* inlined = nullptr;
  const analysis::Routine* routine = nullptr;
  std::uint32_t routine_number = analysis::none;  // In list_routines().

  bool is_inlined() const { return inlined != nullptr || routine != nullptr; }
  const analysis::CodeFigures& figures() const { return loop != nullptr ? loop->figures : function->figures; }
};
TableOf<CodeRow> functions_table(const analysis::Model& model, const TableOptions& options);

Table tree_table(const analysis::Model& model, const TableOptions& options);

// A row's index is its line's in Model::lines.
Table lines_table(const analysis::Model& model, const TableOptions& options);

Table worlds_table(const analysis::Model& model);

Table regions_table(const analysis::Model& model);
Table openmp_table(const analysis::Model& model);
Table serial_functions_table(const analysis::Model& model);

// A host, one of its processes, or one of its threads.
struct TopologyRow {
  const analysis::Host* host = nullptr;
  const analysis::Process* process = nullptr;
  const analysis::Thread* thread = nullptr;
};
TableOf<TopologyRow> topology_table(const analysis::Model& model, const TableOptions& options);
Table launch_table(const analysis::Model& model);  // The topology's header.

Members timings_by_block(const analysis::Host& host);
Table host_timings_table(const analysis::Model& model);
Table phase_timings_table(const analysis::Model& model);

}  // namespace ov::report
