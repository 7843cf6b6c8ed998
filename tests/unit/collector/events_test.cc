#include "collector/events.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace ov::collector {
namespace {

namespace fs = std::filesystem;
using profile::EventRole;

// A host that libpfm4 does not know, from the files that its kernel would have.
Processor made_up_processor(const std::string& cpuinfo,
                            const std::vector<std::pair<std::string, int>>& cores = {}) {
  const fs::path root = fs::temp_directory_path() / ("ovcollect-events-" + std::to_string(getpid()));
  fs::create_directories(root / "proc");
  std::ofstream(root / "proc/cpuinfo") << cpuinfo;
  for (const auto& [name, type] : cores) {
    const fs::path device = root / "sys/bus/event_source/devices" / name;
    fs::create_directories(device);
    std::ofstream(device / "type") << type << '\n';
    std::ofstream(device / (name.starts_with("uncore") ? "cpumask" : "cpus")) << "0-3\n";
  }
  Processor processor = describe_processor(root, {});
  processor.kernel_version = 601;
  fs::remove_all(root);
  return processor;
}

std::string x86_cpuinfo(const std::string& vendor, int family, int model) {
  return "processor\t: 0\nvendor_id\t: " + vendor + "\ncpu family\t: " + std::to_string(family) +
         "\nmodel\t\t: " + std::to_string(model) + "\nmodel name\t: Made up\n\n";
}

const std::string neoverse_v1 =
    "processor\t: 0\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0xd40\n\n";

std::vector<std::pair<std::uint64_t, double>> flop_codes(const Processor& processor,
                                                         const char* preset = "FLOPS") {
  std::vector<std::pair<std::uint64_t, double>> codes;
  for (const PlannedEvent& planned : plan_events("", preset, processor)) {
    if (planned.obstacle.empty()) codes.emplace_back(planned.encodings.at(0).config, planned.event.weight);
  }
  return codes;
}

TEST(Presets, ProcessorsNewerThanTheLibraryHaveTheirFamilysCodes) {
  using Codes = decltype(flop_codes({}));
  EXPECT_EQ(flop_codes(made_up_processor(x86_cpuinfo("AuthenticAMD", 26, 2))), (Codes{{0x0f03, 1}}));
  EXPECT_EQ(flop_codes(made_up_processor(x86_cpuinfo("GenuineIntel", 6, 173))),
            (Codes{{0x03c7, 1}, {0x04c7, 2}, {0x18c7, 4}, {0x60c7, 8}, {0x80c7, 16}}));
  Processor arm = made_up_processor(neoverse_v1);
  arm.sve_bits = 256;
  EXPECT_EQ(flop_codes(arm), (Codes{{0x80c1, 1}, {0x80c0, 2}}));
  EXPECT_EQ(flop_codes(arm, "neon_sve_flop,FLOPS"), flop_codes(arm));
}

TEST(Presets, OneThatSuitsAnotherProcessorStandsAsAnUnknownEvent) {
  const auto planned =
      plan_events("", "NEON_SVE_FLOP", made_up_processor(x86_cpuinfo("AuthenticAMD", 26, 2)));
  ASSERT_EQ(planned.size(), 1U);
  EXPECT_EQ(planned[0].event.role, EventRole::flops);
  EXPECT_NE(planned[0].obstacle, "");
}

TEST(Presets, AmdFlopsAreUnknownOnAKernelThatMiscountsThem) {
  Processor zen = made_up_processor(x86_cpuinfo("AuthenticAMD", 25, 1));
  zen.kernel_version = 509;
  const auto planned = plan_events("r0f03,r00c0", "FLOPS", zen);
  ASSERT_EQ(planned.size(), 3U);
  EXPECT_NE(planned[0].obstacle.find("5.10"), std::string::npos);
  EXPECT_EQ(planned[1].obstacle, "");
  EXPECT_EQ(planned[2].obstacle, planned[0].obstacle);
  zen.kernel_version = 510;
  EXPECT_EQ(flop_codes(zen).size(), 1U);
}

TEST(Events, AProcessorThatTheLibraryDoesNotKnowIsNotSaidToLackThem) {
  const Processor zen5 = made_up_processor(x86_cpuinfo("AuthenticAMD", 26, 2));
  const std::string obstacle = plan_events("AN_EVENT_OF_ZEN_5", "", zen5).at(0).obstacle;
  EXPECT_NE(obstacle.find("libpfm4 doesn't know its processor, AuthenticAMD-26-2"), std::string::npos);
}

#if defined(__x86_64__)
TEST(Events, BergamoHasThoseOfGenoa) {
  const Processor bergamo = made_up_processor(x86_cpuinfo("AuthenticAMD", 25, 160));
  const auto planned = plan_events("RETIRED_NEAR_RETURNS,page-faults", "", bergamo);
  ASSERT_EQ(planned.at(0).obstacle, "");
  EXPECT_EQ(planned[0].encodings.at(0).config & 0xff, 0xc8U);
  EXPECT_EQ(planned.at(1).encodings.at(0).type, PERF_TYPE_SOFTWARE);
}
#endif

TEST(Hybrid, AGenericEventIsOpenedOnEachKindOfCore) {
  const Processor hybrid = made_up_processor(x86_cpuinfo("GenuineIntel", 6, 151),
                                             {{"cpu_core", 4}, {"cpu_atom", 10}, {"uncore_imc", 12}});
  const auto planned = plan_events("instructions,page-faults,r00c0", "", hybrid);
  EXPECT_EQ(planned[0].encodings, (std::vector<Encoding>{{PERF_TYPE_HARDWARE, 0x4'0000'0001},
                                                         {PERF_TYPE_HARDWARE, 0xa'0000'0001}}));
  EXPECT_EQ(planned[1].encodings.size(), 1U);
  EXPECT_EQ(planned[2].encodings, (std::vector<Encoding>{{4, 0xc0}, {10, 0xc0}}));
  EXPECT_TRUE(made_up_processor(neoverse_v1, {{"armv8_pmuv3_0", 8}}).core_types.empty());
}

TEST(Events, OneThatIsNamedTwiceIsCountedOnceAtTheUsersPeriod) {
  const auto planned = plan_events(" cycles@7000000 ,CYCLES,", "IPC", this_processor());
  ASSERT_EQ(planned.size(), 2U);
  EXPECT_EQ(planned[0].event.period, 7'000'000U);
  EXPECT_EQ(planned[0].event.role, EventRole::cycles);
  EXPECT_EQ(planned[1].event.role, EventRole::instructions);
}

TEST(Events, APeriodThatWouldStarveTheProgramIsRaised) {
  const auto planned = plan_events("cycles@1,page-faults@1", "", this_processor());
  EXPECT_EQ(planned[0].event.period, 100'000U);
  EXPECT_TRUE(planned[0].period_raised);
  EXPECT_EQ(planned[1].event.period, 1U);
}

TEST(Events, ThoseOfKernelModeAreUnknownRatherThanZero) {
  Sources sources;
  add_events({.events = "context-switches,page-faults:k"}, sources);
  EXPECT_FALSE(sources.events.at(0).counted || sources.events.at(1).counted);
  EXPECT_TRUE(sources.counters.empty());
  EXPECT_EQ(sources.warnings.size(), 1U);
}

}  // namespace
}  // namespace ov::collector
