// Naming addresses while the job runs.
#include "collector/names/early_names.h"

#include <gmock/gmock.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "collector/names/naming_schedule.h"

namespace ov::collector {

[[gnu::noinline]] int named_first() {
  return 1;
}

[[gnu::noinline]] int named_second() {
  return 2;
}

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::chrono::minutes long_enough(1);

symbols::Request request_own(std::initializer_list<int (*)()> functions) {
  struct stat status {};
  ::stat("/proc/self/exe", &status);
  symbols::Request request{{"/proc/self/exe", "", static_cast<std::uint64_t>(status.st_size),
                            status.st_mtim.tv_sec * 1'000'000'000ULL + status.st_mtim.tv_nsec}};
  for (const auto function : functions)
    request.addresses.push_back(reinterpret_cast<std::uint64_t>(function) - _r_debug.r_map->l_addr);
  std::ranges::sort(request.addresses);
  return request;
}

TEST(EarlyNames, NamesEachAddressInOneBatch) {
  EarlyNames early;
  const symbols::Request both = request_own({named_first, named_second});
  for (const symbols::Request& request : {request_own({named_second}), both, both}) {
    ASSERT_FALSE(early.is_busy() || early.has_failed());
    early.start({request});
    early.finish(long_enough);
  }
  std::vector<std::string> names;
  for (const profile::ModuleNames& batch : early.names()) {
    ASSERT_EQ(batch.functions.size(), 1U);
    names.push_back(batch.functions[0].name);
  }
  EXPECT_THAT(names, ElementsAre(HasSubstr("named_second"), HasSubstr("named_first")));
  EXPECT_EQ(early.named_in(both.module), both.addresses);
}

TEST(EarlyNames, LeavesAChangedBinaryToTheEnd) {
  EarlyNames early;
  symbols::Request request = request_own({named_first});
  ++request.module.size;
  early.start({request});
  early.finish(long_enough);
  EXPECT_TRUE(early.has_failed());
  EXPECT_TRUE(early.names().empty());
  EXPECT_TRUE(early.named_in(request.module).empty());
}

TEST(ChildWork, IsKilledIfNobodyWaitsForIt) {
  {
    const ChildWork child([] { return std::to_string(::pause()); }, 60);
    ASSERT_TRUE(child.has_started());
    EXPECT_FALSE(child.ends_within(std::chrono::milliseconds(1)));
  }
  EXPECT_EQ(::waitpid(-1, nullptr, WNOHANG), -1);
}

struct Turns {
  int all = 0;
  int with_spare_cpu = 0;
};

Turns turns_in_an_hour(double busy_cpus, std::size_t cpus) {
  NamingSchedule schedule;
  Turns turns;
  for (Nanos time = millisecond; time < 3'600'000 * millisecond; time = schedule.next_turn(), ++turns.all)
    turns.with_spare_cpu +=
        schedule.take_turn(time, static_cast<Nanos>(busy_cpus * static_cast<double>(time)), cpus);
  return turns;
}

TEST(NamingSchedule, TakesNoCpuFromAJobThatFillsItsOwn) {
  EXPECT_EQ(turns_in_an_hour(1, 1).with_spare_cpu, 0);
  EXPECT_EQ(turns_in_an_hour(63.5, 64).with_spare_cpu, 0);
  const Turns turns = turns_in_an_hour(63, 64);
  EXPECT_EQ(turns.with_spare_cpu, turns.all - 1);
  EXPECT_LT(turns.all, 300);
}

}  // namespace
}  // namespace ov::collector
