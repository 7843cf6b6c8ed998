// Bounds and limits of loops, on a made-up processor, so that they need no analyser.
#include <gtest/gtest.h>

#include <deque>

#include "analysis/loops/bounds.h"
#include "analysis/loops/code_facts.h"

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

// Of x86-64 instructions, followed by `add $8, %rax; cmp %rax, %rdx; jne`.
LoopBound bound_for(std::vector<std::uint8_t> code, bool runs_overlap = false) {
  code.insert(code.end(), {0x48, 0x83, 0xc0, 0x08, 0x48, 0x39, 0xc2, 0x75, 0xf0});
  std::deque<symbols::Operation> operations;
  std::deque<InstructionCost> costs;
  std::vector<PathInstruction> path;
  for (std::size_t at = 0; at < code.size(); at += operations.back().length) {
    operations.push_back(symbols::x86_64_instructions().decode(std::span(code).subspan(at), at, 0));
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

HotLoop streaming_loop(std::optional<double> cycles, std::uint32_t cache_level, double memory_cycles) {
  return {.time = 100,
          .trip_count = 1000,
          .accesses = {{.element_bytes = 8, .stride_bytes = 8, .cache_level = cache_level}},
          .cache_level = cache_level,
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
}

}  // namespace
}  // namespace ov::analysis
