// Runs side by side, as tables. They point into the study, which must outlive them.
#pragma once

#include "analysis/compare/study.h"
#include "report/views/tables.h"

namespace ov::report {

Table study_table(const analysis::Study& study);
Table gate_table(const analysis::Gate& gate);
Table runs_table(const analysis::Study& study);
Table absent_runs_table(const analysis::Study& study);
Table limits_table(const analysis::Study& study);

// One figure of something other than a function's time, such as the bytes that an MPI call sent.
struct ComparedFigure {
  std::string_view view;
  std::string name;
  std::string key;
  std::string heading;
  Unit unit = Unit::count;
  std::vector<std::optional<double>> values;  // By run.
  bool is_sum = true;                         // Over the ranks that were sampled.
  double least_change = 0;                    // A smaller one never stands out.
  std::optional<double> coverage_pct;         // Of the loop whose rate it is.
  // From the first run to the largest.
  std::optional<double> change_pct;
  double weight = 0;  // The change, as a share of the total of its kind, or for a rate of all time.
  bool stands_out = false;
};

// Those of one view, or all. Those that stand out come first.
TableOf<ComparedFigure> figures_table(const analysis::Study& study, std::string_view view = {});
bool has_compared_figures(std::string_view view);

// Functions with their loops. Each column of a run has the group "runs", and the run's name as its item. A
// run's events and categories are a column each or, if `nested`, one column of Members.
TableOf<const analysis::StudyObject*> objects_table(const analysis::Study& study, bool nested = false);

}  // namespace ov::report
