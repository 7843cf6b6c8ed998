#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <random>
#include <thread>

#include "tests/unit/sampler/private_segment.h"

namespace ov::sampler {
namespace {

Frame frame_in(std::uint64_t function, std::uint32_t offset = 0) {
  return {{ContextKind::frame, 0, function * 256 + offset}, offset, 0};
}

TEST(Tree, ThreadsThatRaceAgreeOnOneNodeForEachPath) {
  PrivateSegment shared(1 << 16);
  using Found = std::map<std::pair<std::uint32_t, std::uint64_t>, std::uint32_t>;
  std::vector<Found> found(4);
  std::vector<std::thread> threads;
  threads.reserve(found.size());
  for (Found& own : found) {
    threads.emplace_back([&] {
      std::mt19937 random(1);
      for (std::uint32_t step = 0, node = 0; step < 8'000; ++step) {
        const Frame frame = frame_in(random() % 20);
        const std::uint32_t parent = step % 4 == 0 ? 0 : node;
        node = own[{parent, frame.location.bits()}] = shared.segment.child(parent, frame);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();

  for (const Found& own : found) EXPECT_TRUE(own == found[0]);
  for (const auto& [key, node] : found[0]) {
    EXPECT_EQ(shared.node(node).parent, key.first);
    EXPECT_EQ(shared.node(node).location.bits(), key.second);
  }
}

TEST(Tree, AFullTreeStillFindsWhatItHas) {
  PrivateSegment shared(4);
  for (std::uint32_t function = 1; function <= 3; ++function) {
    EXPECT_EQ(shared.segment.child(0, frame_in(function)), function);
  }
  EXPECT_EQ(shared.segment.child(0, frame_in(4)), 0U);
  EXPECT_EQ(shared.segment.child(0, frame_in(2)), 2U);
}

TEST(Tree, AfterAMillionPathsANewFunctionStillHasANodeOfItsOwn) {
  PrivateSegment shared(1 << 20);
  Segment& segment = shared.segment;
  std::uint32_t main = 0;
  for (std::uint32_t function = 1; function <= 5; ++function) main = segment.child(main, frame_in(function));
  std::uint32_t deepest = main;
  for (std::uint32_t node = main, depth = 0; node != 0; ++depth) {
    deepest = node;
    node = segment.child(depth % 1000 == 0 ? main : node, frame_in(10 + depth / 1000));
  }

  const std::uint32_t leaf = segment.truncated_child(deepest, frame_in(5000));
  EXPECT_EQ(shared.node(leaf).location, frame_in(5000).location);
  const Node& marker = shared.node(shared.node(leaf).parent);
  EXPECT_EQ(marker.location.kind(), ContextKind::truncated);
  EXPECT_EQ(marker.parent, main);
  EXPECT_EQ(segment.truncated_child(main, frame_in(5000)), leaf);

  // Once the nodes with callers have run out too, a function still gets one under the root.
  for (std::uint32_t function = 6000; function < 6000 + 100'000; ++function)
    ASSERT_EQ(shared.node(segment.truncated_child(main, frame_in(function))).location,
              frame_in(function).location);
  const std::uint32_t last = segment.truncated_child(main, frame_in(5001));
  EXPECT_EQ(shared.node(shared.node(last).parent).parent, 0U);
}

}  // namespace
}  // namespace ov::sampler
