#include "analysis/compare/plan.h"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "profile/file.h"
#include "profile/folder.h"

namespace ov::analysis {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code unreadable;
  return fs::exists(path, unreadable);
}

}  // namespace

bool is_study(const fs::path& folder) {
  return is_there(folder / study_plan_name) && !is_there(folder / profile::manifest_name);
}

StudyPlan read_plan(const fs::path& study) {
  const fs::path path = study / study_plan_name;
  const auto damaged = [&](std::string_view cause) {
    return profile::Error(fmt::format("cannot read {}: {}. Name the runs' own folders to report on them",
                                      path.native(), cause));
  };
  try {
    std::ifstream file(path);
    if (!file) throw damaged(std::strerror(errno));
    const auto json = nlohmann::json::parse(file);
    StudyPlan plan{json.at("scaling") == "weak" ? Scaling::weak : Scaling::strong};
    for (const auto& entry : json.at("runs")) {
      const PlannedRun& run = plan.runs.emplace_back(
          PlannedRun{entry.at("name"), entry.at("folder"), entry.at("settings"), entry.at("repeats")});
      if (run.folder.empty() || run.folder.starts_with('.') || run.folder.find('/') != std::string::npos)
        throw damaged("a run's folder is not a plain name");
      if (run.repeats == 0 || run.repeats > StudyPlan::max_repeats || plan.runs.size() > StudyPlan::max_runs)
        throw damaged("its number of runs or repeats is out of range");
    }
    return plan;
  } catch (const nlohmann::json::exception& error) {
    throw damaged(error.what());
  }
}

void write_plan(const fs::path& study, const StudyPlan& plan) {
  nlohmann::json json{{"scaling", plan.scaling == Scaling::weak ? "weak" : "strong"}};
  for (const PlannedRun& run : plan.runs) {
    json["runs"].push_back(
        {{"name", run.name}, {"folder", run.folder}, {"settings", run.settings}, {"repeats", run.repeats}});
  }
  profile::replace_file(study / study_plan_name, json.dump(2) + '\n');
}

std::optional<profile::Manifest> manifest_in(const fs::path& experiment) {
  try {
    return profile::read_file<profile::Manifest>(experiment / profile::manifest_name).record;
  } catch (const profile::Error&) {
    return std::nullopt;
  }
}

Attempt::Attempt(const fs::path& study, const PlannedRun& run, std::uint32_t repeat)
    : name(run.repeats > 1 ? fmt::format("{} (repeat {})", run.name, repeat) : run.name) {
  const std::string stem = repeat > 1 ? fmt::format("{}@{}", run.folder, repeat) : run.folder;
  experiment = study / stem;
  script = study / study_logs_name / (stem + ".sh");
  log = study / study_logs_name / (stem + ".log");
  submitted = study / study_logs_name / (stem + ".submitted");
}

Attempt::State Attempt::state() const {
  const auto manifest = manifest_in(experiment);
  if (manifest && manifest->exit_status == 0U) return State::finished;
  if (!is_there(log)) return is_there(submitted) ? State::queued : State::not_run;
  return manifest && !manifest->exit_status ? State::unfinished : State::failed;
}

AbsentRun Attempt::absence() const {
  switch (state()) {
    case State::queued:
      return {name, "queued", "was submitted, and has not started"};
    case State::unfinished:
      return {name, "unfinished", "is still running, or was stopped"};
    case State::failed: {
      const auto status = manifest_in(experiment).value_or(profile::Manifest{}).exit_status;
      return {name, "failed",
              status ? fmt::format("failed with status {} (see {})", *status, log.native())
                     : fmt::format("failed to start (see {})", log.native())};
    }
    default:
      return {name, "not run", "has not been run"};
  }
}

}  // namespace ov::analysis
