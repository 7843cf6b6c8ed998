// Each repeat of the second run is set against the repeat of the first that ran next to it, so a spell in
// which the processor is slower cancels out. The slowdown is the mean over those pairs, and its noise is half
// of a 95% confidence interval. The gate decides only where that interval is clear of the limit's other side.
#include "analysis/compare/gate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/thresholds.h"
#include "profile/schema.h"

namespace ov::analysis {
namespace {

constexpr double deviations_for_95_pct = 1.96;

// A study that was resumed after a rebuild has repeats of both builds.
void refuse_mixed_builds(const TimedRun& run) {
  std::map<std::string_view, std::string_view> builds;
  for (const RunTiming& repeat : run.repeats) {
    for (const auto& [path, build] : repeat.builds) {
      if (builds.try_emplace(path, build).first->second == build) continue;
      throw profile::Error(
          fmt::format("the repeats of {} used different builds of {}. Run the study again with --replace",
                      run.name, path));
    }
  }
}

// One repeat of each run. All but the first member are shares of it.
struct RepeatPair {
  double reference = 0;  // The first one's own time.
  double slowdown = 0;
  double sampling_noise = 0;
  double speed_noise = 0;   // What the processor's speed may add. Repeats measure it instead.
  double with_waiting = 0;  // The slowdown with the workers' waiting for one another. 0 on an idle machine.
};

// The slowdown is that of the busiest worker's work, which samples tell from its waiting. It is kept within
// the bounds that the clocks give, and the closer those are, the less the sampling error matters.
RepeatPair pair_repeats(const RunTiming& before, const RunTiming& after) {
  const double reference = std::max(before.own_time(), 1.0);
  const double at_least = after.least_window - before.most_window;
  // On a busy machine the first run's lifetime is too long, by an unknown amount.
  const double at_most = after.lifetime - (before.is_idle ? before.lifetime : reference);
  const auto slowdown = [&](double error) {
    return std::max(at_least, std::min(after.work - before.work + error, at_most)) / reference;
  };
  const double error = deviations_for_95_pct * std::sqrt(before.work_variance + after.work_variance);
  RepeatPair pair{reference, slowdown(0),
                  std::max(slowdown(error) - slowdown(0), slowdown(0) - slowdown(-error))};
  if (!after.has_several_workers) return pair;
  const bool is_idle = before.is_idle && after.is_idle;
  pair.speed_noise =
      (is_idle ? threshold::speed_noise_if_idle : threshold::speed_noise) * std::sqrt(1e6 / reference);
  if (!is_idle)
    pair.with_waiting = percent(after.likely_window - before.likely_window, before.likely_window) / 100;
  return pair;
}

double mean_of_pairs(std::span<const RepeatPair> pairs, double RepeatPair::*figure) {
  double sum = 0;
  for (const RepeatPair& pair : pairs) sum += pair.*figure;
  return sum / static_cast<double>(pairs.size());
}

// The sample standard deviation, of at least two.
double deviation_of_pairs(std::span<const RepeatPair> pairs) {
  const double mean = mean_of_pairs(pairs, &RepeatPair::slowdown);
  double squares = 0;
  for (const RepeatPair& pair : pairs) squares += std::pow(pair.slowdown - mean, 2);
  return std::sqrt(squares / static_cast<double>(pairs.size() - 1));
}

// Leaves out one pair that is far from all the others, as when the first repeat found the caches cold.
void drop_odd_pair(std::vector<RepeatPair>& pairs) {
  if (pairs.size() < threshold::repeats_to_drop_one) return;
  const double mean = mean_of_pairs(pairs, &RepeatPair::slowdown);
  std::ranges::sort(pairs, {}, [&](const RepeatPair& pair) { return std::abs(pair.slowdown - mean); });
  const auto others = std::span(pairs).first(pairs.size() - 1);
  const double usual = std::max(deviation_of_pairs(others),
                                mean_of_pairs(others, &RepeatPair::sampling_noise) / deviations_for_95_pct);
  if (std::abs(pairs.back().slowdown - mean_of_pairs(others, &RepeatPair::slowdown)) >
      threshold::odd_repeat * usual)
    pairs.pop_back();
}

// Student's t for a two-sided 95% interval.
double student_t(std::size_t degrees_of_freedom) {
  constexpr std::array few{12.71, 4.30, 3.18, 2.78, 2.57};
  return degrees_of_freedom <= few.size()
             ? few.at(degrees_of_freedom - 1)
             : deviations_for_95_pct + 2.9 / static_cast<double>(degrees_of_freedom);
}

// `repeats` is that of the run that has fewer. A few repeats can agree by luck, so their spread never takes
// the noise below the sampling error.
double noise_of_pairs(std::span<const RepeatPair> pairs, std::size_t repeats) {
  const double root = std::sqrt(static_cast<double>(repeats));
  const double sampling = mean_of_pairs(pairs, &RepeatPair::sampling_noise) / root;
  const double unrepeated = std::hypot(sampling, mean_of_pairs(pairs, &RepeatPair::speed_noise) / root);
  if (repeats == 1) return unrepeated;
  const double spread = deviation_of_pairs(pairs) / root;
  // Two repeats say too little of their spread for Student's t, which is then 12.7.
  if (repeats == 2) return std::max(unrepeated, student_t(2) * spread);
  return std::max(sampling, student_t(repeats - 1) * spread);
}

Gate::Outcome outcome_of(double slowdown_pct, double noise_pct, double limit_pct) {
  const double margin = threshold::gate_margin * limit_pct;
  if (slowdown_pct > limit_pct)
    return slowdown_pct - noise_pct > limit_pct - margin ? Gate::Outcome::too_slow : Gate::Outcome::undecided;
  return slowdown_pct + noise_pct < limit_pct + margin ? Gate::Outcome::passed : Gate::Outcome::undecided;
}

}  // namespace

Gate judge_slowdown(const TimedRun& before, const TimedRun& after, double limit_pct) {
  for (const RunTiming& repeat : before.repeats) {
    if (repeat.fault)
      return {limit_pct, before.name, after.name, Gate::Outcome::bad_reference, *repeat.fault};
  }
  refuse_mixed_builds(before);
  refuse_mixed_builds(after);
  for (const RunTiming& repeat : after.repeats) {
    if (const std::optional<RunFault> fault = fault_against(before.repeats.front(), repeat))
      return {limit_pct, before.name, after.name, Gate::Outcome::bad_end, *fault};
  }

  const auto [fewer, more] = std::minmax({before.repeats.size(), after.repeats.size()});
  std::vector<RepeatPair> pairs;
  pairs.reserve(more);
  for (std::size_t i = 0; i < more; ++i)
    pairs.push_back(
        pair_repeats(before.repeats[i % before.repeats.size()], after.repeats[i % after.repeats.size()]));
  drop_odd_pair(pairs);

  Gate gate{limit_pct, before.name, after.name};
  gate.reference = mean_of_pairs(pairs, &RepeatPair::reference);
  gate.has_repeats = fewer > 1;
  const double slowdown_pct = 100 * mean_of_pairs(pairs, &RepeatPair::slowdown);
  const double noise_pct = 100 * std::max(noise_of_pairs(pairs, std::min(fewer, pairs.size())),
                                          threshold::least_gate_noise / gate.reference);
  gate.slowdown_pct = slowdown_pct;
  gate.noise_pct = noise_pct;
  gate.outcome = outcome_of(slowdown_pct, noise_pct, limit_pct);
  const double with_waiting_pct = 100 * mean_of_pairs(pairs, &RepeatPair::with_waiting);
  if (gate.outcome == Gate::Outcome::passed && with_waiting_pct > limit_pct)
    gate.with_waiting_pct = with_waiting_pct;
  return gate;
}

}  // namespace ov::analysis
