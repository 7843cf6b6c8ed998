// From folders to runs. Of a run's repeats only the median is analysed: the others give their wall times.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/analyse.h"
#include "analysis/compare/figures.h"
#include "analysis/compare/plan.h"

namespace ov::analysis {
namespace {

// An experiment that the user named, or the repeats of one run of a study.
struct RunFolders {
  std::optional<std::string> planned_name;
  // With their wall times, in the order in which they ran.
  std::vector<std::pair<Micros, std::filesystem::path>> finished;
  std::vector<AbsentRun> absent;
};

RunFolders folders_of(const std::filesystem::path& study, const PlannedRun& planned) {
  RunFolders folders{planned.name};
  for (std::uint32_t repeat = 1; repeat <= planned.repeats; ++repeat) {
    const Attempt attempt(study, planned, repeat);
    if (attempt.state() == Attempt::State::finished) {
      folders.finished.emplace_back(
          manifest_in(attempt.experiment).value_or(profile::Manifest{}).wall.value_or(0), attempt.experiment);
    } else {
      folders.absent.push_back(attempt.absence());
    }
  }
  return folders;
}

// Two studies of the same runs, as before and after a change, are told apart by their folders.
void name_by_study(RunFolders& run, const std::string& study, bool is_only_run) {
  const std::string name = run.planned_name.value_or("");
  const std::string renamed = is_only_run ? study : (std::filesystem::path(study) / name).string();
  for (AbsentRun& absent : run.absent) absent.name.replace(0, name.size(), renamed);
  run.planned_name = renamed;
}

StudyRun load_run(RunFolders folders, Options options) {
  std::ranges::sort(folders.finished);
  const std::filesystem::path& folder = folders.finished[(folders.finished.size() - 1) / 2].second;
  options.inlining = true;
  StudyRun run{.model = analyse(folder, options)};
  run.name = folders.planned_name.value_or(run.model.run.name);
  std::vector<double> walls;
  for (const auto& [wall, repeat] : folders.finished) walls.push_back(static_cast<double>(wall));
  if (walls.size() > 1 && !options.scope.is_excerpt()) run.repeats = repeats_of(walls);
  if (options.scope != Scope{}) run.workers = job_workers(analyse(folder, {.threads = options.threads}));
  return run;
}

// Runs with one name are told apart by their folders, and failing that by their positions.
void make_names_distinct(std::vector<StudyRun>& runs) {
  for (const bool by_position : {false, true}) {
    std::vector<std::string> names;
    for (const StudyRun& run : runs) names.push_back(run.name);
    for (std::size_t i = 0; i < runs.size(); ++i) {
      if (std::ranges::count(names, names[i]) == 1) continue;
      runs[i].name = by_position ? fmt::format("{} #{}", names[i], i + 1) : runs[i].model.run.folder;
    }
  }
}

// `first_folder` is for messages.
Study load_study(const std::vector<RunFolders>& all, const std::string& first_folder, Scaling scaling,
                 const Options& options) {
  std::vector<StudyRun> runs;
  std::vector<AbsentRun> absent;
  for (const RunFolders& folders : all) {
    absent.insert(absent.end(), folders.absent.begin(), folders.absent.end());
    try {
      if (!folders.finished.empty()) runs.push_back(load_run(folders, options));
    } catch (const profile::Error& error) {
      if (!folders.planned_name) throw;
      absent.push_back(
          {*folders.planned_name, "unreadable", fmt::format("cannot be read: {}", error.what())});
    }
  }
  if (runs.empty()) {
    throw profile::Error(
        fmt::format("no run of {} has finished{}", first_folder,
                    absent.empty() ? "" : fmt::format(": {} {}", absent[0].name, absent[0].reason)));
  }
  make_names_distinct(runs);
  Study study = compare(std::move(runs), scaling);
  study.absent = std::move(absent);
  return study;
}

// The gate looks at the whole job, and at every repeat.
TimedRun timed_run(const RunFolders& folders, const Study& study, std::size_t position, unsigned threads) {
  TimedRun run{study.runs.size() == 2 ? study.runs[position].name
                                      : folders.planned_name.value_or(study.runs[0].name)};
  for (const AbsentRun& absent : folders.absent)
    run.repeats.push_back({RunFault{.kind = RunFault::Kind::absent, .name = absent.reason}});
  for (const auto& [wall, folder] : folders.finished)
    run.repeats.push_back(timing_of(analyse(folder, {.clock = Clock::wall, .threads = threads})));
  return run;
}

// Whether a function that blocks, and not for other workers, changed.
bool has_change_off_cpu(const Study& study) {
  return std::ranges::any_of(study.functions, [&](const StudyObject& function) {
    return !function.waiting && is_notable(study, function.main_change().difference) &&
           changed_off_cpu(study, function);
  });
}

}  // namespace

Study analyse_study(const std::vector<std::string>& folders, const StudyOptions& study_options,
                    const Options& options) {
  std::optional<Scaling> scaling = study_options.scaling;
  const auto studies = std::ranges::count_if(folders, [](const std::string& each) { return is_study(each); });
  std::vector<RunFolders> runs;
  for (const std::string& folder : folders) {
    if (!is_study(folder)) {
      runs.push_back({.finished = {{0, folder}}});
      continue;
    }
    const StudyPlan plan = read_plan(folder);
    scaling = scaling.value_or(plan.scaling);
    for (const PlannedRun& planned : plan.runs) {
      runs.push_back(folders_of(folder, planned));
      if (studies > 1) name_by_study(runs.back(), folder, plan.runs.size() == 1);
    }
  }
  if (study_options.slowdown_limit_pct && runs.size() != 2) {
    throw profile::Error(fmt::format(
        "--fail-if-slower compares two runs, not {}. Name the reference, and then the run to judge",
        runs.size()));
  }

  Study study = load_study(runs, folders.front(), scaling.value_or(Scaling::strong), options);
  if (study_options.may_change_clock && study.change && study.change->of_blocked) {
    Options with_blocked = options;
    with_blocked.clock = Clock::wall;
    Study again = load_study(runs, folders.front(), study.scaling, with_blocked);
    if (again.before_after() && has_change_off_cpu(again)) study = std::move(again);
  }
  if (const std::optional<double> limit = study_options.slowdown_limit_pct) {
    study.gate = judge_slowdown(timed_run(runs[0], study, 0, options.threads),
                                timed_run(runs[1], study, 1, options.threads), *limit);
  }
  return study;
}

}  // namespace ov::analysis
