// The report as one page that needs no network. docs/html-report.md describes it.
#pragma once

#include "report/format.h"

namespace ov::report {

// Each model must have its Detail.
void write_html(Output& output, const analysis::Model& model, const ReportOptions& options);
void write_study_html(Output& output, const analysis::Study& study, const ReportOptions& options);

}  // namespace ov::report
