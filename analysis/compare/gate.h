// --fail-if-slower: whether the second of two runs is slower than the first, whatever else the machine did.
#pragma once

#include "analysis/compare/run_timing.h"

namespace ov::analysis {

struct Gate {
  enum class Outcome : std::uint8_t {
    passed,
    undecided,  // The noise is too large to tell.
    too_slow,
    bad_end,        // Of the second run.
    bad_reference,  // The first run didn't end well, so there is nothing to judge by.
  };

  double limit_pct = 0;
  std::string before, after;  // The runs' names.
  Outcome outcome{};
  RunFault fault;  // For bad_end and bad_reference.

  // The rest is known for the other outcomes.
  double reference = 0;  // The first run's own time.
  std::optional<double> slowdown_pct;
  std::optional<double> noise_pct;  // The true slowdown is within this of slowdown_pct, 19 times in 20.
  bool has_repeats = false;
  // The slowdown with the workers' waiting for one another, where that is over the limit on a busy machine.
  std::optional<double> with_waiting_pct;

  bool fails() const { return outcome != Outcome::passed && outcome != Outcome::undecided; }
};

struct TimedRun {
  std::string name;
  std::vector<RunTiming> repeats;  // At least one, in the order in which they ran.
};

// Throws profile::Error if a run's repeats are of different builds.
Gate judge_slowdown(const TimedRun& before, const TimedRun& after, double limit_pct);

}  // namespace ov::analysis
