// The formats in which one experiment can be reported.
#pragma once

#include "analysis/compare/study.h"
#include "report/view.h"

namespace ov::report {

struct ReportOptions {
  const View* view = nullptr;  // If the user named one.
  ViewOptions view_options;
  std::size_t width = unlimited_width;
  // The same run or runs with the runtimes' insides, for a format whose reader can unfold them. May be null.
  const analysis::Model* unfolded_model = nullptr;
  const analysis::Study* unfolded_study = nullptr;
};

struct Format {
  std::string_view name;
  void (*write)(Output&, const analysis::Model&, const ReportOptions&);
  bool has_views = false;       // It shows the views' tables, so it can be sorted and filtered.
  bool has_only_rows = false;   // It has no place to say what the report was narrowed to.
  bool shows_warnings = false;  // Where a person will read them.
  bool folds_runtimes = false;  // Unless the user chooses. Scripts get every function.
  bool can_unfold = false;      // It takes ReportOptions::unfolded_model and unfolded_study.
  bool needs_detail = false;    // Model::detail.
  bool binary = false;
  // For several runs. Null if it holds only one.
  void (*write_study)(Output&, const analysis::Study&, const ReportOptions&) = nullptr;
};

std::span<const Format> formats();  // The first is text.
const Format& find_format(std::string_view name);

// "ovcollect: warning: ...", one for each.
void write_warnings(Output& output, std::span<const std::string> warnings,
                    std::size_t width = unlimited_width);

}  // namespace ov::report
