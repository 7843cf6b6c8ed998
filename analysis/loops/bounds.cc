#include "analysis/loops/bounds.h"

#include <algorithm>
#include <functional>

#include "analysis/loops/processor_models.h"
#include "analysis/loops/thresholds.h"

namespace ov::analysis {
namespace {

using symbols::Operation;
using symbols::Work;

constexpr unsigned baseline_vector_bits = 128;
// Nothing in the processor's list of ports.
constexpr std::size_t front_end = SIZE_MAX;

struct WeightedCost {
  double weight = 1;
  const InstructionCost* cost = nullptr;
};

using Variant = std::function<WeightedCost(const PathInstruction&)>;

struct PortLoad {
  double cycles = 0;
  std::size_t port = front_end;
};

bool is_slow_arithmetic(const Operation& operation) {
  return operation.work == Work::divide || operation.work == Work::square_root;
}

class BoundFinder {
 public:
  BoundFinder(std::span<const PathInstruction> path, const DependencyChain& chain, const BoundInputs& inputs)
      : path_(path), chain_(chain), inputs_(inputs) {}

  PortLoad busiest_port(const Variant& variant) const {
    std::vector<double> cycles(inputs_.processor.ports.size());
    double micro_operations = 0;
    for (const PathInstruction& each : path_) {
      const auto [weight, cost] = variant(each);
      // A conditional branch is fused with its comparison, and renaming takes care of a copy.
      if (each.operation->condition == symbols::Condition::other)
        micro_operations += weight * cost->micro_operations;
      if (each.operation->copies) continue;
      for (const InstructionCost::Use& use : cost->uses) cycles[use.port] += weight * use.cycles;
    }
    PortLoad result{micro_operations / inputs_.processor.width};
    for (std::size_t port = 0; port < cycles.size(); ++port) {
      const double load = cycles[port] / inputs_.processor.ports[port].units;
      if (load > 0 && load >= result.cycles) result = {load, port};
    }
    return result;
  }

  // `lanes` partial results take the place of a reduction's one.
  double cycles(const Variant& variant, double lanes = 1) const {
    if (inputs_.runs_overlap || chain_.members.empty()) return busiest_port(variant).cycles;
    std::vector<double> weights;
    for (const PathInstruction& each : path_) weights.push_back(variant(each).weight);
    const bool is_intact = std::ranges::all_of(chain_.members, [&](std::size_t i) { return weights[i] > 0; });
    const DependencyChain chain = is_intact ? chain_ : longest_chain(path_, weights);
    const bool can_split = chain.kind == ChainKind::reduction || chain.kind == ChainKind::through_memory ||
                           (!chain.members.empty() &&
                            path_[chain.members[0]].operation->work == Work::integer && chain.cycles <= 1);
    return std::max(busiest_port(variant).cycles, chain.cycles / (can_split ? lanes : 1));
  }

  // The kind of work that takes most of the port's time.
  LoopLimit cause_of(const PortLoad& load) const {
    if (load.port == front_end) return LoopLimit::instructions;
    const auto uses_port = [&](const InstructionCost& cost) {
      return std::ranges::find(cost.uses, load.port, &InstructionCost::Use::port);
    };
    const InstructionCost& plain_load = reference(Reference::load);
    std::array<double, loop_limit_names.size()> shares{};
    for (const PathInstruction& each : path_) {
      const Operation& operation = *each.operation;
      const auto use = uses_port(*each.cost);
      if (use == each.cost->uses.end()) continue;
      const bool is_for_memory = operation.memory && (operation.work == Work::move ||
                                                      uses_port(plain_load) != plain_load.uses.end());
      const bool divides = is_slow_arithmetic(operation) || operation.divides_integers;
      const LoopLimit kind = operation.memory && operation.memory->gathers  ? LoopLimit::indirect_access
                             : operation.memory && operation.memory->writes ? LoopLimit::stores
                             : is_for_memory                                ? LoopLimit::loads
                             : divides                                      ? LoopLimit::division
                             : operation.work >= Work::vector_integer       ? LoopLimit::arithmetic
                                                                            : LoopLimit::instructions;
      shares[static_cast<std::size_t>(kind)] += use->cycles;
    }
    return static_cast<LoopLimit>(std::ranges::max_element(shares) - shares.begin());
  }

  // How many times wider the loop's arithmetic could be.
  double widening(unsigned vector_bits) const {
    double bits = 0, count = 0;
    for (const PathInstruction& each : path_) {
      if (each.operation->is_arithmetic()) bits += bits_of(each), ++count;
    }
    return count == 0 ? 1 : std::max(1.0, vector_bits * count / bits);
  }

