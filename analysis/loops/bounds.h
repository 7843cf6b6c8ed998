// The least cycles that an iteration can take: the largest of what the front end, each port, and the longest
// chain of dependent instructions need. Each is a true lower bound, so no pipeline is simulated.
//
// A what-if bound gives each instruction a weight. An instruction that the change removes weighs 0, and a
// scalar one that would become one lane of four weighs a quarter.
#pragma once

#include "analysis/loops/instruction_costs.h"
#include "analysis/loops/loop_model.h"
#include "symbols/loops/operation.h"

namespace ov::analysis {

// An instruction on the path that has most samples.
struct PathInstruction {
  const symbols::Operation* operation = nullptr;
  const InstructionCost* cost = nullptr;
  std::uint32_t cell = 0;      // As in profile::LoopInstruction.
  bool is_contiguous = true;   // False if its memory operand could not be part of a vector's.
  bool walks_array = false;    // Its address moves.
  unsigned element_bytes = 8;  // Of its data.
};

struct BoundInputs {
  const ProcessorPorts& processor;
  std::span<const InstructionCost> references;  // By Reference.
  unsigned vector_bits = 128;
  bool runs_overlap = false;  // The loop is so short that the core starts its next run before a chain ends.
};

struct DependencyChain {
  double cycles = 0;                 // For each iteration.
  std::vector<std::size_t> members;  // Into the path.
  ChainKind kind = ChainKind::recurrence;
};

// Instructions of weight 0 are left out.
DependencyChain longest_chain(std::span<const PathInstruction> path, std::span<const double> weights);

// Empty if the chain doesn't hold the loop up. `measured` is the cycles of an iteration, and
// `run_instructions` what the loop runs from its start to its end.
std::optional<double> chain_cycles_in_practice(double modelled, std::optional<double> measured,
                                               double run_instructions, bool is_innermost);

LoopBound bound_of(std::span<const PathInstruction> path, const DependencyChain& chain,
                   const BoundInputs& inputs);

}  // namespace ov::analysis
