// Rates from pairs of samples, on simulated loops that restart between samples or don't.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "symbols/loops/rate.h"

namespace ov::symbols {
namespace {

struct SimulatedLoop {
  double rate = 1e8;
  double trips = 1e9;
  double noise = 0.01;  // Of its speed, from one sample to the next.
  bool has_extra_ticks = true;
  std::size_t samples = 400;
};

std::vector<SamplePair> simulate_pairs(const SimulatedLoop& loop, std::mt19937& random) {
  constexpr double period = 5.18e-3;
  std::normal_distribution<double> speed(1, loop.noise);
  std::uniform_real_distribution<double> share(0, 1);
  std::vector<SamplePair> pairs;
  double done = share(random) * loop.trips;
  const auto pass = [&](double gap) {
    const double before = std::floor(std::fmod(done, loop.trips));
    done += gap * loop.rate * speed(random);
    pairs.push_back(
        {gap, std::floor(std::fmod(done, loop.trips)) - before, loop.trips - before, loop.trips, 1, true});
  };
  for (std::size_t sample = 0; sample < loop.samples; ++sample) {
    const double tick = loop.has_extra_ticks && sample % 7 == 0 ? share(random) * 4e-3 : 0;
    if (tick > 0) pass(tick);
    pass(period - tick);
  }
  return pairs;
}

// What a caller accepts.
std::optional<double> accepted_rate(const SimulatedLoop& loop, std::mt19937& random) {
  const std::optional<Rate> rate = estimate_rate(simulate_pairs(loop, random), 1e10);
  return rate && rate->error <= 0.035 ? std::optional(rate->per_second) : std::nullopt;
}

TEST(LoopRate, IsFoundForALoopThatOutlastsTheSamplingPeriod) {
  std::mt19937 random(1);
  for (const double seconds : {0.012, 0.1, 10.0})
    EXPECT_NEAR(accepted_rate({.trips = 1e8 * seconds}, random).value_or(0), 1e8, 2e6) << seconds;
}

TEST(LoopRate, IsFoundForAShorterOneFromTheCloserSamples) {
  std::mt19937 random(2);
  EXPECT_NEAR(accepted_rate({.trips = 2e5, .samples = 2000}, random).value_or(0), 1e8, 3e6);
}

TEST(LoopRate, IsFoundWhenAnIterationOutlastsTheSamplingPeriod) {
  std::mt19937 random(3);
  EXPECT_NEAR(accepted_rate({.rate = 40, .trips = 1000}, random).value_or(0), 40, 2);
}

// The loop restarts once between samples, and seems to creep on by 7% of its true advance.
TEST(LoopRate, IsNotTakenFromACounterThatWraps) {
  std::mt19937 random(4);
  for (const bool has_extra_ticks : {false, true}) {
    const std::optional<double> rate =
        accepted_rate({.trips = 5.18e5 * 0.93, .noise = 0.001, .has_extra_ticks = has_extra_ticks}, random);
    EXPECT_NEAR(rate.value_or(1e8), 1e8, 5e6);
  }
}

TEST(LoopRate, IsWithinATenthOrUnknownWhateverTheLoopsLength) {
  std::mt19937 random(5);
  std::uniform_real_distribution<double> exponent(0, 1);
  int known = 0;
  for (int trial = 0; trial < 400; ++trial) {
    const SimulatedLoop loop{.trips = std::round(std::pow(10, 1 + 7 * exponent(random))),
                             .noise = std::pow(10, -3 + 2.3 * exponent(random)),
                             .has_extra_ticks = trial % 4 != 0,
                             .samples = 100};
    const std::optional<double> rate = accepted_rate(loop, random);
    known += rate ? 1 : 0;
    ASSERT_NEAR(rate.value_or(1e8), 1e8, 1e7) << loop.trips << " trips, noise " << loop.noise;
  }
  EXPECT_GT(known, 80);
}

}  // namespace
}  // namespace ov::symbols
