#include "analysis/compare/figures.h"
#include "analysis/thresholds.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ov::analysis {

std::uint32_t job_workers(const Model& model) {
  const auto largest = std::ranges::max_element(model.worlds, {}, &World::workers);
  if (largest == model.worlds.end() || largest->ranks == 0) return model.run.workers;
  const double unseen = std::max(largest->size.value_or(0), largest->ranks) - largest->ranks;
  return model.run.workers +
         static_cast<std::uint32_t>(std::lround(unseen * largest->workers / largest->ranks));
}

double rank_count(const Model& model) {
  return std::max(model.run.ranks, 1U);
}

// Counts are taken as Poisson's. One more sample is allowed for, so that no time at all is not exact.
double sampling_variance(double weight, double time, double members) {
  const double step = weight / members;
  return (time + step) * step;
}

// It is binomial, but stays above 0, since the same work never takes quite the same CPU time.
double variance_factor(double coverage_pct) {
  return std::max(1 - coverage_pct / 100, 0.25);
}

Change change_of(double before, double after, std::optional<double> variance) {
  constexpr double deviations_for_99_pct = 2.58;
  Change change{after - before};
  if (before > 0) change.pct = percent(after - before, before);
  if (variance) change.error = deviations_for_99_pct * std::sqrt(*variance);
  return change;
}

Repeats repeats_of(const std::vector<double>& times) {
  Repeats repeats{static_cast<std::uint32_t>(times.size()), times.front(), times[(times.size() - 1) / 2],
                  times.back()};
  if (repeats.count < 2) return repeats;
  const double mean = std::accumulate(times.begin(), times.end(), 0.0) / repeats.count;
  double squares = 0;
  for (const double time : times) squares += std::pow(time - mean, 2);
  repeats.deviation = std::sqrt(squares / (repeats.count - 1));
  std::vector<double> distances;
  distances.reserve(times.size());
  for (const double time : times) distances.push_back(std::abs(time - repeats.median));
  std::ranges::sort(distances);
  constexpr double deviation_over_median_distance = 1.48;  // For normal noise.
  repeats.usual_deviation =
      std::min(*repeats.deviation, deviation_over_median_distance * distances[distances.size() / 2]);
  return repeats;
}

Change change_between(const Repeats& before, const Repeats& after) {
  if (!before.deviation || !after.deviation) return change_of(before.median, after.median, std::nullopt);
  constexpr double median_over_mean = 1.57;  // The ratio of their variances, for normal noise.
  Change change = change_of(before.median, after.median,
                            median_over_mean * (std::pow(before.usual_deviation, 2) / before.count +
                                                std::pow(after.usual_deviation, 2) / after.count));
  const Repeats &faster = change.difference > 0 ? before : after,
                &slower = change.difference > 0 ? after : before;
  change.error = std::min(change.error.value_or(0), faster.max - faster.median + slower.median - slower.min);
  return change;
}

bool is_notable(const Study& study, double difference) {
  const auto shorter =
      static_cast<double>(std::min(study.runs[0].model.run.wall, study.runs[1].model.run.wall));
  return std::abs(difference) >=
         std::max(threshold::least_notable_change, threshold::notable_change * shorter);
}

double blocked_share(const CodeFigures* figures) {
  return figures == nullptr ? 0 : percent(figures->amount(Metric::blocked), figures->time) / 100;
}

}  // namespace ov::analysis
