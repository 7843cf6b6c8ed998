#include "symbols/loops/trip_count.h"

#include <algorithm>
#include <cmath>

namespace ov::symbols {
namespace {

constexpr std::size_t least_trip_readings = 3;
constexpr std::size_t least_remaining_readings = 40;
// The next coarser grid in three dimensions. It stands for the runs that samples may have missed.
constexpr double shorter_by = 8;
// If every run had a shorter one beside it, this many samples would miss them all once in 150 times.
constexpr double expected_in_short_runs = 5;
// The share by which a mean may move if runs that are `shorter_by` times shorter go twice as fast.
constexpr double largest_speed_effect = 0.22;

// The trip counts that samples show, and the numbers of remaining iterations.
std::pair<std::vector<double>, std::vector<double>> known_counts(std::span<const Reading> readings) {
  std::vector<double> counts, remaining;
  for (const Reading& reading : readings) {
    if (reading.trips) counts.push_back(*reading.trips);
    if (reading.remaining) remaining.push_back(*reading.remaining);
  }
  return {std::move(counts), std::move(remaining)};
}

// The mean over runs, if a run takes a time in proportion to this power of its count.
double mean_at_power(const std::vector<double>& counts, double power) {
  double runs = 0, iterations = 0;
  for (const double count : counts) {
    const double weight = std::pow(count, -power);
    runs += weight, iterations += weight * count;
  }
  return iterations / runs;
}

// The counts are in order.
bool depends_on_short_runs(const std::vector<double>& counts, double mean) {
  const auto n = static_cast<double>(counts.size());
  const double least = counts.front();
  const auto next = std::ranges::upper_bound(counts, least);
  if (next == counts.end()) return n < expected_in_short_runs * std::min(shorter_by, least - 1);
  // Where sizes vary, the next one down may belong to half as many runs as were seen.
  const double missed = std::max(1.0, least / std::min(shorter_by, *next / least));
  return (least > 1 && n * missed / mean < 2 * expected_in_short_runs) ||
         mean_at_power(counts, 4.0 / 3) < (1 - largest_speed_effect) * mean;
}

// If the trip count is fixed, the numbers of remaining iterations are spread evenly up to it. This is the
// share of them up to `value`, less what that predicts.
double excess_up_to(const std::vector<double>& ordered, double value) {
  const auto count = static_cast<double>(std::ranges::upper_bound(ordered, value) - ordered.begin());
  return count / static_cast<double>(ordered.size()) - value / ordered.back();
}

bool is_even(const std::vector<double>& ordered) {
  constexpr double uneven_speed = 0.03;
  const double allowed = 1.6 / std::sqrt(static_cast<double>(ordered.size())) + uneven_speed;
  return std::ranges::all_of(ordered, [&](double value) {
    return excess_up_to(ordered, value) <= allowed && excess_up_to(ordered, value - 1) >= -allowed;
  });
}

// Shorter runs crowd the low end, long before is_even() notices. The result is in standard deviations.
double crowding(const std::vector<double>& ordered) {
  const double low = std::ceil(ordered.back() / shorter_by);
  return excess_up_to(ordered, low) / std::sqrt(low / ordered.back() / static_cast<double>(ordered.size()));
}

}  // namespace

// A run of the loop that is twice as long is sampled twice as often. The harmonic mean undoes that.
TripCount mean_of_counts(std::vector<double> counts) {
  std::ranges::sort(counts);
  TripCount result{counts.front()};
  if (counts.front() != counts.back()) {
    double sum = 0, squares = 0, inverses = 0, inverse_squares = 0;
    for (const double count : counts) {
      sum += count, squares += count * count;
      inverses += 1 / count, inverse_squares += 1 / (count * count);
    }
    const auto n = static_cast<double>(counts.size());
    const auto spread = [&](double total, double total_squares) {
      return std::sqrt(std::max(0.0, n * total_squares / (total * total) - 1));
    };
    result = {n / inverses, spread(sum, squares), spread(inverses, inverse_squares) / std::sqrt(n - 1)};
  }
  result.depends_on_short_runs = depends_on_short_runs(counts, result.mean);
  return result;
}

std::optional<TripCount> count_from_remaining(std::vector<double> remaining) {
  // With fewer samples, shorter runs may leave no sign.
  constexpr double telling_samples = 500;
  const auto n = static_cast<double>(remaining.size());
  if (remaining.size() < least_remaining_readings) return std::nullopt;
  std::ranges::sort(remaining);
  const double most = remaining.back();
  if (most < 1 || !is_even(remaining) || crowding(remaining) > 4) return std::nullopt;
  const bool is_doubtful = n < telling_samples || crowding(remaining) > 2;
  if (n >= 8 * most) return TripCount{most, 0, 0, is_doubtful};
  return TripCount{std::round(std::max(most, most * (n + 1) / n - 1)), 0, 2 / n, is_doubtful};
}

std::optional<TripCount> machine_trip_count(const FunctionModel& model, std::uint32_t loop,
                                            std::span<const Reading> readings) {
  auto [counts, remaining] = known_counts(readings);
  const std::optional<CountedExit>& exit = model.induction.exit(loop);
  if (!counts.empty() && exit->first_distance.is_constant() && exit->distance.step.is_constant())
    return TripCount{counts.front()};
  if (counts.size() >= least_trip_readings && 4 * counts.size() >= remaining.size())
    return mean_of_counts(std::move(counts));
  return exit && exit->is_only ? count_from_remaining(std::move(remaining)) : std::nullopt;
}

std::optional<double> typical_trip_count(const FunctionModel& model, std::uint32_t loop,
                                         std::span<const Reading> readings) {
  const auto median = [](std::vector<double>& values) {
    std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
    return values[values.size() / 2];
  };
  auto [counts, remaining] = known_counts(readings);
  if (!counts.empty()) return median(counts);
  if (remaining.size() < least_remaining_readings || !model.induction.exit(loop)->is_only)
    return std::nullopt;
  const std::optional<TripCount> fixed = count_from_remaining(remaining);
  return fixed ? fixed->mean : std::max(2 * median(remaining) - 1, 1.0);
}

std::optional<TripCount> source_trip_count(SampledStacks& stacks, const FunctionModel& model,
                                           std::uint32_t loop, std::uint32_t unrolled,
                                           const Remainder& remainder, std::span<const Reading> readings) {
  std::optional<TripCount> machine = machine_trip_count(model, loop, readings);
  if (!machine || unrolled == 1) return machine;
  const CountedExit& exit = *model.induction.exit(loop);
  std::vector<double> counts;
  for (const Reading& reading : readings) {
    if (!reading.trips) continue;
    const double least = exit.counts_lanes ? (*reading.trips - 1) * unrolled + 1 : *reading.trips * unrolled;
    double count = 0;
    for (const Value candidate : remainder.counts) {
      const auto value = static_cast<double>(stacks.evaluate(reading, candidate).value_or(0));
      if (value >= least && value < least + unrolled) count = std::max(count, value);
    }
    if (count > 0) counts.push_back(count + remainder.held_back);
  }
  if (counts.size() >= least_trip_readings && 4 * counts.size() >= readings.size())
    return mean_of_counts(std::move(counts));
  // Up to one machine iteration's worth was left to a remainder loop.
  if (remainder.may_exist) machine->error = std::hypot(machine->error, 0.5 / machine->mean);
  machine->mean *= unrolled;
  return machine;
}

}  // namespace ov::symbols
