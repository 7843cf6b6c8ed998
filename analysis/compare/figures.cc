#include "analysis/compare/figures.h"

#include <algorithm>
#include <cmath>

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

double sample_weight(const Model& model) {
  return model.quality.rate_hz.value_or(0) > 0 ? 1e6 / model.quality.rate_hz.value_or(1)
                                               : static_cast<double>(model.total);
}

// Counts are taken as Poisson's. One more sample is allowed for, so that no time at all is not exact.
double sampling_variance(const Model& model, double time, double members) {
  const double step = sample_weight(model) / members;
  return (time + step) * step;
}

Change change_of(double before, double after, std::optional<double> variance) {
  constexpr double deviations_for_99_pct = 2.58;
  Change change{after - before};
  if (before > 0) change.pct = percent(after - before, before);
  if (variance) change.error = deviations_for_99_pct * std::sqrt(*variance);
  return change;
}

}  // namespace ov::analysis
