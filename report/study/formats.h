// Runs side by side, in the formats that have views.
#pragma once

#include "analysis/compare/study.h"
#include "report/format.h"

namespace ov::report {

// What kind of comparison it is, and of which runs.
std::string study_headline(const analysis::Study& study);

void write_study_text(Output& output, const analysis::Study& study, const ReportOptions& options);

// These two throw profile::Error for a view that has no side-by-side form.
void write_study_json(Output& output, const analysis::Study& study, const ReportOptions& options);
void write_study_csv(Output& output, const analysis::Study& study, const ReportOptions& options);

}  // namespace ov::report
