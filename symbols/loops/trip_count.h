#pragma once

#include "symbols/loops/sampled_stacks.h"

namespace ov::symbols {

struct TripCount {
  double mean = 0;    // Over the times that the loop was entered.
  double spread = 0;  // The standard deviation among samples, as a share of their mean.
  double error = 0;   // Of the mean, as a share of it.

  bool is_fixed() const { return spread == 0 && error == 0; }
};

// Of the machine loop. The readings are of that loop.
std::optional<TripCount> machine_trip_count(const FunctionModel& model, std::uint32_t loop,
                                            std::span<const Reading> readings);

// Of the source loop, with the iterations that are left to a remainder loop where the registers show them.
std::optional<TripCount> source_trip_count(SampledStacks& stacks, FunctionModel& model, std::uint32_t loop,
                                           std::uint32_t unrolled, std::span<const Reading> readings);

}  // namespace ov::symbols
