#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <memory>
#include <numeric>

#include "sampler/instances/region_frames.h"
#include "sampler/instances/steps.h"
#include "sampler/names/record.h"
#include "tests/unit/sampler/private_segment.h"

namespace ov::sampler {
namespace {

RC_GTEST_PROP(Slowest, KeepsTheLongest, (std::vector<std::uint32_t> durations)) {
  Slowest<5> slowest{};
  for (std::size_t index = 0; index < durations.size(); ++index) {
    if (durations[index] > slowest.shortest)
      slowest.replace_shortest({.duration = durations[index], .index = index});
  }
  std::vector<std::uint32_t> kept;
  for (const Instance& instance : slowest.kept) {
    if (instance.duration > 0) RC_ASSERT(instance.duration == durations[instance.index]);
    kept.push_back(instance.duration);
  }
  std::ranges::sort(kept, std::greater());
  std::ranges::sort(durations, std::greater());
  durations.resize(5);
  RC_ASSERT(kept == durations);
}

// They are too short to be kept among the slowest, which would read the real clock.
RC_GTEST_PROP(StepTimers, BlocksAddUpTheirSteps, ()) {
  const auto lengths =
      *rc::gen::scale(5, rc::gen::container<std::vector<Nanos>>(rc::gen::inRange<Nanos>(0, 9000)));
  const auto row = std::make_unique<StepRow>();
  Nanos time = 1'000'000;
  StepTimers::pass(*row, time, 0, 0);
  for (const Nanos length : lengths) StepTimers::pass(*row, time += length, 0, 0);
  StepTimers::pass(*row, time + 5000, 1, 0);  // After a pause.
  RC_ASSERT(row->passes == lengths.size() + 2);
  RC_ASSERT(row->timed.count == lengths.size());
  const std::size_t size = row->block_mask + 1;
  RC_ASSERT(lengths.size() / size < StepRow::max_blocks);
  for (std::size_t block = 0; block < lengths.size() / size; ++block) {
    const auto end = lengths.begin() + static_cast<std::ptrdiff_t>((block + 1) * size);
    RC_ASSERT(row->block_ends[block] == std::accumulate(lengths.begin(), end, Nanos{0}));
  }
}

// In a path, 305 is line 5 of function 3, and -7 is the named region 7. The root comes first.
class RegionFramesTest : public testing::Test {
 protected:
  using Addresses = std::vector<int>;

  void begin(int name, const Addresses& stack) {
    std::uint32_t node = 0;
    for (const int address : sample(stack)) node = shared_.segment.child(node, frame_of(address));
    constexpr std::uint32_t profiler = 9;
    frames_.push(name, shared_.segment.child(node, {{ContextKind::frame, profiler, 0}}));
  }

  Addresses sample(const Addresses& stack) {
    path_->clear();
    for (auto address = stack.rbegin(); address != stack.rend(); ++address) path_->push(frame_of(*address));
    frames_.insert_into(*path_, 0, frames_.size(), shared_.segment);
    Addresses addresses;
    for (std::uint32_t depth = 0; depth < path_->size(); ++depth) {
      const CodeLocation location = path_->from_root(depth).location;
      addresses.push_back(location.is_named_region()
                              ? -static_cast<int>(NamedPosition::at(location.address()).record)
                              : static_cast<int>(location.address()));
    }
    return addresses;
  }

  static Frame frame_of(int address) {
    if (address < 0) return {region_location(-address)};
    return {{ContextKind::frame, 0, static_cast<std::uint64_t>(address)},
            static_cast<std::uint32_t>(address % 100)};
  }

  PrivateSegment shared_{256};
  RegionFrames frames_{};
  std::unique_ptr<Path> path_ = std::make_unique<Path>();
};

TEST_F(RegionFramesTest, StandUnderTheInnermostFunctionThatHasNotReturned) {
  begin(7, {101, 210, 303});
  EXPECT_EQ(sample({101, 211, 440}), (Addresses{101, 210, -7, 211, 440}));
  EXPECT_EQ(sample({102, 211}), (Addresses{101, -7, 102, 211}));
  EXPECT_EQ(sample({901}), (Addresses{-7, 901}));
}

TEST_F(RegionFramesTest, KeepTheirOrderWhenAnOuterOneEndsFirst) {
  begin(7, {101, 210});
  begin(8, {101, 212});
  const std::uint64_t both = frames_.key();
  EXPECT_EQ(sample({101, 213}), (Addresses{101, 210, -7, 212, -8, 213}));
  frames_.erase(0);
  EXPECT_EQ(sample({101, 213}), (Addresses{101, 212, -8, 213}));
  EXPECT_NE(frames_.key(), both);
  frames_.pop();
  EXPECT_EQ(frames_.key(), 0);
}

}  // namespace
}  // namespace ov::sampler
