#include <gmock/gmock.h>
#include <rapidcheck.h>
#include <sched.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "collector/memory/limits.h"
#include "collector/memory/peak_finder.h"
#include "sampler/memory/fault_period.h"

namespace ov::collector {
namespace {

using sampler::memory::TouchRecord;

constexpr std::uint64_t mebibyte = 1 << 20;

// A process whose page faults are sampled with a fixed period.
class MadeUpMemory : public PageSource {
 public:
  explicit MadeUpMemory(std::uint64_t period) : period_(period) {}

  void touch(std::uint32_t node, std::uint64_t start, std::uint64_t bytes) {
    for (std::uint64_t page = start / page_bytes(); page < (start + bytes) / page_bytes(); ++page) {
      if (resident_.size() <= page) resident_.resize(2 * page + 1);
      if (resident_[page]) continue;
      resident_[page] = true;
      peak_ = std::max(peak_, size_ += page_bytes());
      if (++faults_ % period_ == 0)
        finder.add({node, 0, TouchRecord::Extent::around, page * page_bytes(), period_ * page_bytes(), peak_},
                   faults_);
    }
  }

  void free(std::uint64_t start, std::uint64_t bytes) {
    std::fill_n(resident_.begin() + static_cast<std::ptrdiff_t>(start / page_bytes()), bytes / page_bytes(),
                false);
    size_ -= bytes;
  }

  // The collector comes by twice, and so sees that the size is steady.
  void visit() {
    for (int i = 0; i < 2; ++i)
      finder.update({faults_, size_, 0, peak_}, [this](PageMarks& marks) { return marks.survey(*this); });
  }

  std::map<std::uint32_t, double> mebibytes_at_peak() {
    finder.update();
    const Peak peak = finder.take_peak().value();
    std::map<std::uint32_t, double> held;
    for (const Touched& part : peak.parts) held[part.node] += static_cast<double>(part.bytes) / mebibyte;
    return held;
  }

  bool read(std::uint64_t address, std::span<Page> pages) const override {
    for (std::uint64_t page = address / page_bytes(); Page & entry : pages) {
      entry.bits = page < resident_.size() && resident_[page] ? 1ULL << 63 | 1ULL << 56 : 0;
      ++page;
    }
    return true;
  }

  PeakFinder finder;

