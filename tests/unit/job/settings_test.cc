#include "job/settings.h"

#include <gmock/gmock.h>

#include <random>
#include <set>

#include "tests/unit/job/environment_fixture.h"

namespace ov::job {
namespace {

using SettingsTest = EmptyEnvironment;

TEST_F(SettingsTest, VariablesAreThoseOfLibc) {
  add({"A=1", "AB=2", "A=three"});
  EXPECT_STREQ(getenv("A"), "three");
  EXPECT_STREQ(variable("AB"), "2");
  EXPECT_STREQ(variable("ABC"), "");
}

TEST_F(SettingsTest, ReadsEveryVariable) {
  add({"OVCOLLECT_XP=my run", "OVCOLLECT_RATE=97.5", "OVCOLLECT_ENGINE=perf-async", "OVCOLLECT_EVENT=a@1,b",
       "OVCOLLECT_PROFILE=cache", "OVCOLLECT_WITH_FLOPS=on", "OVCOLLECT_DELAY=.25",
       "OVCOLLECT_SAMPLE_RANKS=0, 4-7", "OVCOLLECT_REPLACE=TRUE", "OVCOLLECT_TIMINGS=1",
       "OVCOLLECT_QUIET=no"});
  const Settings settings = read_settings();
  EXPECT_STREQ(settings.error, "");
  EXPECT_STREQ(settings.folder, "my run");
  EXPECT_EQ(settings.rate_hz, 97.5);
  EXPECT_EQ(settings.engine, Engine::perf);
  EXPECT_STREQ(settings.events, "a@1,b");
  EXPECT_STREQ(settings.presets, "FLOPS,cache");
  EXPECT_EQ(settings.delay_s, 0.25);
  EXPECT_STREQ(settings.sample_ranks, "0, 4-7");
  EXPECT_TRUE(settings.replace && settings.timings && !settings.quiet);
}

TEST_F(SettingsTest, ABadValueIsNamedAndKeepsItsDefault) {
  for (const std::string entry :
       {"RATE=0", "RATE=-5", "RATE=1e9", "RATE=100001", "RATE=1.2.3", "RATE=.", "DELAY=1,5", "ENGINE=\x1b[2J",
        "SAMPLE_RANKS=1,", "SAMPLE_RANKS=,1", "SAMPLE_RANKS=3-", "SAMPLE_RANKS=2-1", "SAMPLE_RANKS=1-2-3",
        "SAMPLE_RANKS=4294967296", "REPLACE=maybe"}) {
    only({"OVCOLLECT_" + entry});
    const Settings settings = read_settings();
    EXPECT_THAT(settings.error, testing::HasSubstr(entry.substr(0, entry.find('=')))) << entry;
    EXPECT_THAT(settings.error, testing::Not(testing::HasSubstr("\x1b")));
    EXPECT_TRUE(settings.rate_hz == Settings().rate_hz && settings.delay_s == 0 && !settings.replace)
        << entry;
    EXPECT_STREQ(settings.sample_ranks, "");
  }
}

TEST(RankList, HoldsExactlyItsRanges) {
  EXPECT_TRUE(list_holds("", 12));
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::set<std::uint32_t> members;
    std::string list;
    for (int part = 0; part <= round % 4; ++part) {
      const std::uint32_t first = random() % 40;
      const std::uint32_t last = first + random() % 3;
      list +=
          (part > 0 ? "," : "") + std::to_string(first) + (last > first ? "-" + std::to_string(last) : "");
      for (std::uint32_t rank = first; rank <= last; ++rank) members.insert(rank);
    }
    for (std::uint32_t rank = 0; rank < 45; ++rank) {
      ASSERT_EQ(list_holds(list.c_str(), rank), members.contains(rank)) << list << " " << rank;
    }
  }
}

}  // namespace
}  // namespace ov::job
