#include "launcher/report_command.h"

#include <unistd.h>

#include <cstdio>

#include "analysis/analyse.h"
#include "analysis/now/analyse_now.h"
#include "report/excerpt/excerpt.h"
#include "report/progress.h"
#include "report/strings.h"
#include "report/study/formats.h"
#include "report/study/wording.h"
#include "report/warnings.h"

namespace ov::launcher {
namespace {

using profile::Error;

// Without --format, `-o profile.json` means what it says.
const report::Format& chosen_format(const ReportRequest& request) {
  if (!request.format.empty()) return report::find_format(request.format);
  for (const report::Format& format : report::formats()) {
    if (request.output.ends_with(fmt::format(".{}", format.name))) return format;
  }
  return report::formats().front();
}

bool to_standard_output(const ReportRequest& request) {
  return request.output.empty() || request.output == "-";
}

bool is_side_by_side(const ReportRequest& request) {
  return request.folders.size() > 1 || request.slowdown_limit_pct ||
         analysis::is_study(request.folders.front());
}

void refuse_what_cannot_work(const ReportRequest& request, const report::Format& format) {
  const report::ViewOptions& options = request.view_options;
  if (!format.has_views && options.arrangement != report::Arrangement{}) {
    throw Error(fmt::format(
        "--format {} holds the whole profile, and cannot be sorted, filtered or cut; narrow it with "
        "--host, --rank, --thread, --from, --to, --under or --region",
        format.name));
  }
  if (options.tables.inverted && (request.view != "tree" || !format.has_views)) {
    throw Error("--callers inverts the call tree; use it with --view tree, as text, json or csv");
  }
  if (request.slowdown_limit_pct && request.analysis.scope.is_excerpt()) {
    throw Error("--fail-if-slower judges whole runs; leave out --from, --to, --under and --region");
  }
  if (format.binary && to_standard_output(request) && isatty(STDOUT_FILENO) != 0) {
    throw Error(fmt::format(
        "--format {} is not for a terminal, and standard output is one; name a file with -o", format.name));
  }
}

report::ReportOptions report_options(const ReportRequest& request) {
  report::ReportOptions options{.view_options = request.view_options, .width = request.width};
  if (!request.view.empty()) options.view = &report::find_view(request.view);
  options.view_options.tables.by_callees = request.view_options.arrangement.sort.starts_with("with_callees");
  if (options.width == 0) {
    options.width =
        to_standard_output(request) ? report::terminal_width(STDOUT_FILENO) : report::unlimited_width;
  }
  return options;
}

analysis::Options analysis_options(const ReportRequest& request, const report::Format& format,
                                   const report::View* view) {
  analysis::Options options = request.analysis;
  options.detail = format.needs_detail;
  options.fold_runtimes = request.fold_runtimes.value_or(format.folds_runtimes || is_side_by_side(request));
  if (&format == &report::formats().front()) {
    // What the user searches for is shown however small it is.
    const bool searching = !request.view_options.arrangement.filters.empty();
    options.threshold_pct =
        searching ? 0 : (view != nullptr ? *view : report::views().front()).text_threshold_pct;
  } else if (format.has_views) {
    options.threshold_pct = 0;
  }
  options.threshold_pct = request.threshold_pct.value_or(options.threshold_pct);
  return options;
}

// The line is wiped when the last copy of the options goes.
analysis::Options with_progress(analysis::Options options) {
  options.progress = [progress = std::make_shared<report::Progress>("ovcollect: reading files")](
                         std::size_t done, std::size_t total) { progress->update(done, total); };
  return options;
}

void write_to_standard_error(const report::Writer& writer) {
  report::write_to_descriptor(STDERR_FILENO, "standard error", writer);
}

void deliver(const ReportRequest& request, const report::Writer& writer) {
  if (to_standard_output(request))
    return report::write_to_descriptor(STDOUT_FILENO, "standard output", writer);
  report::write_to_file(request.output, writer);
}

bool is_read_at_once(const ReportRequest& request, const report::Format& format) {
  return format.shows_warnings && to_standard_output(request);
}

// Lost warnings must not cost the report, so a standard error that is closed or full is no failure.
void warn_unless_shown(const ReportRequest& request, const report::Format& format,
                       std::span<const std::string> warnings) {
  if (is_read_at_once(request, format)) return;
  const auto write = [&](report::Output& output) { report::write_warnings(output, warnings); };
  std::fputs(report::write_to_string(write).c_str(), stderr);
}

// The span that was used may differ from the one that was asked for.
void tell_span_unless_shown(const report::Format& format, const analysis::Model& model) {
  if (!format.has_only_rows || !model.scope.has_span()) return;
  const std::string text = model.run.folder + ": only " + report::excerpt_text(model);
  std::fputs(fmt::format("ovcollect: {}\n", report::printable(text)).c_str(), stderr);
}

// That takes a second analysis, which a large job is spared.
bool also_unfolds(const ReportRequest& request, const report::Format& format, std::size_t threads) {
  constexpr std::size_t most_threads = 4096;
  return format.can_unfold && !request.fold_runtimes && threads <= most_threads;
}

bool report_side_by_side(const ReportRequest& request, const report::Format& format,
                         report::ReportOptions options) {
  if (format.write_study == nullptr) {
    throw Error(fmt::format("--format {} holds one experiment; name the folder of one run", format.name));
  }
  const analysis::StudyOptions study_options{
      request.weak ? std::optional(analysis::Scaling::weak) : std::nullopt, !request.chose_clock,
      request.slowdown_limit_pct};
  analysis::Options analysing = analysis_options(request, format, options.view);
  const analysis::Study study =
      analysis::analyse_study(request.folders, study_options, with_progress(analysing));
  if (study.gate && study.gate->outcome == analysis::Gate::Outcome::bad_reference)
    throw Error(report::gate_reason(*study.gate));
  std::size_t threads = 0;
  for (const analysis::StudyRun& run : study.runs) threads += run.model.threads.size();
  std::optional<analysis::Study> unfolded;
  if (also_unfolds(request, format, threads)) {
    analysing.fold_runtimes = false;
    unfolded = analysis::analyse_study(request.folders, study_options, analysing);
    // Another run of the study may have finished meanwhile.
    if (unfolded->runs.size() == study.runs.size()) options.unfolded_study = &*unfolded;
  }
  const bool passed = !study.gate || !study.gate->fails();
  warn_unless_shown(request, format, report::study_warnings(study));
  for (const analysis::StudyRun& run : study.runs) tell_span_unless_shown(format, run.model);
  if (study.gate && !is_read_at_once(request, format))
    std::fputs(fmt::format("ovcollect: {}\n", report::printable(report::gate_text(*study.gate))).c_str(),
               stderr);
  try {
    deliver(request, [&](report::Output& output) { format.write_study(output, study, options); });
  } catch (const report::ClosedPipe&) {
    if (passed) throw;  // A reader that stops early must not turn a failure into a success.
  }
  return passed;
}

}  // namespace

bool run_report(const ReportRequest& request) {
  const report::Format& format = chosen_format(request);
  refuse_what_cannot_work(request, format);
  report::ReportOptions options = report_options(request);
  if (is_side_by_side(request)) return report_side_by_side(request, format, options);

  const bool is_now = request.view == "now" && format.has_views;
  analysis::Options analysing = analysis_options(request, format, options.view);
  const analysis::Model model =
      (is_now ? analysis::analyse_now : analysis::analyse)(request.folders.front(), with_progress(analysing));
  std::optional<analysis::Model> unfolded;
  if (also_unfolds(request, format, model.threads.size())) {
    analysing.fold_runtimes = false;
    options.unfolded_model = &unfolded.emplace(analysis::analyse(request.folders.front(), analysing));
  }
  warn_unless_shown(request, format, report::warning_texts(model));
  tell_span_unless_shown(format, model);
  deliver(request, [&](report::Output& output) { format.write(output, model, options); });
  return true;
}

void run_summary(const std::string& folder, bool timings, bool quiet) {
  const analysis::Model model = analysis::analyse(folder, with_progress({.fold_runtimes = true}));
  const std::size_t width = report::terminal_width(STDERR_FILENO);
  write_to_standard_error([&](report::Output& output) {
    if (quiet) {
      report::write_warnings(output, report::warning_texts(model));
    } else {
      output.write("\n");
      report::formats().front().write(output, model, {.width = width});
    }
    if (timings) {
      output.write(quiet ? "" : "\n");
      report::write_view_text(output, model, report::find_view("timings"), {}, width);
    }
  });
}

void run_study_summary(const std::string& folder, bool quiet) {
  const analysis::Study study =
      analysis::analyse_study({folder}, {.may_change_clock = true}, with_progress({.fold_runtimes = true}));
  write_to_standard_error([&](report::Output& output) {
    if (quiet) return report::write_warnings(output, report::study_warnings(study));
    output.write("\n");
    write_study_text(output, study, {.width = report::terminal_width(STDERR_FILENO)});
  });
}

}  // namespace ov::launcher