 private:
  std::uint64_t period_, faults_ = 0, size_ = 0, peak_ = 0;
  std::vector<bool> resident_;
};

TEST(PeakFinder, FreedMemoryIsNotHeldThoughItsAddressesAreUsedAgain) {
  MadeUpMemory memory(509);
  memory.touch(1, 64 * mebibyte, 200 * mebibyte);
  memory.free(64 * mebibyte, 200 * mebibyte);
  memory.touch(2, 64 * mebibyte, 150 * mebibyte);
  memory.touch(3, 214 * mebibyte, 100 * mebibyte);
  auto held = memory.mebibytes_at_peak();
  EXPECT_LT(held[1], 5);
  EXPECT_NEAR(held[2], 150, 5);
  EXPECT_NEAR(held[3], 100, 5);
}

TEST(PeakFinder, ASurveyFindsWhatWasFreedElsewhere) {
  MadeUpMemory memory(509);
  memory.touch(1, 64 * mebibyte, 100 * mebibyte);
  memory.free(64 * mebibyte, 100 * mebibyte);
  memory.touch(2, 400 * mebibyte, 150 * mebibyte);
  memory.visit();
  auto held = memory.mebibytes_at_peak();
  EXPECT_EQ(held[1], 0);
  EXPECT_NEAR(held[2], 150, 5);
}

// As malloc does it: each step's buffer lies right below the blocks so far, and its top is the next block.
TEST(PeakFinder, ALeakSmallerThanThePeriodIsNotGivenToTheBufferThatWasThere) {
  MadeUpMemory memory(1021);
  constexpr std::uint64_t buffer = 40 * mebibyte + 4096;
  std::uint64_t top = 400 * mebibyte;
  for (int step = 0; step < 200; ++step) {
    memory.touch(1, top - buffer, buffer);
    memory.free(top - buffer, buffer);
    memory.touch(2, top -= mebibyte, mebibyte);
  }
  auto held = memory.mebibytes_at_peak();
  EXPECT_NEAR(held[2], 200, 20);
  EXPECT_NEAR(held[1], 40, 20);
}

// What is given to a leak of 200 MiB in such a loop, where the sampler chooses the period.
double leak_beside_buffer(std::uint64_t block, std::uint64_t buffer) {
  constexpr std::uint64_t page = 4096, nanos_per_fault = 1000;
  sampler::memory::FaultPeriod period{};
  period.start(0);
  PeakFinder finder;
  std::uint64_t faults = 0, next_sample = 1, leaked = 0, peak = 0, top = 2000 * mebibyte;
  const auto touch = [&](std::uint32_t node, std::uint64_t bytes) {
    for (; next_sample <= faults + bytes / page; next_sample += period.period()) {
      const std::uint64_t touched = (next_sample - faults) * page, address = top - bytes + touched - page;
      const std::uint64_t time = next_sample * nanos_per_fault;
      peak = std::max(peak, leaked + touched);
      finder.add({node, 0, TouchRecord::Extent::around, address, period.period() * page, peak}, time / 1000);
      const std::uint32_t wanted = period.on_fault({time, node, address, page, peak}, time);
      if (wanted != period.period()) period.set_period(wanted, time);
    }
    faults += bytes / page;
    peak = std::max(peak, leaked + bytes);
  };
  for (; leaked < 200 * mebibyte; leaked += block, top -= block) touch(1, buffer), touch(2, block);
  finder.update();
  double held = 0;
  const Peak found = finder.take_peak().value();
  for (const Touched& part : found.parts) held += part.node == 2 ? static_cast<double>(part.bytes) : 0;
  return held / mebibyte;
}

// Among these sizes are steps whose faults are a multiple of a usual period.
TEST(PeakFinder, ALeakIsWithinAFifthWhateverTheFaultsInAStep) {
  for (const std::uint64_t block_pages : {64, 256, 1024}) {
    for (const std::uint64_t step_pages :
         {1021 * 2, 1021 * 10, 1021 * 10 + 1, 2039 * 5, 2039 * 20 - 2, 1793, 10'497, 77'777}) {
      EXPECT_NEAR(leak_beside_buffer(block_pages * 4096, (step_pages - block_pages) * 4096), 200, 40)
          << block_pages << " of " << step_pages;
    }
  }
}

TEST(PeakFinder, ArraysOfATenthAreWithinAFifthInAnyOrder) {
  EXPECT_TRUE(rc::check([] {
    const auto sizes =
        *rc::gen::container<std::vector<std::uint64_t>>(4, rc::gen::inRange<std::uint64_t>(4, 9));
    const bool grows_down = *rc::gen::arbitrary<bool>();
    MadeUpMemory memory(*rc::gen::element<std::uint64_t>(1, 13, 127));
    std::uint64_t edge = 40 * mebibyte;
    for (std::uint32_t node = 0; node < sizes.size(); ++node) {
      const std::uint64_t bytes = sizes[node] * mebibyte;
      memory.touch(node, grows_down ? edge - bytes : edge, bytes);
      edge = grows_down ? edge - bytes : edge + bytes;
    }
    if (*rc::gen::arbitrary<bool>()) memory.visit();
    auto held = memory.mebibytes_at_peak();
    for (std::uint32_t node = 0; node < sizes.size(); ++node)
      RC_ASSERT(std::abs(held[node] / static_cast<double>(sizes[node]) - 1) < 0.2);
  }));
}

TEST(PeakFinder, AnyRecordsHoldNoMoreThanThePeak) {
  EXPECT_TRUE(rc::check([](const std::vector<std::array<std::uint64_t, 4>>& records) {
    PeakFinder finder;
    for (const auto& [kind, address, bytes, peak] : records) {
      finder.add({static_cast<std::uint32_t>(kind % 5), 0, static_cast<TouchRecord::Extent>(kind % 4),
                  address >> kind % 40, bytes >> kind % 61, peak >> 18},
                 kind % 1000);
    }
    finder.update();
    const Peak peak = finder.take_peak().value_or(Peak{});
    std::uint64_t held = 0;
    for (const Touched& part : peak.parts) held += part.bytes;
    RC_ASSERT(held <= peak.bytes);
  }));
}

TEST(PageMarks, TheirNumberIsBounded) {
  PageMarks marks;
  for (std::uint64_t i = 0; i < 3 * PageMarks::most_marks; ++i) marks.add_sample(i << 30, {1, 0, 0, 4096});
  EXPECT_LE(marks.size(), PageMarks::most_marks);
}

class MadeUpSystem : public testing::Test {
 protected:
  ~MadeUpSystem() override { std::filesystem::remove_all(root); }

  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::ofstream(root + path) << text;
  }

