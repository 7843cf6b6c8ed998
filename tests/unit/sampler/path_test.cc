#include "sampler/unwind/path.h"

#include <gtest/gtest.h>

#include <memory>

namespace ov::sampler {
namespace {

class Paths : public testing::Test {
 protected:
  Paths() { path->clear(); }

  void push(std::uint64_t function, std::uint32_t offset = 0) {
    path->push({{ContextKind::frame, 0, function * 4096 + offset}, offset});
  }
  std::uint64_t function_at(std::uint32_t depth) { return path->from_root(depth).location.address() / 4096; }

  std::unique_ptr<Path> path = std::make_unique<Path>();
};

TEST_F(Paths, RecursionThroughAnyNumberOfFunctionsFoldsAndKeepsBothEnds) {
  for (const std::uint32_t cycle : {1, 3, 16, 17, 300}) {
    path->clear();
    push(1000);
    for (std::uint32_t depth = 0; depth < 30'000; ++depth) push(depth % cycle, depth % 7);
    push(2000);
    EXPECT_LT(path->size(), Path::capacity / 2) << cycle;
    EXPECT_EQ(function_at(0), 2000U);
    EXPECT_EQ(function_at(path->size() - 1), 1000U);
    EXPECT_FALSE(path->is_shortened());
  }
}

TEST_F(Paths, ThousandsOfDifferentFunctionsLoseOnlyTheirMiddle) {
  constexpr std::uint32_t count = 5'000;
  for (std::uint32_t depth = 0; depth < count; ++depth) push(depth);
  EXPECT_TRUE(path->is_shortened());
  for (std::uint32_t i = 0; i < 256; ++i) {
    EXPECT_EQ(function_at(i), count - 1 - i);
    EXPECT_EQ(function_at(path->size() - 1 - i), i);
  }
}

}  // namespace
}  // namespace ov::sampler
