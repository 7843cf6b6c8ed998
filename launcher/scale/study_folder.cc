// Each repeat of each run is a shell script. The same script is run here, is queued, and is the record of
// what ran.
#include "launcher/scale/study_folder.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"
#include "launcher/collect/installation.h"
#include "launcher/collect/messages.h"
#include "launcher/scale/variables.h"
#include "report/strings.h"

namespace ov::launcher {
namespace {

namespace fs = std::filesystem;
using analysis::Attempt;
using analysis::PlannedRun;
using analysis::StudyPlan;
using profile::Error;

std::string plain_file_name(std::string_view name) {
  std::string plain;
  for (const unsigned char letter : name.substr(0, 80)) {
    const bool inner = !plain.empty() && (letter == '-' || letter == '.' || letter == '+' || letter == '=');
    plain += std::isalnum(letter) != 0 || inner ? static_cast<char>(letter) : '_';
  }
  return plain;
}

// Each run reads it from its start. A pipe or a terminal could serve only the first.
std::string standard_input() {
  std::error_code none;
  const fs::path file = fs::read_symlink("/proc/self/fd/0", none);
  return shell_quoted(fs::is_regular_file(file, none) ? file.native() : "/dev/null");
}

std::string collect_words(const ScaleRequest& request, const SeriesRun& run) {
  std::string words;
  for (const std::string& word : request.collect_options)
    words += shell_quoted(fill_placeholders(word, run.placeholders)) + ' ';
  return words;
}

std::string run_summary_line(const ScaleRequest& request, const SeriesRun& run) {
  std::string line;
  if (!fs::equivalent(run.directory, ".")) line = "cd " + shell_quoted(run.directory.native()) + "; ";
  for (const auto& [name, value] : run.environment) {
    if (!value) line += "unset " + name + "; ";
  }
  for (const auto& [name, value] : run.environment) {
    if (value) line += name + '=' + quoted_with_variables(*value) + ' ';
  }
  const std::string options = collect_words(request, run);
  return line + (options.empty() ? "" : "ovcollect " + options + "-- ") + run.command;
}

std::string run_script(const ScaleRequest& request, const SeriesRun& run, const Attempt& attempt) {
  const auto quoted = [](const fs::path& path) { return shell_quoted(fs::absolute(path).native()); };
  std::string text = fmt::format("#!/bin/sh\nexec <{} >{} 2>&1\ncd {} || exit\n", standard_input(),
                                 quoted(attempt.log), quoted(run.directory));
  std::string exported;
  for (const auto& [name, value] : run.environment) {
    text +=
        value ? fmt::format("export {}={}\n", name, quoted_with_variables(*value)) : "unset " + name + '\n';
    if (value) exported += (exported.empty() ? "" : ",") + name;
  }
  if (!exported.empty())
    text += "export OVCOLLECT_EXPORT=\"${OVCOLLECT_EXPORT:+$OVCOLLECT_EXPORT,}" + exported + "\"\n";
  return text + fmt::format("export OVCOLLECT_NAME={}\nexec {} -q --replace -o {} {}-- {}\n",
                            shell_quoted(run.name),
                            quoted(library_folder().parent_path() / "bin" / "ovcollect"),
                            quoted(attempt.experiment), collect_words(request, run), run.command);
}

std::string submit_command(const std::string& submit, const SeriesRun& run, const Attempt& attempt) {
  if (submit.empty()) return {};
  Placeholders placeholders = run.placeholders;
  placeholders["script"] = fs::absolute(attempt.script);
  return fill_placeholders(submit.find("{script}") == std::string::npos ? submit + " {script}" : submit,
                           placeholders, true);
}

bool is_vacant(const fs::path& folder) {
  return !fs::exists(folder) || (fs::is_directory(folder) && fs::is_empty(folder));
}

bool has_runs_left(const fs::path& study) {
  for (const PlannedRun& run : analysis::read_plan(study).runs) {
    for (std::uint32_t repeat = 1; repeat <= run.repeats; ++repeat) {
      if (Attempt(study, run, repeat).state() != Attempt::State::finished) return true;
    }
  }
  return false;
}

// The same command finds the study that it left unfinished, and starts a new one after a finished one.
fs::path default_study_folder(const Series& series, const StudyPlan& plan, bool replace) {
  std::uint64_t hash = 0;
  for (const PlannedRun& run : plan.runs) hash = hash_text(run.settings, hash);
  const std::string stem =
      fmt::format("ovcollect-scale-{}-{:06x}", plain_file_name(base_name(series.program)), hash & 0xffffff);
  for (unsigned serial = 1;; ++serial) {
    fs::path folder = serial == 1 ? stem : fmt::format("{}-{}", stem, serial);
    if (is_vacant(folder) || (analysis::is_study(folder) && (replace || has_runs_left(folder))))
      return folder;
  }
}

StudyPlan wanted_plan(const ScaleRequest& request, const Series& series) {
  const std::uint32_t repeats = request.repeats.value_or(series.repeats);
  if (repeats > StudyPlan::max_repeats)
    throw Error(fmt::format("a run can have {} repeats", StudyPlan::max_repeats));
  StudyPlan plan{request.weak ? analysis::Scaling::weak : analysis::Scaling::strong};
  std::size_t script_bytes = 0;
  for (const SeriesRun& run : series.runs) {
    const std::string name = report::valid_utf8(run.name);
    if (std::ranges::count(plan.runs, name, &PlannedRun::name) > 0)
      throw Error(fmt::format("two runs are named {}. Give each its own name", name));
    if (std::error_code unreadable; !fs::is_directory(run.directory, unreadable))
      throw Error(fmt::format("{} should run in {}, which is not a folder", name, run.directory.native()));
    plan.runs.push_back({name, "", report::valid_utf8(run_summary_line(request, run)), repeats});
    check_series_size(script_bytes += repeats * plan.runs.back().settings.size());
  }
  return plan;
}

// The earlier plan's runs stay, and keep their order, since the first run is the reference.
void continue_plan(StudyPlan& plan, const StudyPlan& earlier, const fs::path& folder) {
  std::vector<PlannedRun> runs;
  for (const PlannedRun& old : earlier.runs) {
    const auto same = std::ranges::find(plan.runs, old.name, &PlannedRun::name);
    if (same == plan.runs.end()) {
      runs.push_back(old);
      continue;
    }
    same->folder = old.folder;
    for (std::uint32_t repeat = 1; repeat <= old.repeats; ++repeat) {
      const Attempt::State state = Attempt(folder, old, repeat).state();
      if (state != Attempt::State::finished && state != Attempt::State::queued) continue;
      same->repeats = std::max(same->repeats, repeat);
      if (same->settings == old.settings) continue;
      throw Error(
          fmt::format("{} already has the run {} as `{}`. Add --replace to run the study afresh, or choose "
                      "another folder with -o",
                      folder.native(), old.name, old.settings));
    }
  }
  plan.runs.insert(plan.runs.end(), runs.begin(), runs.end());
  std::ranges::stable_sort(plan.runs, {}, [&](const PlannedRun& run) {
    return std::ranges::find(earlier.runs, run.name, &PlannedRun::name) - earlier.runs.begin();
  });
  if (earlier.scaling == analysis::Scaling::weak) plan.scaling = earlier.scaling;
  if (plan.runs.size() > StudyPlan::max_runs)
    throw Error(
        fmt::format("a study can have at most {} runs. Choose another folder with -o", StudyPlan::max_runs));
}

void name_folders(StudyPlan& plan) {
  for (PlannedRun& run : plan.runs) {
    if (!run.folder.empty()) continue;
    std::string folder = plain_file_name(run.name);
    for (unsigned serial = 2; folder == analysis::study_logs_name || folder.starts_with("study.") ||
                              std::ranges::count(plan.runs, folder, &PlannedRun::folder) > 0;
         ++serial) {
      folder = fmt::format("{}-{}", serial, plain_file_name(run.name));
    }
    run.folder = folder;
  }
}

}  // namespace

StudyLayout lay_out_study(const ScaleRequest& request, const Series& series) {
  StudyLayout layout{request.folder, wanted_plan(request, series)};
  if (layout.folder.empty()) layout.folder = default_study_folder(series, layout.plan, request.replace);
  if (!is_vacant(layout.folder) && !analysis::is_study(layout.folder)) {
    throw Error(
        fmt::format("{} exists and is not a study, so it is left alone. Give -o a new or empty folder",
                    shell_quoted(layout.folder.native())));
  }
  if (!is_vacant(layout.folder) && !request.replace)
    continue_plan(layout.plan, analysis::read_plan(layout.folder), layout.folder);
  name_folders(layout.plan);

  // A round at a time, so that a slow spell of the machine falls on every run, and one round gives a report.
  const std::uint32_t rounds = std::ranges::max(layout.plan.runs, {}, &PlannedRun::repeats).repeats;
  for (std::uint32_t repeat = 1; repeat <= rounds; ++repeat) {
    for (const SeriesRun& run : series.runs) {
      const PlannedRun& planned =
          *std::ranges::find(layout.plan.runs, report::valid_utf8(run.name), &PlannedRun::name);
      if (repeat > planned.repeats) continue;
      const Attempt attempt(layout.folder, planned, repeat);
      layout.steps.push_back({attempt, planned.settings, run_script(request, run, attempt),
                              submit_command(request.submit, run, attempt)});
    }
  }
  return layout;
}

}  // namespace ov::launcher
