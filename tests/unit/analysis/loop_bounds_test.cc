// Bounds and limits of loops, on a made-up processor, so that they need no analyser.
#include <gtest/gtest.h>

#include <deque>

#include "analysis/loops/bounds.h"
#include "analysis/loops/code_facts.h"
#include "analysis/loops/processor_models.h"
#include "analysis/loops/thresholds.h"

namespace ov::analysis {
namespace {

using symbols::Work;

// Four micro-operations a cycle; two units for each of loads, floating point and integers; one divider.
const ProcessorPorts small_core{4, {{"load", 2}, {"float", 2}, {"integer", 2}, {"divider", 1}}};

InstructionCost cost_on_small_core(const symbols::Operation& operation) {
  InstructionCost cost{.is_known = true, .micro_operations = 1, .latency = 1};
  if (operation.work <= Work::branch) cost.uses.push_back({2, 1});
  if (operation.work >= Work::convert) cost.uses.push_back({1, 1}), cost.latency = 4;
  if (operation.work == Work::divide) cost.uses.push_back({3, 5}), cost.latency = 13;
  if (operation.memory && operation.memory->reads) cost.uses.push_back({0, 1});
  cost.full_latency = cost.latency + (operation.memory ? 4 : 0);
  return cost;
}

LoopBound bound_of_code(const symbols::InstructionSet& instructions, std::span<const std::uint8_t> code,
                        bool runs_overlap) {
  std::deque<symbols::Operation> operations;
  std::deque<InstructionCost> costs;
  std::vector<PathInstruction> path;
  for (std::size_t at = 0; at < code.size(); at += operations.back().length) {
    operations.push_back(instructions.decode(code.subspan(at), at, 32));
    path.push_back({.operation = &operations.back(),
                    .cost = &costs.emplace_back(cost_on_small_core(operations.back())),
                    .walks_array = operations.back().memory.has_value()});
  }
  const InstructionCost fused{true, 1, 4, 4, {{1, 1}}}, load{true, 1, 5, 5, {{0, 1}}},
      wide_division{true, 1, 13, 13, {{3, 10}}};
  const std::vector references{fused, load, wide_division, wide_division, wide_division, wide_division};
  return bound_of(path, longest_chain(path, std::vector<double>(path.size(), 1)),
                  {small_core, references, 256, runs_overlap});
}

// Of x86-64 instructions, followed by `add $8, %rax; cmp %rax, %rdx; jne`.
LoopBound bound_for(std::vector<std::uint8_t> code, bool runs_overlap = false) {
  code.insert(code.end(), {0x48, 0x83, 0xc0, 0x08, 0x48, 0x39, 0xc2, 0x75, 0xf0});
  return bound_of_code(symbols::x86_64_instructions(), code, runs_overlap);
}

// Of AArch64 instructions, followed by `add x3, x3, #8; cmp x3, x2; b.ne`. SVE vectors have 256 bits.
LoopBound arm_bound_for(std::vector<std::uint32_t> code) {
  code.insert(code.end(), {0x91002063, 0xeb02007f, 0x54ffff81});
  return bound_of_code(symbols::aarch64_instructions(),
                       {reinterpret_cast<const std::uint8_t*>(code.data()), 4 * code.size()}, false);
}

double what_if(const LoopBound& bound, WhatIf change) {
  return bound.what_if_cycles[static_cast<std::size_t>(change)];
}

TEST(LoopBounds, ASumWaitsForItsAdditionsUnlessItIsSplit) {
  const std::vector<std::uint8_t> sum{0xf2, 0x0f, 0x58, 0x00};  // addsd (%rax), %xmm0
  const LoopBound bound = bound_for(sum);
  EXPECT_EQ(bound.cycles, 4);
  EXPECT_EQ(bound.port_cycles, 1.5);
  EXPECT_EQ(bound.cause, LoopLimit::dependency_chain);
  EXPECT_EQ(bound.chain_kind, ChainKind::reduction);
  EXPECT_EQ(what_if(bound, WhatIf::no_scalar_integer), 4);
  EXPECT_EQ(what_if(bound, WhatIf::fully_vectorised), 1);
  EXPECT_EQ(bound.cycles_with_split_chain, 2);
  EXPECT_EQ(bound_for(sum, true).cycles, 1.5);
}

TEST(LoopBounds, AreFoundForScalarNeonAndSveCode) {
  // ldr d1, [x0, x3]; fmadd d0, d1, d1, d0. The same with q1 and fmla, and with ld1d and SVE's fmla.
  for (const auto& [load, fused, at_full_width] : {std::tuple(0xfc636801U, 0x1f410020U, 1),
                                                   {0x3ce36801U, 0x4e61cc20U, 2},
                                                   {0xa5e34001U, 0x65e10020U, 4}}) {
    const LoopBound bound = arm_bound_for({load, fused});
    EXPECT_EQ(bound.cycles, 4) << at_full_width;
    EXPECT_EQ(bound.chain_kind, ChainKind::reduction) << at_full_width;
    EXPECT_EQ(what_if(bound, WhatIf::fully_vectorised), at_full_width);
  }
  // The load, and fdiv v1.2d, v1.2d, v2.2d.
  const LoopBound division = arm_bound_for({0x3ce36801, 0x6e62fc21});
  EXPECT_EQ(division.cause, LoopLimit::division);
  EXPECT_EQ(division.cycles_with_reciprocals, 1.5);
  EXPECT_EQ(arm_bound_for({0xf9400021}).chain_kind, ChainKind::pointer_chase);  // ldr x1, [x1]
}

TEST(LoopBounds, ARecurrenceGainsNothingFromVectors) {
  const LoopBound bound =
      bound_for({0xf2, 0x0f, 0x59, 0xc1, 0xf2, 0x0f, 0x58, 0x00});  // mulsd %xmm1, %xmm0; addsd (%rax), %xmm0
  EXPECT_EQ(bound.cycles, 8);
  EXPECT_EQ(bound.chain_kind, ChainKind::recurrence);
  EXPECT_EQ(what_if(bound, WhatIf::fully_vectorised), 8);
}

TEST(LoopBounds, AFusedChainIsAReductionOnlyThroughItsAddend) {
  EXPECT_EQ(bound_for({0xc4, 0xe2, 0xf1, 0xb9, 0x00}).chain_kind,
            ChainKind::reduction);  // vfmadd231sd (%rax), %xmm1, %xmm0
  EXPECT_EQ(bound_for({0xc4, 0xe2, 0xf1, 0xa9, 0x00}).chain_kind,
            ChainKind::recurrence);  // vfmadd213sd (%rax), %xmm1, %xmm0
}

TEST(LoopBounds, ARunningSumThatIsStoredIsNoReduction) {
  EXPECT_EQ(bound_for({0xf2, 0x0f, 0x58, 0x00, 0xf2, 0x0f, 0x11, 0x00}).chain_kind, ChainKind::recurrence);
}

TEST(LoopBounds, AListIsWalkedAtTheLatencyOfALoad) {
  const LoopBound bound = bound_for({0x48, 0x8b, 0x09});  // mov (%rcx), %rcx
  EXPECT_EQ(bound.cycles, 5);
  EXPECT_EQ(bound.chain_kind, ChainKind::pointer_chase);
}

TEST(LoopBounds, OnlyAnUnchangingDivisorCanBeInverted) {
  const LoopBound by_constant =
      bound_for({0xf2, 0x0f, 0x10, 0x00, 0xf2, 0x0f, 0x5e, 0xc1});  // movsd (%rax), %xmm0; divsd %xmm1, %xmm0
  EXPECT_EQ(by_constant.cycles, 5);
  EXPECT_EQ(by_constant.cause, LoopLimit::division);
  EXPECT_EQ(by_constant.port, "divider");
  EXPECT_EQ(by_constant.cycles_with_reciprocals, 1.5);
  EXPECT_EQ(what_if(by_constant, WhatIf::fully_vectorised), 2.5);
  EXPECT_EQ(bound_for({0xf2, 0x0f, 0x10, 0x00, 0xf2, 0x0f, 0x5e, 0x40, 0x08}).cycles_with_reciprocals, 5);
}

TEST(LoopBounds, AChainThatALongLoopOutrunsIsShorterThanItsModel) {
  EXPECT_EQ(chain_cycles_in_practice(3, std::nullopt, 6000, true), 3);
  EXPECT_EQ(chain_cycles_in_practice(3, 2.9, 6000, true), 3);
  EXPECT_EQ(chain_cycles_in_practice(3, 2, 6000, true), 2);
  EXPECT_EQ(chain_cycles_in_practice(3, 1, 6000, true), std::nullopt);
  EXPECT_EQ(chain_cycles_in_practice(3, 2, 500, true), std::nullopt);
  EXPECT_EQ(chain_cycles_in_practice(3, 2, 6000, false), std::nullopt);
}

TEST(ProcessorModels, Zen5HasItsOwnAdditionsAndWidth) {
  // addsd %xmm0, %xmm1; vfmadd231pd %zmm2, %zmm1, %zmm0
  const std::vector<InstructionBytes> code{{0, "\xf2\x0f\x58\xc8"}, {0, "\x62\xf2\xf5\x48\xb8\xc2"}};
  const auto corrected = [&](std::uint32_t family, std::uint32_t model) {
    InstructionCosts costs{{6, {{"Zn4FPFMul01", 2}}}, {{true, 1, 3, 3}, {true, 1, 4, 4, {{0, 2}}}}};
    correct_costs({"AuthenticAMD", family, model}, code, costs);
    return std::pair(costs.costs[0].latency, costs.throughput(costs.costs[1]));
  };
  EXPECT_EQ(corrected(0x19, 0x11), std::pair(3.0, 1.0));
  EXPECT_EQ(corrected(0x1a, 0x02), std::pair(2.0, 2.0));
  EXPECT_EQ(corrected(0x1a, 0x24), std::pair(2.0, 1.0));
  EXPECT_EQ(llvm_processor_name({"GenuineIntel", 6, 0xaf}), "");
}

HotLoop streaming_loop(std::optional<double> cycles, std::uint32_t cache_level, double memory_cycles) {
  return {.time = 100,
          .trip_count = 1000,
          .accesses = {{.element_bytes = 8, .stride_bytes = 8, .cache_level = cache_level}},
          .cache_level = cache_level,
          .swept_level = cache_level,
          .bound = LoopBound{.cycles = 2, .port_cycles = 2, .cause = LoopLimit::arithmetic},
          .own_cycles = cycles,
          .memory_cycles = memory_cycles};
}

TEST(LoopLimits, MemoryIsBlamedOnlyWhenItsBytesExplainTheTime) {
  EXPECT_EQ(limit_of(streaming_loop(2.2, 1, 0.2)), LoopLimit::arithmetic);
  EXPECT_EQ(limit_of(streaming_loop(2.2, 0, 0.5)), LoopLimit::arithmetic);
  EXPECT_EQ(limit_of(streaming_loop(6, 0, 3)), LoopLimit::memory);
  EXPECT_EQ(limit_of(streaming_loop(std::nullopt, 0, 3)), LoopLimit::memory);
  EXPECT_EQ(limit_of(streaming_loop(20, 1, 0.2)), std::nullopt);
}

TEST(LoopLimits, ALoopThatWorksBlockByBlockIsNotSaidToWaitForMemory) {
  HotLoop unrated = streaming_loop(std::nullopt, 0, 3);
  unrated.swept_level = unrated.accesses[0].swept_level = 1;
  EXPECT_EQ(limit_of(unrated), std::nullopt);
  unrated.accesses[0].wastes_cache_lines = true;
  EXPECT_EQ(limit_of(unrated), std::nullopt);
  unrated.accesses[0].swept_level = 0;
  EXPECT_EQ(limit_of(unrated), LoopLimit::strided_access);
  unrated.trip_count = 16;
  EXPECT_EQ(limit_of(unrated), std::nullopt);

  // With a rate, it moves more bytes than memory can deliver.
  const double most = 3 * threshold::most_bytes_per_cycle / threshold::streamed_bytes_per_cycle[0];
  EXPECT_EQ(limit_of(streaming_loop(3, 0, 0.99 * most)), LoopLimit::memory);
  EXPECT_EQ(limit_of(streaming_loop(3, 0, 1.01 * most)), LoopLimit::arithmetic);
}

TEST(LoopLimits, AnIndirectAccessIsBlamedOnlyIfTheLoopIsSeenToBeSlow) {
  for (const std::optional<double> cycles : {std::optional(20.0), std::optional<double>()}) {
    HotLoop loop = streaming_loop(cycles, 3, 0.2);
    loop.accesses[0].pattern = AccessPattern::indirect;
    EXPECT_EQ(limit_of(loop), cycles ? std::optional(LoopLimit::indirect_access) : std::nullopt);
  }
}

TEST(LoopLimits, AStrideMattersOnlyBeyondTheFirstCache) {
  for (const std::uint32_t level : {1, 3}) {
    HotLoop loop = streaming_loop(5, level, 0.5);
    loop.accesses[0].wastes_cache_lines = true;
    EXPECT_EQ(limit_of(loop), level == 1 ? LoopLimit::arithmetic : LoopLimit::strided_access);
  }
}

TEST(LoopLimits, AGainStopsAtWhatMemoryDelivers) {
  EXPECT_DOUBLE_EQ(streaming_loop(2, 1, 0.1).gain_at(0.5), 0.75);
  EXPECT_DOUBLE_EQ(streaming_loop(2, 3, 1.5).gain_at(0.5), 0.25);
  // Far above its bound, it gains nothing from a change that leaves the bound as it is.
  EXPECT_NEAR(streaming_loop(6, 1, 0.1).gain_at(2), 0, 1e-9);
}

}  // namespace
}  // namespace ov::analysis
