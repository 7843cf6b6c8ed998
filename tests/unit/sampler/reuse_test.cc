#include "sampler/memory/reuse.h"

#include <gtest/gtest.h>

namespace ov::sampler::memory {
namespace {

class Reuse : public testing::Test {
 protected:
  // `caller` calls malloc, and is called by `outer`.
  bool is_due(const char* caller, std::uint64_t outer = 0, std::uint64_t size = 8 << 20) {
    stack_[1] = outer;
    return filter_.is_due({huge_page_bytes, size, nullptr, caller, stack_}, huge_page_bytes,
                          [] { return Nanos{1}; });
  }

 private:
  ReuseFilter filter_{};
  alignas(64) std::uint64_t stack_[4]{};
};

TEST_F(Reuse, ABlockIsLoggedWheneverItsOwnerChanges) {
  const char *const first = "first", *const second = "second";
  EXPECT_TRUE(is_due(first));
  EXPECT_FALSE(is_due(first));
  EXPECT_TRUE(is_due(second));
  EXPECT_TRUE(is_due(first));
}

TEST_F(Reuse, CallersOfOperatorNewAreToldApartAndCountersAreNot) {
  const char* const operator_new = "new";
  EXPECT_TRUE(is_due(operator_new, 0x401000));
  EXPECT_TRUE(is_due(operator_new, 0x401020));
  EXPECT_TRUE(is_due(operator_new, 1));
  EXPECT_FALSE(is_due(operator_new, 2));
}

TEST_F(Reuse, TemporariesThatTakeTurnsLeaveRoomForANewBlock) {
  const char* const callers[] = {"first", "second"};
  std::uint64_t logged = 0;
  for (int turn = 0; turn < 10'000; ++turn) logged += is_due(callers[turn % 2]) ? 1 : 0;
  EXPECT_LE(logged, ReuseFilter::longest_burst);
  EXPECT_TRUE(is_due("leak"));
}

}  // namespace
}  // namespace ov::sampler::memory
