#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "collector/now/open_wait.h"
#include "collector/now/stack_ages.h"
#include "collector/now/thread_watch.h"

namespace ov::collector {
namespace {

using sampler::CallKind;

constexpr Nanos between_looks = 800 * millisecond;

// One thread, looked at as the collector would.
struct Watched {
  ThreadWatch::Result look(KernelState kernel = KernelState::sleeping, bool has_unseen_work = false) {
    reading.time += between_looks;
    return watch.update(reading, has_unseen_work, [=] { return kernel; });
  }
  void enter(CallKind kind, Nanos after_last_look) {
    reading.current = {kind, 7};
    ++reading.calls;
    reading.sampled_at = reading.active_at = reading.time + after_last_look;
  }
  void sample_until_next_look() { reading.sampled_at = reading.time + between_looks - millisecond; }

  ThreadReading reading{.time = 1000 * millisecond};
  ThreadWatch watch{reading.time};
};

TEST(ThreadWatch, AWaitBeginsAtTheLastSignOfLifeAndLastsUntilTheNextCall) {
  Watched thread;
  thread.enter(CallKind::blocking, 300 * millisecond);
  for (int look = 0; look < 3; ++look) {
    const ThreadWatch::Result found = thread.look();
    EXPECT_EQ(std::tuple(found.state, found.node, found.since),
              std::tuple(ThreadState::waiting, 7, 1300 * millisecond));
  }
  ++thread.reading.calls;
  EXPECT_EQ(thread.look().since, 3400 * millisecond);
}

TEST(ThreadWatch, SamplesInACallMeanWorkUnlessItIsMpis) {
  for (const CallKind kind : {CallKind::blocking, CallKind::mpi}) {
    Watched thread;
    thread.enter(kind, millisecond);
    thread.sample_until_next_look();
    EXPECT_EQ(thread.look().state, kind == CallKind::mpi ? ThreadState::waiting : ThreadState::running);
  }
}

TEST(ThreadWatch, OneLongSystemCallIsWork) {
  Watched thread;
  thread.enter(CallKind::blocking, millisecond);
  thread.look();
  EXPECT_EQ(thread.look(KernelState::runnable, true).state, ThreadState::running);
}

TEST(ThreadWatch, AThreadWithNoSampleIsAsleepOnlyIfTheKernelSaysSo) {
  Watched thread;
  EXPECT_EQ(thread.look(KernelState::runnable).state, ThreadState::running);
  const Nanos since = thread.look(KernelState::sleeping).since;
  const ThreadWatch::Result at_death = thread.look(KernelState::unknown);
  EXPECT_EQ(std::pair(at_death.state, at_death.since), std::pair(ThreadState::asleep, since));
  EXPECT_EQ(thread.look(KernelState::stopped).state, ThreadState::stopped);
}

TEST(ThreadWatch, FailedTestsArePollingOnlyWithNoWorkBetweenThem) {
  const auto state_with = [](std::uint32_t polls, std::uint32_t spaced, std::uint32_t sleeps, Nanos cpu) {
    Watched thread;
    ThreadState state{};
    for (int look = 0; look < 2; ++look) {
      thread.reading.failed_polls += polls;
      thread.reading.spaced_polls += spaced;
      thread.reading.calls += polls + sleeps;
      thread.reading.cpu += cpu;
      state = thread.look(KernelState::runnable).state;
    }
    return state;
  };
  EXPECT_EQ(state_with(1'000'000, 200, 0, between_looks), ThreadState::polling);
  EXPECT_EQ(state_with(800, 800, 800, 10 * millisecond), ThreadState::polling);
  EXPECT_EQ(state_with(800, 800, 0, between_looks), ThreadState::running);
  EXPECT_EQ(state_with(400, 400, 400, between_looks / 2), ThreadState::running);
}

TEST(OpenWait, IsCountedOnceWhetherOrNotItsCallReturns) {
  const auto sleeps = [] { return false; };
  OpenWait wait;
  EXPECT_EQ(wait.advance(1, 0, 50 * millisecond, sleeps), 0U);
  EXPECT_EQ(wait.advance(1, 0, 400 * millisecond, [] { return true; }), 0U);
  EXPECT_EQ(wait.advance(1, 0, 800 * millisecond, sleeps), 800'000U);
  EXPECT_EQ(wait.advance(1, 0, 820 * millisecond, sleeps), 20'000U);
  EXPECT_EQ(wait.take_logged(1'000'000, 1000 * millisecond), 180'000U);
  EXPECT_EQ(wait.take_logged(300'000, 1300 * millisecond), 300'000U);

  // This call's record comes only after the next call has been seen.
  EXPECT_EQ(wait.advance(3, 0, 1600 * millisecond, sleeps), 300'000U);
  EXPECT_EQ(wait.advance(4, 2400 * millisecond, 2400 * millisecond, sleeps), 0U);
  EXPECT_EQ(wait.take_logged(1'100'000, 2400 * millisecond), 800'000U);

  // This one's never comes.
  EXPECT_EQ(wait.advance(4, 0, 3000 * millisecond, sleeps), 600'000U);
  for (const Nanos time : {4000 * millisecond, 5000 * millisecond}) wait.advance(5, time, time, sleeps);
  EXPECT_EQ(wait.take_logged(50'000, 5100 * millisecond), 50'000U);
}

TEST(StackAges, AFrameIsAsOldAsTheRunOfSamplesThatHadIt) {
  EXPECT_TRUE(rc::check([] {
    // Each function has two instructions.
    std::vector<sampler::Node> nodes(12);
    for (std::uint32_t node = 1; node < nodes.size(); ++node) {
      nodes[node].parent = *rc::gen::inRange<std::uint32_t>(0, node);
      nodes[node].location = {ContextKind::frame, 0, node};
      nodes[node].function_offset = node % 2;
    }
    const auto path_of = [&](std::uint32_t node) {
      std::vector<std::uint32_t> path;
      for (; node != 0; node = nodes[node].parent) path.insert(path.begin(), node);
      return path;
    };
    const auto samples = *rc::gen::nonEmpty(
        rc::gen::container<std::vector<std::uint32_t>>(rc::gen::inRange<std::uint32_t>(1, 12)));
    StackAges ages;
    for (std::size_t time = 0; time < samples.size(); ++time) ages.add_sample(samples[time], time, nodes);

    const std::vector<std::uint32_t> last = path_of(samples.back());
    for (std::size_t depth = 0; depth < last.size(); ++depth) {
      const auto has_frame = [&](const std::vector<std::uint32_t>& path) {
        return path.size() > depth && nodes[path[depth]].parent == nodes[last[depth]].parent &&
               path[depth] / 2 == last[depth] / 2;
      };
      std::size_t since = samples.size() - 1;
      while (since > 0 && has_frame(path_of(samples[since - 1]))) --since;
      const auto age =
          std::ranges::find_if(ages.ages(), [&](const auto& each) { return each.node >= last[depth]; });
      RC_ASSERT(age->since == since);
    }
  }));
}

}  // namespace
}  // namespace ov::collector
