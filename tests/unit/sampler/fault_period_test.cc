#include "sampler/memory/fault_period.h"

#include <gtest/gtest.h>

namespace ov::sampler::memory {
namespace {

// A thread that faults at a steady pace.
struct FaultingThread {
  FaultingThread() { period.start(0); }

  void follow(std::uint32_t wanted) {
    if (wanted == period.period()) return;
    period.set_period(wanted, time);
    ++changes;
  }

  // `node_of` gives the call path of the fault at an address.
  void touch(std::uint64_t bytes, std::uint64_t fault_bytes, Nanos each, bool grows, const auto& node_of) {
    for (const std::uint64_t end = address + bytes; address < end; ++samples) {
      address += period.period() * fault_bytes;
      time += period.period() * each;
      if (grows) peak += period.period() * fault_bytes;
      follow(period.on_fault({time, node_of(address), address, fault_bytes, peak}, time));
    }
  }

  void compute(Nanos duration) {
    for (const Nanos end = time + duration; time < end;)
      follow(period.on_other_sample(time += 5'000'000, false));
  }

  FaultPeriod period{};
  Nanos time = 0;
  std::uint64_t address = 0, peak = 0, samples = 0, changes = 0;
};

constexpr auto one_path = [](std::uint64_t) { return 1U; };

TEST(FaultPeriod, ALongSweepTakesASampleInAboutAThousandFaults) {
  FaultingThread thread;
  thread.touch(1 << 30, 4096, 1000, true, one_path);
  EXPECT_LT(thread.samples, 300);
  EXPECT_GT(thread.samples, 100);
}

TEST(FaultPeriod, HugePagesAreAllSampledAfterAPause) {
  FaultingThread thread;
  thread.touch(64 << 20, 4096, 1000, true, one_path);
  thread.compute(40'000'000);
  thread.samples = 0;
  thread.touch(100 * huge_page_bytes, huge_page_bytes, 60'000, true, one_path);
  EXPECT_EQ(thread.samples, 100);
}

TEST(FaultPeriod, HugePagesThatWereAskedForAreAllSampledRightAfterSmallOnes) {
  FaultingThread thread;
  thread.touch(64 << 20, 4096, 1000, true, one_path);
  thread.follow(thread.period.on_huge_array(20 * huge_page_bytes, thread.time));
  thread.samples = 0;
  thread.touch(20 * huge_page_bytes, huge_page_bytes, 60'000, true, one_path);
  EXPECT_EQ(thread.samples, 20);
}

TEST(FaultPeriod, InterleavedCallPathsAreSampledMoreClosely) {
  FaultingThread thread;
  thread.touch(256 << 20, 4096, 1000, true,
               [](std::uint64_t address) { return address * 0x9e3779b97f4a7c15 >> 62 == 0 ? 1U : 2U; });
  // It wants 1,024, and lets the period be up to three times too long. One call path would get about 150.
  EXPECT_GT(thread.samples, 1024 / 3);
}

TEST(FaultPeriod, ALongRunOpensFewEvents) {
  FaultingThread thread;
  for (int step = 0; step < 3600; ++step) {
    thread.touch(40 << 20, 4096, 1000, false, one_path);
    thread.compute(1'000'000'000);
  }
  EXPECT_LT(thread.changes, 400);
}

}  // namespace
}  // namespace ov::sampler::memory
