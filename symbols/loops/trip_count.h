// A loop's trip count, from the samples in it.
//
// Samples go with time, and a mean goes with the number of runs. So runs that are too short to be sampled can
// still outnumber the others, as those on the coarse grids of a multigrid solver do.
#pragma once

#include "symbols/loops/sampled_stacks.h"
#include "symbols/loops/unrolling.h"

namespace ov::symbols {

struct TripCount {
  double mean = 0;    // Over the times that the loop was entered.
  double spread = 0;  // The standard deviation among samples, as a share of their mean.
  double error = 0;   // Of the mean, as a share of it.
  // Shorter runs that no sample met, or that go at another speed, could move the mean by much more than that.
  bool depends_on_short_runs = false;

  bool is_fixed() const { return spread == 0 && error == 0; }
  bool is_reliable() const { return error <= 0.15 && !depends_on_short_runs; }
};

// From the trip count of the run that each sample was in. There is at least one.
TripCount mean_of_counts(std::vector<double> counts);
// From the iterations that were left at each sample, where the counter's first value is lost. Those show only
// a count that is fixed.
std::optional<TripCount> count_from_remaining(std::vector<double> remaining);

// Of the machine loop. The readings are of that loop.
std::optional<TripCount> machine_trip_count(const FunctionModel& model, std::uint32_t loop,
                                            std::span<const Reading> readings);

// The same for the run that a moment is typically spent in, and only roughly.
std::optional<double> typical_trip_count(const FunctionModel& model, std::uint32_t loop,
                                         std::span<const Reading> readings);

// Of the source loop, with the iterations that are left to a remainder loop where the registers show them.
std::optional<TripCount> source_trip_count(SampledStacks& stacks, const FunctionModel& model,
                                           std::uint32_t loop, std::uint32_t unrolled,
                                           const Remainder& remainder, std::span<const Reading> readings);

}  // namespace ov::symbols
