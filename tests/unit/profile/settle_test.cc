#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/unit/profile/sample_records.h"

namespace ov::profile {
namespace {

constexpr Micros second = 1'000'000;

Table<Cell> settled(Thread thread) {
  thread.engine = Engine::perf;
  thread.end = std::max(thread.end, thread.cpu);
  Process process{.identity = {.period = 5'000}, .threads = {thread}};
  settle(process);
  return process.threads[0].cells;
}

RC_GTEST_PROP(Settle, CellsAddUpToTheClocks, (std::uint64_t seed)) {
  Process process = RecordMaker(seed).checkpoint({});
  settle(process);
  for (const Thread& thread : process.threads) {
    RC_ASSERT(sum_of(thread.cells, &Cell::user) + sum_of(thread.cells, &Cell::kernel) == thread.cpu);
    const Micros rest = thread.elapsed() - thread.cpu - thread.preempted.value_or(0);
    const Micros blocked = sum_of(thread.cells, &Cell::blocked);
    RC_ASSERT(blocked <= rest);
    if (thread.preempted) RC_ASSERT(blocked == rest);
  }
}

TEST(Settle, ASmallGapIsSharedOut) {
  const Table<Cell> cells = settled({.cpu = second, .cells = {{1, {}, 150, 742'500}, {2, {}, 50, 247'500}}});
  ASSERT_EQ(cells.size(), 2U);
  EXPECT_NEAR(cells[0].user, 750'000, 1);
  EXPECT_NEAR(cells[1].user, 250'000, 1);
}

TEST(Settle, ALargeGapIsKernelTimeWithNoCaller) {
  const Table<Cell> cells = settled({.cpu = second, .ticked_user = 180'000, .cells = {{1, {}, 36, 180'000}}});
  EXPECT_TRUE((cells == Table<Cell>{{0, {}, 0, 0, 820'000}, {1, {}, 36, 180'000}}));
}

TEST(Settle, TheTimelineGetsTheThreadsTotals) {
  Process process{.identity = {.period = 5'000},
                  .threads = {{.end = second, .cpu = second, .cells = {{1, {}, 40, 200'000}}}},
                  .timeline = {.cells = {{1, 0, 75'000}, {1, 2, 25'000}}}};
  process.threads[0].engine = Engine::perf;
  settle(process);
  settle_timeline(process);
  const Table<TimelineCell> expected{{0, 0, 0, 600'000}, {0, 2, 0, 200'000}, {1, 0, 150'000}, {1, 2, 50'000}};
  EXPECT_TRUE(process.timeline.cells == expected);
}

TEST(Settle, LostUserSamplesAreNotKernelTime) {
  const Table<Cell> cells = settled({.cpu = second, .ticked_user = 996'000, .cells = {{1, {}, 36, 180'000}}});
  EXPECT_TRUE((cells == Table<Cell>{{1, {}, 36, second}}));
}

TEST(Settle, BlockedTimeThatNoCallExplainsHasNoCaller) {
  const Table<Cell> cells =
      settled({.end = second, .preempted = 100'000, .cells = {{1, {}, 0, 0, 0, 600'000}}});
  EXPECT_TRUE((cells == Table<Cell>{{0, {}, 0, 0, 0, 300'000}, {1, {}, 0, 0, 0, 600'000}}));
}

TEST(Settle, ShortThreadsWithSamplesStandForThoseWithout) {
  Process process{.identity = {.period = 5'000}};
  for (std::uint32_t serial = 1; serial <= 40; ++serial) {
    process.threads.push_back(
        {.serial = serial, .engine = Engine::timer, .entry = 1, .end = 1'000, .cpu = 1'000});
    if (serial % 10 == 0) process.threads.back().cells = {{serial == 10 ? 2U : 3U, {}, 1, 4'000}};
  }
  settle(process);
  Micros by_context[4] = {};
  for (const Thread& thread : process.threads) {
    for (const Cell& cell : thread.cells) by_context[cell.context] += cell.user;
  }
  EXPECT_EQ(by_context[2], 10'000U);
  EXPECT_EQ(by_context[3], 30'000U);
}

}  // namespace
}  // namespace ov::profile
