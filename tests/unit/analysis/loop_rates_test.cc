// Where a loop's rate comes from, on made-up counts of events.
#include "analysis/loops/loop_rates.h"

#include "analysis/loops/code_facts.h"
#include "tests/unit/analysis/lookup.h"

namespace ov::analysis {
namespace {

using profile::EventRole;

// A loop of 4 instructions and 2 FLOPs, which the registers put at 10^8 iterations a second.
HotLoop rated_loop(const std::map<EventRole, std::uint64_t>& counts_per_second, std::uint64_t seconds = 2,
                   Frequency frequency = Frequency::always) {
  ExperimentBuilder job;
  auto& process = job.process();
  auto thread = process.thread().user("main:11#1", seconds * second / 2);
  for (const auto& [role, count] : counts_per_second) {
    const std::string name = "event" + std::to_string(static_cast<int>(role));
    process.record().identity.events.push_back({name, 1, true, role});
    thread.event("main:11#1", name, seconds * count / 2);
  }
  const Model model = analyse(job.write());

  // addpd (%rax), %xmm0; add $16, %rax; cmp %rax, %rdx; jne
  const std::vector<std::uint8_t> code{0x66, 0x0f, 0x58, 0x00, 0x48, 0x83, 0xc0,
                                       0x10, 0x48, 0x39, 0xc2, 0x75, 0xf3};
  profile::HotLoop record{.unrolled = 2};
  const profile::Processor processor{.clock_hz = 2e9};
  StoredLoop stored{.record = &record, .processor = &processor, .iterations_per_s = 1e8};
  for (std::size_t at = 0; at < code.size(); at += stored.operations.back().length) {
    stored.operations.push_back(symbols::x86_64_instructions().decode(std::span(code).subspan(at), at, 0));
    record.instructions.push_back({.frequency = at == 0 ? frequency : Frequency::always});
  }
  HotLoop loop;
  describe_work(stored, loop);
  add_rates(model, stored, loop);
  return loop;
}

TEST(LoopRates, ComeFromTheRegistersWithoutCounters) {
  const HotLoop loop = rated_loop({});
  EXPECT_EQ(loop.rate_source, RateSource::registers);
  EXPECT_EQ(loop.iterations_per_s, 2e8);
  EXPECT_EQ(loop.cycles_per_iteration, 10);
  EXPECT_EQ(loop.gigaflops, 0.2);
}

TEST(LoopRates, CountedInstructionsOrFlopsReplaceTheEstimate) {
  for (const HotLoop& loop : {rated_loop({{EventRole::instructions, 2'000'000'000}}),
                              rated_loop({{EventRole::flops, 1'000'000'000}})}) {
    EXPECT_EQ(loop.rate_source, RateSource::counters);
    EXPECT_EQ(loop.iterations_per_s, 1e9);
    EXPECT_EQ(loop.gigaflops, 1);
    EXPECT_EQ(loop.cycles_per_iteration, 2);
  }
}

TEST(LoopRates, CountedCyclesReplaceTheTimedClock) {
  const HotLoop loop = rated_loop({{EventRole::cycles, 3'000'000'000}});
  EXPECT_EQ(loop.rate_source, RateSource::registers);
  EXPECT_EQ(loop.cycles_per_iteration, 15);
}

TEST(LoopRates, CountersGiveNoIterationsForConditionalCodeOrFewSamples) {
  const std::map<EventRole, std::uint64_t> counts{{EventRole::instructions, 2'000'000'000},
                                                  {EventRole::flops, 100'000'000}};
  const HotLoop conditional = rated_loop(counts, 2, Frequency::usually);
  EXPECT_EQ(conditional.rate_source, RateSource::registers);
  EXPECT_EQ(conditional.gigaflops, 0.1);
  EXPECT_EQ(rated_loop(counts, 1).rate_source, RateSource::registers);
}

}  // namespace
}  // namespace ov::analysis
