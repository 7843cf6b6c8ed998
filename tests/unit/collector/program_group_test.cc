#include "collector/processes/program_group.h"

#include <gtest/gtest.h>

namespace ov::collector {
namespace {

// 800 us on a CPU and 500 in the loader. With an `address`, it has one sample there.
profile::Process short_process(profile::Micros start, std::uint64_t address = 0, profile::Micros weight = 0) {
  profile::Process process{
      .identity = {.pid = 7, .executable = "/bin/tiny", .start_unix = start, .period = 5000},
      .status = {.end = 900, .start_cpu = 500},
      .modules = {{.path = "/bin/tiny"}},
      .contexts = {{}, {0, ContextKind::frame, 0, address}},
      .threads = {{.end = 900, .cpu = 800, .preempted = 100}}};
  if (address != 0) process.threads[0].cells = {{1, Phase::startup, Metric::user, 1, weight}};
  return process;
}

TEST(ProgramGroup, EverySampleOfAShortProcessWeighsTheSame) {
  ProgramGroup group;
  for (int i = 0; i < 96; ++i) group.add(short_process(i * 1000));
  for (int i = 0; i < 3; ++i) group.add(short_process(96'000, 0x100, 50));
  group.add(short_process(99'000, 0x200, 790));
  group.add_exit_cpu(20'000);

  const profile::Process sum = group.as_process();
  EXPECT_EQ(sum.status.merged_processes, 100U);
  EXPECT_EQ(cpu_time_of(sum), 100 * 1300U + 20'000);
  EXPECT_EQ(sum.status.end, 99'900U);
  ASSERT_EQ(sum.threads.at(0).cells.size(), 2U);
  EXPECT_EQ(sum.contexts.at(sum.threads[0].cells[0].context).address, 0x100U);
  EXPECT_EQ(sum.threads[0].cells[0].amount, 60'000U);
  EXPECT_EQ(sum.threads[0].cells[1].amount, 20'000U);
  EXPECT_EQ(sum.modules.size(), 1U);
}

TEST(ProgramGroup, OneMemberStaysAsItWas) {
  ProgramGroup group;
  group.add(short_process(5, 0x100, 50));
  EXPECT_EQ(group.as_process(), short_process(5, 0x100, 50));
}

}  // namespace
}  // namespace ov::collector