  WeightedCost vectorised(const PathInstruction& each, unsigned vector_bits) const {
    const double weight = std::min(1.0, bits_of(each) / vector_bits);
    if (weight == 1 || vector_bits != inputs_.vector_bits || !is_slow_arithmetic(*each.operation))
      return {weight, each.cost};
    // A divider is seldom as wide as the registers.
    const bool is_double = each.element_bytes == 8;
    const InstructionCost& wide =
        reference(each.operation->work == Work::divide
                      ? (is_double ? Reference::divide_double : Reference::divide_single)
                      : (is_double ? Reference::root_double : Reference::root_single));
    return {weight, wide.is_known ? &wide : each.cost};
  }

  Variant fully_vectorised(unsigned vector_bits) const {
    return [=, this, wider = widening(vector_bits)](const PathInstruction& each) -> WeightedCost {
      if (!each.is_contiguous || each.operation->work == Work::call) return {1, each.cost};
      return each.operation->work >= Work::convert ? vectorised(each, vector_bits)
                                                   : WeightedCost{1 / wider, each.cost};
    };
  }

  const InstructionCost& reference(Reference which) const {
    return inputs_.references[static_cast<std::size_t>(which)];
  }

 private:
  static double bits_of(const PathInstruction& each) {
    return each.operation->vector_bits != 0 ? each.operation->vector_bits : 8 * each.element_bytes;
  }

  std::span<const PathInstruction> path_;
  const DependencyChain& chain_;
  const BoundInputs& inputs_;
};

}  // namespace

LoopBound bound_of(std::span<const PathInstruction> path, const DependencyChain& chain,
                   const BoundInputs& inputs) {
  const BoundFinder finder(path, chain, inputs);
  const auto keeping = [](auto is_kept) -> Variant {
    return [=](const PathInstruction& each) {
      return WeightedCost{is_kept(*each.operation) ? 1.0 : 0.0, each.cost};
    };
  };
  const PortLoad load = finder.busiest_port(keeping([](const Operation&) { return true; }));
  LoopBound bound{.port_cycles = load.cycles,
                  .cause = finder.cause_of(load),
                  .port = load.port == front_end ? "" : inputs.processor.ports[load.port].name,
                  .chain_cycles = inputs.runs_overlap ? 0 : chain.cycles,
                  .chain_kind = chain.kind};
  bound.cycles = std::max(bound.port_cycles, bound.chain_cycles);
  // Every loop has the chain of its counter, which is one cycle long.
  if (bound.chain_cycles > threshold::clearly_longer * std::max(bound.port_cycles, 1.0))
    bound.cause = LoopLimit::dependency_chain;

  symbols::RegisterSet changed;
  for (const PathInstruction& each : path) changed |= each.operation->writes;
  const Variant with_reciprocals = [&](const PathInstruction& each) {
    const Operation& operation = *each.operation;
    const bool is_invariant = operation.last_operand == symbols::no_register
                                  ? !each.walks_array && each.cell == 0
                                  : !changed[operation.last_operand];
    return WeightedCost{
        1, operation.work == Work::divide && is_invariant ? &finder.reference(Reference::fused) : each.cost};
  };
  bound.cycles_with_reciprocals = finder.cycles(with_reciprocals);
  bound.cycles_with_split_chain = finder.cycles(finder.fully_vectorised(baseline_vector_bits),
                                                std::max(2.0, finder.widening(baseline_vector_bits)));

  const double wider = finder.widening(inputs.vector_bits);
  const Variant arithmetic_vectorised = [&](const PathInstruction& each) {
    const Operation& operation = *each.operation;
    if (operation.work >= Work::convert && !operation.memory)
      return finder.vectorised(each, inputs.vector_bits);
    // Its operand must still be loaded one element at a time.
    return operation.work >= Work::convert && !is_slow_arithmetic(operation)
               ? WeightedCost{1, &finder.reference(Reference::load)}
           : operation.work >= Work::convert ? finder.vectorised(each, inputs.vector_bits)
                                             : WeightedCost{1, each.cost};
  };
  bound.what_if_cycles = {
      finder.cycles(keeping([](const Operation& each) { return each.work > Work::integer; })),
      finder.cycles(arithmetic_vectorised, wider),
      finder.cycles(finder.fully_vectorised(inputs.vector_bits), wider),
      finder.cycles([&](const PathInstruction& each) {
        const Operation& operation = *each.operation;
        if (operation.work < Work::convert)
          return WeightedCost{operation.copies && operation.work == Work::move ? 1e-9 : 0, each.cost};
        return WeightedCost{1, operation.memory && !is_slow_arithmetic(operation)
                                   ? &finder.reference(Reference::fused)
                                   : each.cost};
      })};
  // Without floating-point work there is nothing to keep or to widen, and no variant says anything.
  const bool computes =
      std::ranges::any_of(path, [](const PathInstruction& each) { return each.operation->is_arithmetic(); });
  for (double& cycles : bound.what_if_cycles)
    cycles = computes ? std::min(cycles, bound.cycles) : bound.cycles;
  return bound;
}

}  // namespace ov::analysis
