#include <gtest/gtest.h>

#include <map>
#include <numeric>

#include "collector/timeline/timeline_recorder.h"
#include "profile/process.h"

namespace ov::collector {
namespace {

using profile::Micros;

// Contexts 1 to 5,000 are the instructions of 100 functions.
class SimulatedTimeline {
 public:
  static constexpr std::uint32_t instructions = 5'000;
  static constexpr std::uint32_t function_size = 50;

  SimulatedTimeline() {
    for (std::uint32_t i = 0; i <= instructions; ++i) functions_.push_back(i - i % function_size);
    total_.contexts.resize(1);
  }

  // `choose(thread, moment)` gives the context of each sample. Checkpoints are 1% of the run apart.
  const profile::Timeline& run(Micros length, Micros period, std::uint32_t threads, const auto& choose) {
    for (Micros now = period, due = 1'000'000; now <= length; now += period) {
      for (std::uint32_t thread = 0; thread < threads; ++thread)
        recorder_.add({choose(thread, now), 0, Metric::user, period, thread}, now);
      if (now < due && now + period <= length) continue;
      apply(total_, {.timeline = recorder_.take()});
      recorder_.limit(total_.timeline, functions_);
      due = now + std::max<Micros>(1'000'000, now / 100);
    }
    return total_.timeline;
  }

 private:
  std::vector<std::uint32_t> functions_;
  TimelineRecorder recorder_;
  profile::Process total_;
};

TEST(TimelineBudget, AShortRunKeepsEverySampleAtItsMoment) {
  SimulatedTimeline simulated;
  const profile::Timeline& timeline = simulated.run(
      4'000'000, 4'000, 2, [](std::uint32_t, Micros now) -> std::uint32_t { return now / 4'000; });
  EXPECT_EQ(timeline.slice_length, 4'000U);
  EXPECT_TRUE(timeline.is_detailed);
  EXPECT_EQ(timeline.cells.size(), 2'000U);
  EXPECT_EQ(std::reduce(timeline.samples.begin(), timeline.samples.end()), 2'000U);
  for (const profile::TimelineCell& cell : timeline.cells) EXPECT_EQ(cell.context, cell.slice + 1);
}

TEST(TimelineBudget, ALongRunIsBoundedAndKeepsTotalsAndPhases) {
  constexpr Micros period = 16'000, length = period << 16;
  constexpr std::uint32_t half = SimulatedTimeline::instructions / 2, hot = 7;
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::map<std::uint32_t, double> by_function;
  // The two halves of the run have different code, and one instruction has a third of the first.
  const auto choose = [&](std::uint32_t, Micros now) {
    std::uint32_t context = random() % half + (now > length / 2 ? half : 0);
    if (now <= length / 2 && now / period % 3 == 0) context = hot;
    by_function[context / SimulatedTimeline::function_size] += period;
    return context;
  };
  SimulatedTimeline simulated;
  const profile::Timeline& timeline = simulated.run(length, period, 2, choose);
  EXPECT_LT(timeline.cells.size(), TimelineBudget::cells_of_process * 3 / 2);
  EXPECT_GE(length / timeline.slice_length, TimelineBudget::least_slices);

  std::map<std::pair<std::uint32_t, std::uint32_t>, Micros> by_thread_and_slice;
  std::map<std::uint32_t, double> kept;
  double in_hot = 0;
  for (const profile::TimelineCell& cell : timeline.cells) {
    by_thread_and_slice[{cell.thread, cell.slice}] += cell.amount;
    kept[cell.context / SimulatedTimeline::function_size] += static_cast<double>(cell.amount);
    if (cell.context == hot) in_hot += static_cast<double>(cell.amount);
    EXPECT_EQ(cell.context >= half, cell.slice * timeline.slice_length >= length / 2);
  }
  for (const auto& [key, time] : by_thread_and_slice) EXPECT_EQ(time, timeline.slice_length);
  EXPECT_NEAR(in_hot, length / 3.0, length / 300.0);
  // Each of these has under 1% of the run.
  for (const auto& [function, time] : by_function) EXPECT_NEAR(kept[function], time, 0.4 * time) << function;
}

}  // namespace
}  // namespace ov::collector
