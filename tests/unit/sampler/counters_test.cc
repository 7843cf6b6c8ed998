#include "sampler/counters.h"

#include <gtest/gtest.h>

namespace ov::sampler {
namespace {

TEST(Counters, AMultiplexedCountIsScaledToTheTimeEnabled) {
  EXPECT_EQ(scale_count(1000, 400, 100), 4000U);
  EXPECT_EQ(scale_count(1000, 400, 400), 1000U);
  EXPECT_EQ(scale_count(0, 400, 0), 0U);
  // A day of cycles: the product of count and time would not fit 64 bits.
  EXPECT_EQ(scale_count(1ULL << 47, 1LL << 46, 1LL << 45), 1ULL << 48);
}

}  // namespace
}  // namespace ov::sampler
