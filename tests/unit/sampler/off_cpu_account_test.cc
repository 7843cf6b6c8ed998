#include "sampler/off_cpu_account.h"

#include <gtest/gtest.h>

#include <random>

namespace ov::sampler {
namespace {

TEST(OffCpuAccount, ACallGetsOnlyTheTimeOffTheCpuThatPassedInIt) {
  OffCpuAccount account;
  account.start(1000, 50);
  account.update(1500, 250);  // Preempted for 300, outside any call.
  const Nanos before = account.unplaced();
  account.update(2500, 350);
  EXPECT_EQ(account.place_since(before, Pauses::never), 900U);
  EXPECT_EQ(account.place_since(account.unplaced(), Pauses::never), 0U);
}

TEST(OffCpuAccount, AWaitInASignalHandlerIsNotPlacedTwice) {
  OffCpuAccount account;
  account.start(0, 0);
  const Nanos outer = account.unplaced();
  account.update(100, 0);
  const Nanos inner = account.unplaced();
  account.update(400, 0);
  EXPECT_EQ(account.place_since(inner, Pauses::never), 300U);
  account.update(450, 0);
  EXPECT_EQ(account.place_since(outer, Pauses::never), 150U);
}

TEST(OffCpuAccount, ACallGetsNoMoreThanItTook) {
  OffCpuAccount account;
  account.start(0, 0);
  account.update(5000, 0);
  EXPECT_EQ(account.place_since(0, 700), 700U);
}

TEST(OffCpuAccount, TheWeightsOfWaitsAddUpToThemWithinOnePeriod) {
  constexpr Nanos period = 5000;
  std::mt19937 random(3);
  OffCpuAccount account;
  account.start(0, 0);
  Nanos waited = 0, weighed = 0;
  for (int i = 0; i < 10'000; ++i) {
    const Nanos wait = random() % (i % 50 == 0 ? 100'000 : 300);
    const Nanos weight = account.weigh(wait, period);
    ASSERT_TRUE(weight == 0 || weight >= period);
    waited += wait, weighed += weight;
    ASSERT_LT(waited - weighed, period);
  }
}

TEST(OffCpuAccount, SlowCallsThatDidNotBlockAreSkippedUntilTheNextSample) {
  OffCpuAccount account;
  account.start(0, 0);
  EXPECT_FALSE(account.may_have_blocked(1000));
  EXPECT_TRUE(account.may_have_blocked(100'000));
  account.note_call_on_cpu(0, 100'000);
  EXPECT_FALSE(account.may_have_blocked(150'000));
  EXPECT_TRUE(account.may_have_blocked(250'000));
  account.forget_calls_on_cpu();
  EXPECT_TRUE(account.may_have_blocked(150'000));
}

}  // namespace
}  // namespace ov::sampler
