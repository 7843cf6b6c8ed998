// A loop's iterations per second, from how far it advanced between one sample of a thread and the next.
//
// The danger is a loop that ends and starts again between two samples. Its counter then shows only the
// remainder of the true advance, and with evenly spaced samples that remainder can look like the steady
// progress of a much slower loop. So a rate must pass these tests, or it is unknown:
// - Wherever the rate says that the loop can't have ended before the next sample, that sample is in the loop
//   and farther on.
// - Pairs with unusual gaps between their samples give the same rate. A remainder doesn't grow with the gap.
// - The rate's standard error is small.
#pragma once

#include <optional>
#include <span>

namespace ov::symbols {

// Two samples of one thread, the first of them in the loop. Work is counted in any fixed unit.
struct SamplePair {
  double gap = 0;                 // Seconds of CPU time.
  std::optional<double> advance;  // Empty if the second sample is outside the loop, or under another caller.
  std::optional<double> remaining;  // At the first sample.
  std::optional<double> total;      // Of that run of the loop.
  double quantum = 1;               // The work of one iteration: `advance` is a whole number of them.
  bool continues = false;           // Its first sample is the second of the pair before it.
};

struct Rate {
  double per_second = 0;
  double error = 0;        // The standard error, as a share of the rate.
  double least_total = 0;  // The shortest run of the loop that the rate was measured on, or 0.
};

// `fastest` is a rate that the processor can't reach.
std::optional<Rate> estimate_rate(std::span<const SamplePair> pairs, double fastest);

}  // namespace ov::symbols
