// A hot loop's iterations per second, by whichever counter runs for long enough to be seen in two samples.
//
// That is seldom the loop's own. So the search goes outwards, through the loops around it and then through
// its callers. For an outer loop:
//
//   the hot loop's rate = the outer loop's rate
//                         * the trip counts of the loops from the hot one up to it
//                         / the hot loop's share of the time in the outer one
//
// This holds only if every outer iteration reaches the hot loop, which guards.h decides.
#pragma once

#include "symbols/loops/sampled_stacks.h"

namespace ov::symbols {

struct IterationRate {
  std::optional<double> per_second;  // Of the machine loop, within 10%.
  std::optional<double> per_call;    // Of its function.
};

// From the samples numbered `first` up to `last`, which are whole threads.
IterationRate iteration_rate(SampledStacks& stacks, FunctionModel& model, std::uint32_t loop,
                             std::uint32_t first, std::uint32_t last);

// The readings that belong to those samples.
std::span<const Reading> readings_between(std::span<const Reading> readings, std::uint32_t first,
                                          std::uint32_t last);

}  // namespace ov::symbols
