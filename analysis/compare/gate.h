// --fail-if-slower: whether the second of two runs is slower than the first, whatever else the machine did.
#pragma once

#include <map>

#include "analysis/model.h"

namespace ov::analysis {

struct Gate {
  double limit_pct = 0;
  bool passed = false;
  // Of the first run's own time. Unknown if the second run didn't end well.
  std::optional<double> slowdown_pct;
  std::optional<double> noise_pct;
  std::string reason;  // Whole sentences.
};

// What the gate needs of one repeat of a run.
struct RunTiming {
  // All the processes of one executable.
  struct Program {
    Micros time = 0;
    std::string suspect_end;  // That one was killed, or left out MPI_Finalize. Else empty.
  };

  std::string fault;  // How it didn't end well, to follow the run's name. Else empty.
  double wall = 0;
  double work = 0;           // Of the busiest worker, without waiting for others or for a CPU.
  double work_variance = 0;  // From sampling.
  // Bounds on how long the window of the efficiencies would have been on an idle machine.
  double least_window = 0;
  double most_window = 0;
  double likely_window = 0;  // Less only the longest wait for a CPU.
  double lifetime = 0;       // Of its ranks or processes, from the first start to the last end.
  bool is_idle = false;      // No worker waited for a CPU to speak of.
  bool has_several_workers = false;
  std::map<std::string, Program> programs;    // By file name.
  std::map<std::string, std::string> builds;  // Each binary's build id, by its path.
};

// The model is of the whole job, with Clock::wall.
RunTiming timing_of(const Model& model);

struct TimedRun {
  std::string name;
  std::vector<RunTiming> repeats;  // At least one.
};

// Throws profile::Error if the first run didn't end well, or if a run's repeats are of different builds.
Gate judge_slowdown(const TimedRun& before, const TimedRun& after, double limit_pct);

}  // namespace ov::analysis
