// Mean trip counts, from simulated samples of a loop that runs at several sizes.
#include "symbols/loops/trip_count.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

namespace ov::symbols {
namespace {

struct Sizes {
  std::vector<double> counts;  // One for each run.
  double short_speedup = 1;    // Of all but the first size.

  double mean() const {
    return std::reduce(counts.begin(), counts.end()) / static_cast<double>(counts.size());
  }
};

// What a report would show.
std::optional<double> shown_count(const Sizes& sizes, std::size_t samples, bool has_start,
                                  std::mt19937& random) {
  std::vector<double> times, seen;
  for (const double count : sizes.counts)
    times.push_back(count / (count == sizes.counts[0] ? 1 : sizes.short_speedup));
  std::discrete_distribution<std::size_t> run(times.begin(), times.end());
  while (seen.size() < samples) {
    const double count = sizes.counts[run(random)];
    seen.push_back(has_start ? count : 1 + std::floor(std::uniform_real_distribution(0.0, count)(random)));
  }
  const std::optional<TripCount> found = has_start ? mean_of_counts(seen) : count_from_remaining(seen);
  return found && found->is_reliable() ? std::optional(found->mean) : std::nullopt;
}

struct Outcomes {
  int known = 0, wrong = 0;
};

// Of 100 tries. Wrong is beyond twice the largest standard error that is shown.
Outcomes try_often(const Sizes& sizes, std::size_t samples, bool has_start) {
  std::mt19937 random(samples);
  Outcomes outcomes;
  for (int i = 0; i < 100; ++i) {
    const std::optional<double> count = shown_count(sizes, samples, has_start, random);
    outcomes.known += count ? 1 : 0;
    outcomes.wrong += count && std::abs(*count / sizes.mean() - 1) > 0.3 ? 1 : 0;
  }
  return outcomes;
}

TEST(TripCount, OfAMultigridCycleIsRightOrUnknown) {
  for (const bool has_start : {true, false}) {
    for (const std::size_t samples : {5, 40, 200, 500, 1500}) {
      for (const double speedup : {1.0, 1.3}) {
        // Either smoothing or prolongation, in a V-cycle over four grids.
        for (const Sizes& sizes : {Sizes{{262144, 262144, 32768, 32768, 4096, 4096, 512}, speedup},
                                   Sizes{{32768, 4096, 512}, speedup}})
          EXPECT_LE(try_often(sizes, samples, has_start).wrong, 2)
              << samples << " " << has_start << " " << speedup;
      }
    }
  }
}

TEST(TripCount, IsNotTheLongestOfAFewShortOnes) {
  for (const std::size_t samples : {40, 200, 1000}) {
    EXPECT_EQ(try_often({{4, 2}}, samples, false).wrong, 0) << samples;
    EXPECT_LE(try_often({{40, 5}}, samples * 5, false).wrong, 2) << samples;
  }
}

TEST(TripCount, IsKnownWhereRunsAreAlike) {
  Sizes triangle{std::vector<double>(1000)};
  std::iota(triangle.counts.begin(), triangle.counts.end(), 1);
  const auto expect_known = [](const Sizes& sizes, std::size_t samples, bool has_start) {
    const Outcomes outcomes = try_often(sizes, samples, has_start);
    EXPECT_GE(outcomes.known, 75) << sizes.mean();
    EXPECT_LE(outcomes.wrong, 1) << sizes.mean();
  };
  expect_known({{1000}}, 40, true);
  expect_known({{2}}, 5, true);
  expect_known({{27, 27, 27, 27, 27, 27, 18, 18, 12}}, 100, true);
  expect_known(triangle, 500, true);
  expect_known({{1000}}, 500, false);
}

}  // namespace
}  // namespace ov::symbols
