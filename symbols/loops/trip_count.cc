#include "symbols/loops/trip_count.h"

#include <algorithm>
#include <cmath>

#include "symbols/loops/unrolling.h"

namespace ov::symbols {
namespace {

constexpr std::size_t least_trip_readings = 3;

// A run of the loop that is twice as long is sampled twice as often. The harmonic mean undoes that.
TripCount mean_of_counts(const std::vector<double>& counts) {
  const auto [least, most] = std::ranges::minmax(counts);
  if (least == most) return {least};
  double sum = 0, squares = 0, inverses = 0, inverse_squares = 0;
  for (const double count : counts) {
    sum += count, squares += count * count;
    inverses += 1 / count, inverse_squares += 1 / (count * count);
  }
  const auto n = static_cast<double>(counts.size());
  const auto spread = [&](double total, double total_squares) {
    return std::sqrt(std::max(0.0, n * total_squares / (total * total) - 1));
  };
  return {n / inverses, spread(sum, squares), spread(inverses, inverse_squares) / std::sqrt(n - 1)};
}

// Every run has its last few iterations once, so their share of the samples gives the mean count. That
// assumes that they take as long as the others, which is good enough to show, but not to base a rate on.
std::optional<TripCount> count_from_last_iterations(const std::vector<double>& ordered) {
  const double few = ordered[ordered.size() / 6];
  const auto in_those = static_cast<double>(std::ranges::upper_bound(ordered, few) - ordered.begin());
  if (few < 1) return std::nullopt;
  return TripCount{few * static_cast<double>(ordered.size()) / in_those, 1,
                   std::max(0.08, 1 / std::sqrt(in_those))};
}

// Where the counter's first value is lost, samples still show how many iterations remain. If the trip count
// is fixed, those numbers are spread evenly up to it.
std::optional<TripCount> count_from_remaining(std::vector<double> remaining) {
  const auto n = static_cast<double>(remaining.size());
  if (n < 40) return std::nullopt;
  std::ranges::sort(remaining);
  const double most = remaining.back();
  for (std::size_t i = 0; i < remaining.size(); ++i) {
    const double difference = std::abs(remaining[i] / most - (static_cast<double>(i) + 0.5) / n);
    if (difference > 1.6 / std::sqrt(n) + 1 / most + 0.03) return count_from_last_iterations(remaining);
  }
  if (n >= 8 * most) return TripCount{most};
  return TripCount{std::round(std::max(most, most * (n + 1) / n - 1)), 0, 2 / n};
}

}  // namespace

std::optional<TripCount> machine_trip_count(const FunctionModel& model, std::uint32_t loop,
                                            std::span<const Reading> readings) {
  std::vector<double> counts, remaining;
  for (const Reading& reading : readings) {
    if (reading.trips) counts.push_back(*reading.trips);
    if (reading.remaining) remaining.push_back(*reading.remaining);
  }
  if (counts.size() >= least_trip_readings && 4 * counts.size() >= remaining.size())
    return mean_of_counts(counts);
  const std::optional<CountedExit>& exit = model.induction.exit(loop);
  return exit && exit->is_only ? count_from_remaining(std::move(remaining)) : std::nullopt;
}

std::optional<TripCount> source_trip_count(SampledStacks& stacks, FunctionModel& model, std::uint32_t loop,
                                           std::uint32_t unrolled, std::span<const Reading> readings) {
  std::optional<TripCount> machine = machine_trip_count(model, loop, readings);
  if (!machine || unrolled == 1) return machine;
  std::vector<Value> candidates = counts_before_rounding(model, loop);
  const CountedExit& exit = *model.induction.exit(loop);
  // An SVE loop compares its counter with the source's own count, and its last vector may be partial.
  if (exit.counts_lanes) candidates = {model.values().subtract(exit.distance.step, exit.first_distance)};

  std::vector<double> counts;
  for (const Reading& reading : readings) {
    if (!reading.trips) continue;
    const double least = exit.counts_lanes ? (*reading.trips - 1) * unrolled + 1 : *reading.trips * unrolled;
    double count = 0;
    for (const Value candidate : candidates) {
      const auto value = static_cast<double>(stacks.evaluate(reading, candidate).value_or(0));
      if (value >= least && value < least + unrolled) count = std::max(count, value);
    }
    if (count > 0) counts.push_back(count);
  }
  if (counts.size() >= least_trip_readings && 4 * counts.size() >= readings.size())
    return mean_of_counts(counts);
  // Up to one machine iteration's worth was left to a remainder loop.
  if (!candidates.empty()) machine->error = std::hypot(machine->error, 0.5 / machine->mean);
  machine->mean *= unrolled;
  return machine;
}

}  // namespace ov::symbols
