#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "analysis/memory/memory_sums.h"

namespace ov::analysis {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;
constexpr profile::Micros growth_run = 100'000'000;

// A reading each second, from mebibytes as a function of the second.
profile::Memory memory_over_time(const auto& resident, std::uint64_t temporary = 0) {
  profile::Memory memory;
  for (std::uint64_t second = 1; second <= 100; ++second) {
    const std::uint64_t bytes = resident(second) * mebibyte, highest = bytes + temporary * second * mebibyte;
    memory.readings.push_back({second * 1'000'000, bytes, bytes, highest, highest, highest});
  }
  return memory;
}

TEST(MemoryGrowth, ALeakHasItsRateDespiteALargeSetUp) {
  const auto leak = [](std::uint64_t second) {
    return std::min<std::uint64_t>(second, 30) * 20 + second * 3;
  };
  EXPECT_NEAR(find_growth(memory_over_time(leak), growth_run).value().bytes_per_s, 3.0 * mebibyte, 1);
}

TEST(MemoryGrowth, FreeingAllAtTheEndDoesNotHideIt) {
  EXPECT_TRUE(find_growth(memory_over_time([](std::uint64_t second) { return second < 97 ? second * 3 : 1; }),
                          growth_run));
}

TEST(MemoryGrowth, WhatLevelsOffOrIsGivenBackIsNone) {
  EXPECT_FALSE(find_growth(
      memory_over_time([](std::uint64_t second) { return std::min<std::uint64_t>(second, 60) * 9; }),
      growth_run));
  EXPECT_FALSE(find_growth(memory_over_time([](std::uint64_t second) { return second < 90 ? 100U : 900U; }),
                           growth_run));
  EXPECT_FALSE(
      find_growth(memory_over_time([](std::uint64_t second) { return second % 7 * 100; }), growth_run));
  EXPECT_FALSE(find_growth(memory_over_time([](std::uint64_t) { return 50U; }, 5), growth_run));
}

TEST(MemoryGrowth, ArraysThatAreEachAllocatedOnceAreNone) {
  profile::Memory memory = memory_over_time([](std::uint64_t second) { return second * 4; });
  constexpr std::uint64_t quarter = 100 * mebibyte;
  memory.peak = {growth_run,
                 4 * quarter,
                 {{1, 0, 2 * quarter, 2 * quarter}, {2, 0, quarter}, {3, 0, quarter, 0, quarter / 2}}};
  EXPECT_FALSE(find_growth(memory, growth_run));
  memory.peak->holders = {{1, 0, 4 * quarter, 2 * quarter, quarter / 2}};
  EXPECT_TRUE(find_growth(memory, growth_run));
}

TEST(MemoryReadings, StayFewAndKeepTheirExtremes) {
  EXPECT_TRUE(rc::check([](const std::vector<std::pair<std::uint16_t, std::uint32_t>>& steps) {
    profile::Memory memory;
    profile::Micros time = 0;
    std::uint64_t highest = 0;
    for (int repeat = 0; repeat < 5; ++repeat) {
      for (const auto& [gap, bytes] : steps) {
        memory.add({{{time += gap, bytes, bytes, bytes, 0, bytes}}});
        highest = std::max<std::uint64_t>(highest, bytes);
      }
    }
    RC_ASSERT(memory.readings.size() <= profile::Memory::most_readings && memory.is_valid(1));
    if (steps.empty()) return;
    RC_ASSERT(std::ranges::max(memory.readings, {}, &profile::MemoryReading::highest).highest == highest);
  }));
}

}  // namespace
}  // namespace ov::analysis