  const std::string root = testing::TempDir() + "memory-" + std::to_string(::getpid());
};

TEST_F(MadeUpSystem, TheLeastLimitAboveAVersion2GroupApplies) {
  write("/proc/meminfo", "MemTotal:  1000 kB\n");
  write("/proc/self/mountinfo", "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
  write("/sys/fs/cgroup/job/memory.max", "500000\n");
  write("/sys/fs/cgroup/job/step/memory.max", "700000\n");
  write("/sys/fs/cgroup/job/step/task/memory.max", "max\n");
  write("/sys/fs/cgroup/job/step/task/memory.events", "oom 3\noom_kill 3\noom_group_kill 0\n");
  MemoryLimits limits(root);
  MemoryGroup& group = limits.group_of("0::/job/step/task\n");
  EXPECT_EQ(group.limit_bytes, 500000);
  EXPECT_EQ(group.limited_by, root + "/sys/fs/cgroup/job");
  EXPECT_FALSE(group.take_kill());
  write("/sys/fs/cgroup/job/step/task/memory.events", "oom 4\noom_kill 4\n");
  EXPECT_TRUE(group.take_kill());
  EXPECT_FALSE(group.take_kill());
  EXPECT_EQ(limits.group_of("0::/other\n").limit_bytes, 1024000);
  EXPECT_EQ(limits.group_of("0::odd\n").limited_by, "");
}

TEST_F(MadeUpSystem, AContainerSeesOnlyItsOwnVersion1Group) {
  write("/proc/meminfo", "MemTotal:  1000 kB\n");
  write("/proc/self/mountinfo",
        "30 1 0:26 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
        "31 1 0:27 /docker/1 /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n");
  write("/sys/fs/cgroup/memory/memory.limit_in_bytes", "600000\n");
  write("/proc/vmstat", "pgfault 9\noom_kill 0\n");
  MemoryLimits limits(root);
  MemoryGroup& group = limits.group_of("5:cpu:/\n4:memory:/docker/1\n0::/\n");
  EXPECT_EQ(group.limit_bytes, 600000);
  write("/proc/vmstat", "pgfault 9\noom_kill 1\n");
  limits.forget_old_kills();
  limits.forget_old_kills();
  EXPECT_FALSE(group.take_kill());
}

// The nodes are made up, but the kernel is asked. Each node has the same first CPU, wherever the page is.
TEST_F(MadeUpSystem, APageIsNearTheFirstCpuOfItsNode) {
  for (int node = 0; node < 64; ++node) write("/node" + std::to_string(node) + "/cpulist", "12-15,28\n");
  const NumaNodes nodes(root);
  EXPECT_TRUE(nodes.are_several());
  const int on_stack = 1;
  // A container may refuse the call.
  EXPECT_THAT(nodes.cpus_near(::getpid(), {reinterpret_cast<std::uint64_t>(&on_stack), 4096}),
              testing::AnyOf(testing::ElementsAre(12, profile::none), testing::IsEmpty()));
}

}  // namespace
}  // namespace ov::collector
