// Which recurring MPI call or OpenMP region marks the program's steps.
//
// A solver's reduction recurs more often than the time step, and output less often. Their counts alone can't
// tell which is which, but the loops on their call paths can: the step and the output are in the same loop,
// and the solver is in one more. So the marker is in the fewest loops, and of those it is the most frequent.
#pragma once

#include "analysis/aggregate/profile_aggregate.h"

namespace ov::analysis {

struct StepChoice {
  const StepSums* sums = nullptr;
  std::uint32_t path = none;  // For an OpenMP region, its hottest. `none` if it was never sampled.
  std::vector<bool> in_loop;  // By path: whether it runs in the loop of the steps. All do if that is unknown.
};

// `sums` is null if there is no candidate.
StepChoice choose_steps(const ProfileAggregate& aggregate);

}  // namespace ov::analysis
