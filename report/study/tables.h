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

// Functions with their loops. Each column of a run has the group "runs", and the run's name as its item. A
// run's events and categories are a column each or, if `nested`, one column of Members.
TableOf<const analysis::StudyObject*> objects_table(const analysis::Study& study, bool nested = false);

}  // namespace ov::report
