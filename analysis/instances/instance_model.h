// Named regions and steps, ready to show. Durations are microseconds with their fractions.
#pragma once

#include "analysis/model/workers.h"

namespace ov::analysis {

// What was sampled in one function during an instance.
struct InstanceFunction {
  std::string name;         // For a wait, the MPI call or "[OpenMP wait]".
  std::string caller;       // The application's function that called it, or empty.
  SourceLocation location;  // The application's hottest line in it, or the one that led to it.
  Micros time = 0;          // Over the threads that took part.
  double pct = 0;           // Of all that was sampled in the instance.
};

// One run of a named region, or one step.
struct Instance {
  std::uint64_t index = 0;
  std::uint32_t process = 0;  // Into Model::processes.
  Micros start = 0;           // On the job's time axis.
  double time = 0;
  // The least that its busiest thread was seen to work, outside waits for others. Unknown with no samples.
  std::optional<Micros> own_work;
  bool is_slow = false;                     // For a step: long, and for its own work.
  std::vector<InstanceFunction> functions;  // Hottest first.
};

struct NamedRegion {
  std::string name;
  std::uint32_t function = none;  // Its frame, if it was sampled.
  std::uint64_t calls = 0;
  double total = 0;  // Over threads and processes. Counted once under recursion.
  std::optional<double> least, mean, most;
  // Of the totals of the processes that have it.
  std::uint32_t processes = 0;
  double least_in_process = 0, most_in_process = 0;
  std::uint32_t least_process = 0, most_process = 0;
  std::uint64_t ill_matched = 0;
  std::vector<Instance> slowest;  // Slowest first.
};

struct NamedRegions {
  bool is_known = false;         // Not for one thread, or a part of the run.
  std::vector<NamedRegion> all;  // By falling total.
};

// Consecutive steps.
struct StepBlock {
  std::uint64_t first = 0, count = 0;
  double mean = 0;
};

// The times are those of one process, but for the slowest steps.
struct Steps {
  std::string marker;       // The MPI call or OpenMP region that ends each step.
  SourceLocation location;  // Of that.
  std::uint32_t process = 0;
  std::uint64_t count = 0;
  // These three add up to the process's life. Step 0 has no known start, and is taken to be typical.
  Micros setup = 0, stepping = 0, after = 0;
  double typical = 0, mean = 0;
  std::optional<double> early, late;  // The median block's mean step in the first and the last third.
  std::vector<StepBlock> blocks;
  std::vector<Instance> slowest;  // Slowest first.

  // Where the slowest that were kept are all slow, this counts the others of about their length too.
  std::uint64_t slow_count = 0;
  double slow_excess = 0;                        // The time by which they all exceed ordinary steps.
  std::vector<InstanceFunction> slow_functions;  // What ran in those that were kept.

  std::optional<double> drift_pct() const {
    return early && late && *early > 0 ? std::optional(100 * (*late / *early - 1)) : std::nullopt;
  }
};

}  // namespace ov::analysis
