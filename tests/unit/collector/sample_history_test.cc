#include "collector/instances/sample_history.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace ov::collector {
namespace {

// One sample of 1 ms in each millisecond, whose node is the second that it fell in, modulo 4.
SampleHistory history_until(std::uint32_t end_ms) {
  SampleHistory history;
  for (std::uint32_t time = 1; time <= end_ms; ++time) {
    history.add({time, 0, time / 1000 % 4, 1000, 1000});
    if (time % 500 == 0) history.forget_detail_before(time);
  }
  return history;
}

TEST(SampleHistory, GrowsWithTheLogarithmOfTheRun) {
  EXPECT_LT(history_until(200'000).size(), 2000);
}

RC_GTEST_PROP(SampleHistory, GivesAnInstanceNothingEarlierAndLosesAtMostASixteenth, ()) {
  constexpr std::uint32_t end = 20'000;
  static SampleHistory history = history_until(end);
  const std::uint32_t start = *rc::gen::resize(100, rc::gen::inRange(0U, end));
  profile::Micros found = 0;
  for (const SampleHistory::Sample& sample : history.between(start, end)) found += sample.time;
  RC_ASSERT(found / 1000 <= end - start);
  RC_ASSERT(found / 1000 + (end - start) / 16 >= end - start);
}

}  // namespace
}  // namespace ov::collector
