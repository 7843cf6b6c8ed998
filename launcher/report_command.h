// The subcommands of ovcollect-report that read finished experiments.
#pragma once

#include <string>
#include <vector>

#include "analysis/options.h"
#include "report/format.h"

namespace ov::launcher {

// `ovcollect report`, as the user typed it. What is empty or unset takes its default from the format and
// view.
struct ReportRequest {
  std::vector<std::string> folders;
  std::string view;
  std::string format;
  std::string output;
  bool weak = false;
  bool chose_clock = false;
  std::optional<bool> fold_runtimes;
  std::optional<double> slowdown_limit_pct;
  std::optional<double> threshold_pct;
  analysis::Options analysis;
  report::ViewOptions view_options;
  std::size_t width = 0;
};

// These throw profile::Error and report::ClosedPipe. False if the runs failed --fail-if-slower.
bool run_report(const ReportRequest& request);

// What follows a run, on standard error. If `quiet`, only warnings and any timings.
void run_summary(const std::string& folder, bool timings, bool quiet);
void run_study_summary(const std::string& folder, bool quiet);

}  // namespace ov::launcher
