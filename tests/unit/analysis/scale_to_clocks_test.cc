#include "analysis/aggregate/scale_to_clocks.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/unit/profile/sample_records.h"

namespace ov::profile {
namespace {

using analysis::scale_to_clocks;
using enum Metric;
using Cells = Table<Cell>;

constexpr Micros one_second = 1'000'000;

Cells scaled(Thread thread, Engine engine = Engine::perf) {
  thread.engine = engine;
  thread.end = std::max(thread.end, thread.cpu + thread.preempted.value_or(0));
  Process process{.identity = {.period = 5'000, .tick = 4'000}, .threads = {thread}};
  scale_to_clocks(process);
  return process.threads[0].cells;
}

RC_GTEST_PROP(ScaleToClocks, CellsAddUpToTheClocks, (std::uint64_t seed)) {
  Process process = RecordMaker(seed).checkpoint({});
  scale_to_clocks(process);
  for (const Thread& thread : process.threads) {
    RC_ASSERT(sum_of(thread.cells, user) + sum_of(thread.cells, kernel) == thread.cpu);
    const Micros rest = thread.elapsed() - thread.cpu - thread.preempted.value_or(0);
    RC_ASSERT(sum_of(thread.cells, blocked) <= rest);
    if (thread.preempted) RC_ASSERT(sum_of(thread.cells, blocked) == rest);
  }
}

RC_GTEST_PROP(ScaleToClocks, AFunctionNeverGainsMoreThanTwoSamples, ()) {
  const auto samples = *rc::gen::inRange<Micros>(1, 200);
  const Cells cells = scaled({.cpu = samples * 5'000 + *rc::gen::inRange<Micros>(0, 60'000),
                              .ticked_user = *rc::gen::inRange<Micros>(0, one_second),
                              .preempted = *rc::gen::inRange<Micros>(0, one_second),
                              .cells = {{1, {}, user, samples, samples * 5'000}}});
  RC_ASSERT(cells.back().amount <= (samples + 2) * 5'000);
}

TEST(ScaleToClocks, AGapThatSamplingExplainsIsSharedOut) {
  const Cells cells =
      scaled({.cpu = one_second, .cells = {{1, {}, user, 150, 742'500}, {2, {}, user, 50, 247'500}}});
  ASSERT_EQ(cells.size(), 2U);
  EXPECT_NEAR(cells[0].amount, 750'000, 1);
  EXPECT_NEAR(cells[1].amount, 250'000, 1);
}

TEST(ScaleToClocks, ALargeGapIsKernelTimeWithNoCaller) {
  const Cell work{1, {}, user, 36, 180'000};
  EXPECT_TRUE((scaled({.cpu = one_second, .ticked_user = 180'000, .cells = {work}}) ==
               Cells{{0, {}, kernel, 0, 820'000}, work}));
}

TEST(ScaleToClocks, OnASharedCpuTicksThatMissTheKernelAreNotBelieved) {
  const Cell work{1, {}, user, 174, 870'000};
  const Cells cells =
      scaled({.cpu = one_second, .ticked_user = one_second, .preempted = one_second, .cells = {work}});
  EXPECT_TRUE((cells == Cells{{0, {}, kernel, 0, 130'000}, work}));
}

TEST(ScaleToClocks, TheTimeOfLostSamplesIsUserTimeWithNoStack) {
  const Cell work{1, {}, user, 36, 180'000};
  EXPECT_TRUE((scaled({.cpu = one_second, .ticked_user = 996'000, .cells = {work}}) ==
               Cells{{0, {}, user, 0, 820'000}, work}));
}

TEST(ScaleToClocks, TimeThatTheTimerMissedOnASharedCpuIsUnknownAndNotTheKernels) {
  const Cell seen{1, {}, user, 1, 4'000};
  EXPECT_TRUE((scaled({.cpu = 24'000, .ticked_user = 4'000, .preempted = 50'000, .cells = {seen}},
                      Engine::timer) == Cells{{0, {}, user, 0, 20'000}, seen}));
}

TEST(ScaleToClocks, ALongThreadThatWasNotSampledIsNotChargedToItsFirstFunction) {
  EXPECT_TRUE((scaled({.entry = 1, .cpu = one_second}, Engine::none) == Cells{{0, {}, user, 0, one_second}}));
}

TEST(ScaleToClocks, TheTimelineGetsTheThreadsTotals) {
  Process process{.identity = {.period = 5'000},
                  .threads = {{.end = one_second, .cpu = one_second, .cells = {{1, {}, user, 40, 200'000}}}},
                  .timeline = {.cells = {{1, 0, user, 75'000}, {1, 2, user, 25'000}}}};
  process.threads[0].engine = Engine::perf;
  scale_to_clocks(process);
  analysis::scale_timeline(process);
  const Table<TimelineCell> expected{
      {0, 0, kernel, 600'000}, {0, 2, kernel, 200'000}, {1, 0, user, 150'000}, {1, 2, user, 50'000}};
  EXPECT_TRUE(process.timeline.cells == expected);
}

// The thread has half of a CPU. It computes for the first half of its life, and is in the kernel for the
// rest.
TEST(ScaleToClocks, KernelTimeWithNoCallerIsWhereTheSamplesLeftGaps) {
  constexpr Micros slice = 500'000;
  Process process{
      .identity = {.period = 5'000, .tick = 4'000},
      .threads = {{.end = 4 * slice,
                   .cpu = 2 * slice,
                   .preempted = 2 * slice,
                   .cells = {{1, {}, user, 100, slice}}}},
      .timeline = {.slice_length = slice, .cells = {{1, 0, user, slice / 2}, {1, 1, user, slice / 2}}}};
  process.threads[0].engine = Engine::perf;
  process.timeline.is_detailed = true;
  scale_to_clocks(process);
  analysis::scale_timeline(process);
  std::array<Micros, 2> halves{};
  for (const TimelineCell& cell : process.timeline.cells) {
    if (cell.metric == kernel) halves.at(cell.slice / 2) += cell.amount;
  }
  EXPECT_NEAR(halves[0], 0, 2);
  EXPECT_NEAR(halves[1], slice, 2);
}

TEST(ScaleToClocks, BlockedTimeThatNoCallExplainsHasNoCaller) {
  const Cell wait{1, {}, blocked, 0, 600'000};
  EXPECT_TRUE((scaled({.end = one_second, .preempted = 100'000, .cells = {wait}}) ==
               Cells{{0, {}, blocked, 0, 300'000}, wait}));
}

TEST(ScaleToClocks, ALongSleepDoesNotPayForTheWakingOfManyShortWaits) {
  const Cells waits{{1, {}, blocked, 1, 60'000}, {2, {}, blocked, 99, 140'000}};
  EXPECT_TRUE((scaled({.end = 200'000, .preempted = 100'000, .cells = waits}) ==
               Cells{{1, {}, blocked, 0, 59'000}, {2, {}, blocked, 0, 41'000}}));
}

TEST(ScaleToClocks, ShortThreadsWithSamplesStandForThoseWithout) {
  Process process{.identity = {.period = 5'000}};
  for (std::uint32_t serial = 1; serial <= 40; ++serial) {
    process.threads.push_back(
        {.serial = serial, .engine = Engine::timer, .entry = 1, .end = 1'000, .cpu = 1'000});
    if (serial % 10 == 0) process.threads.back().cells = {{serial == 10 ? 2U : 3U, {}, user, 1, 4'000}};
  }
  scale_to_clocks(process);
  Micros by_context[4] = {};
  for (const Thread& thread : process.threads) {
    for (const Cell& cell : thread.cells) by_context[cell.context] += cell.amount;
  }
  EXPECT_EQ(by_context[2], 10'000U);
  EXPECT_EQ(by_context[3], 30'000U);
}

}  // namespace
}  // namespace ov::profile
