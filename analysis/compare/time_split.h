// What a run's wall time went on, so that a change of the program can be told from one of the machine.
#pragma once

#include "analysis/model.h"

namespace ov::analysis {

// The first three are means over the workers. All four add up to the wall time.
struct TimeSplit {
  double cpu = 0;
  std::optional<double> preempted;  // Ready to run, with no CPU. If it is unknown, it is part of `blocked`.
  double blocked = 0;
  double outside = 0;  // Before the first rank or process started, and after the last ended.
};

TimeSplit split_wall_time(const Model& model);

// The CPU time of programs that an MPI job's script runs before its ranks start or after they end, such as a
// mesh generator. It is a part of TimeSplit::cpu.
double time_beside_ranks(const Model& model);

// Whether it is one of the job's ranks or, in a job without MPI, any process.
inline bool does_the_work(const Model& model, const Process& process) {
  return model.run.ranks == 0 || process.rank.has_value();
}

}  // namespace ov::analysis
