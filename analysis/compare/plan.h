// The folder of a study: what was planned, and how far each run has come.
#pragma once

#include "analysis/compare/study.h"

namespace ov::analysis {

inline constexpr const char* study_plan_name = "study.json";
inline constexpr const char* study_logs_name = "logs";

struct PlannedRun {
  std::string name;
  std::string folder;    // One file name, in the study's folder.
  std::string settings;  // The shell text that runs it. Repeats of one run must share it.
  std::uint32_t repeats = 1;
};

struct StudyPlan {
  static constexpr std::uint32_t max_runs = 1000;
  static constexpr std::uint32_t max_repeats = 1000;

  Scaling scaling = Scaling::strong;
  std::vector<PlannedRun> runs;
};

// These throw profile::Error.
StudyPlan read_plan(const std::filesystem::path& study);
void write_plan(const std::filesystem::path& study, const StudyPlan& plan);

// One repeat of one run. Its state is in its files alone, since a batch job runs with nobody watching.
class Attempt {
 public:
  enum class State : std::uint8_t { not_run, queued, unfinished, failed, finished };

  // `repeat` counts from 1.
  Attempt(const std::filesystem::path& study, const PlannedRun& run, std::uint32_t repeat);

  State state() const;
  AbsentRun absence() const;  // For any state but `finished`.

  std::string name;  // With the repeat, where there are several.
  std::filesystem::path experiment;
  std::filesystem::path script;
  std::filesystem::path log;        // There from when the script starts.
  std::filesystem::path submitted;  // There if a batch system took the script.
};

// Nothing if the folder has no readable manifest.
std::optional<profile::Manifest> manifest_in(const std::filesystem::path& experiment);

}  // namespace ov::analysis
