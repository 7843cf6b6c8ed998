// From folders to runs. Of a run's repeats only the median is analysed: the others give their wall times.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/analyse.h"
#include "analysis/compare/figures.h"
#include "analysis/compare/plan.h"

namespace ov::analysis {
namespace {

StudyRun load_run(const std::filesystem::path& folder, const Options& options) {
  StudyRun run{.model = analyse(folder, options)};
  run.name = run.model.run.name;
  run.repeats.min = run.repeats.max = run.model.run.wall;
  if (options.scope != Scope{}) run.workers = job_workers(analyse(folder, {.threads = options.threads}));
  return run;
}

// `walls` is in ascending order.
Repeats spread_of(const std::vector<Micros>& walls) {
  Repeats repeats{static_cast<std::uint32_t>(walls.size()), walls.front(), walls.back()};
  if (repeats.count < 2) return repeats;
  const double mean = std::accumulate(walls.begin(), walls.end(), 0.0) / repeats.count;
  double squares = 0;
  for (const Micros wall : walls) squares += std::pow(static_cast<double>(wall) - mean, 2);
  repeats.deviation = std::sqrt(squares / (repeats.count - 1));
  return repeats;
}

void load_planned_run(const std::filesystem::path& study, const PlannedRun& planned, const Options& options,
                      std::vector<StudyRun>& runs, std::vector<AbsentRun>& absent) {
  std::vector<std::pair<Micros, std::filesystem::path>> finished;
  for (std::uint32_t repeat = 1; repeat <= planned.repeats; ++repeat) {
    const Attempt attempt(study, planned, repeat);
    if (attempt.state() == Attempt::State::finished) {
      finished.emplace_back(manifest_in(attempt.experiment).value_or(profile::Manifest{}).wall.value_or(0),
                            attempt.experiment);
    } else {
      absent.push_back(attempt.absence());
    }
  }
  if (finished.empty()) return;
  std::ranges::sort(finished);
  std::vector<Micros> walls;
  for (const auto& [wall, folder] : finished) walls.push_back(wall);
  try {
    StudyRun run = load_run(finished[(finished.size() - 1) / 2].second, options);
    run.name = planned.name;
    run.repeats = spread_of(walls);
    runs.push_back(std::move(run));
  } catch (const profile::Error& error) {
    absent.push_back({planned.name, "unreadable", fmt::format("cannot be read: {}", error.what())});
  }
}

// Runs with one name are told apart by their folders, and failing that by their places.
void make_names_distinct(std::vector<StudyRun>& runs) {
  for (const bool by_place : {false, true}) {
    std::vector<std::string> names;
    for (const StudyRun& run : runs) names.push_back(run.name);
    for (std::size_t i = 0; i < runs.size(); ++i) {
      if (std::ranges::count(names, names[i]) == 1) continue;
      runs[i].name = by_place ? fmt::format("{} #{}", names[i], i + 1) : runs[i].model.run.folder;
    }
  }
}

}  // namespace

Study analyse_study(const std::vector<std::string>& folders, std::optional<Scaling> scaling,
                    const Options& options) {
  std::vector<StudyRun> runs;
  std::vector<AbsentRun> absent;
  for (const std::string& folder : folders) {
    if (!is_study(folder)) {
      runs.push_back(load_run(folder, options));
      continue;
    }
    const StudyPlan plan = read_plan(folder);
    scaling = scaling.value_or(plan.scaling);
    for (const PlannedRun& planned : plan.runs) load_planned_run(folder, planned, options, runs, absent);
  }
  if (runs.empty()) {
    throw profile::Error(
        fmt::format("no run of {} has finished{}", folders.front(),
                    absent.empty() ? "" : fmt::format(": {} {}", absent[0].name, absent[0].reason)));
  }
  make_names_distinct(runs);
  Study study = compare(std::move(runs), scaling.value_or(Scaling::strong));
  std::vector<std::string> warnings;
  for (const AbsentRun& run : absent)
    warnings.push_back(fmt::format("{} is left out: it {}", run.name, run.reason));
  study.warnings.insert(study.warnings.begin(), warnings.begin(), warnings.end());
  study.absent = std::move(absent);
  return study;
}

}  // namespace ov::analysis
