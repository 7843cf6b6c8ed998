#include "symbols/loops/guards.h"

#include <algorithm>

namespace ov::symbols {
namespace {

constexpr std::size_t least_guard_readings = 30;

// `tested` is the difference that the branch looks at.
bool is_taken(Condition condition, std::int64_t tested) {
  switch (condition) {
    case Condition::equal:
      return tested == 0;
    case Condition::unequal:
      return tested != 0;
    case Condition::less:
      return tested < 0;
    case Condition::less_or_equal:
      return tested <= 0;
    case Condition::greater:
      return tested > 0;
    default:
      return tested >= 0;
  }
}

class GuardSearch {
 public:
  GuardSearch(SampledStacks& stacks, FunctionModel& model, std::uint32_t target, std::uint32_t loop)
      : stacks_(stacks),
        model_(model),
        body_(model.body),
        target_(target),
        loop_(loop),
        leads_there_(body_.blocks.size()) {
    start_ = loop == none ? body_.order.front() : model.header(loop);
    leads_there_[target] = true;
    for (std::vector<std::uint32_t> pending{target}; !pending.empty();) {
      const std::uint32_t block = pending.back();
      pending.pop_back();
      for (const std::uint32_t from : body_.blocks[block].predecessors) {
        const bool is_inside_target = block == target && body_.blocks[from].rank >= body_.blocks[target].rank;
        if ((block == start_ && loop != none) || is_inside_target || leads_there_[from]) continue;
        leads_there_[from] = true;
        pending.push_back(from);
      }
    }
  }

  std::optional<std::vector<Value>> guards() {
    std::vector<Value> guards;
    for (const std::uint32_t block : body_.order) {
      if (!leads_there_[block] || block == target_) continue;
      const auto turns_away = [&](std::uint32_t next) {
        return ends_round(next) || (!leads_there_[next] && can_skip(next));
      };
      if (std::ranges::none_of(body_.blocks[block].successors, turns_away)) continue;
      const std::vector<Operation>& operations = body_.blocks[block].operations;
      if (body_.blocks[block].successors.size() != 2 || operations.empty() ||
          body_.forest.innermost[block] != loop_)
        return std::nullopt;
      const Value guard = model_.induction.at(model_.execution.conditions[block], block);
      if (!is_seen_to_pass(guard, operations.back().condition, turns_away(body_.blocks[block].successors[0])))
        guards.push_back(guard);
    }
    return guards;
  }

 private:
  bool ends_round(std::uint32_t block) const { return loop_ != none && block == start_; }

  // Whether a path from here finishes the iteration or call unnoticed. One that enters another version of the
  // target, such as the scalar loop beside a vector loop, would have left samples there.
  bool can_skip(std::uint32_t from) {
    std::vector<bool> seen(body_.blocks.size());
    const std::size_t target_samples = stacks_.readings(model_, body_.forest.innermost[target_]).size();
    for (std::vector<std::uint32_t> pending{from}; !pending.empty();) {
      const std::uint32_t block = pending.back();
      pending.pop_back();
      if (ends_round(block)) return true;
      if (seen[block] || !body_.holds(loop_, block)) continue;
      seen[block] = true;
      const std::uint32_t inner = body_.forest.innermost[block];
      if (inner != loop_ && 100 * stacks_.readings(model_, inner).size() < target_samples) continue;
      const FunctionBody::Block& each = body_.blocks[block];
      if (each.successors.empty() && !each.operations.empty() && each.operations.back().work == Work::branch)
        return true;
      std::ranges::copy(each.successors, std::back_inserter(pending));
    }
    return false;
  }

  // Samples in the code that every iteration runs are a fair choice of iterations. If the guard passes in all
  // of them, as the length of a sparse matrix's rows does, it hardly ever turns away.
  bool is_seen_to_pass(Value guard, Condition condition, bool passes_if_taken) {
    if (loop_ == none || condition == Condition::other ||
        model_.induction.change(guard, loop_).is_invariant())
      return false;
    std::size_t fair = 0;
    for (const Reading& reading : stacks_.readings(model_, loop_)) {
      const std::optional<std::int64_t> value = stacks_.evaluate(reading, guard);
      if (!value) continue;
      if (is_taken(condition, *value) != passes_if_taken) return false;
      if (!body_.dominates(target_, stacks_.frame_of(reading).point.block) &&
          body_.always_runs(stacks_.frame_of(reading).point.block, loop_)) {
        ++fair;
      }
    }
    return fair >= least_guard_readings;
  }

  SampledStacks& stacks_;
  FunctionModel& model_;
  const FunctionBody& body_;
  std::uint32_t target_, loop_, start_;
  std::vector<bool> leads_there_;
};

// What the stack slot at this address holds, if the function has one there.
std::optional<Value> held_at(const FunctionModel& model, const Locations& locations, Value address) {
  const auto slot = std::ranges::find(model.execution.slots, address, &Execution::StackSlot::address);
  const std::size_t location = register_total + (slot - model.execution.slots.begin());
  if (slot == model.execution.slots.end() || location >= locations.size()) return std::nullopt;
  return locations[location];
}

}  // namespace

std::optional<std::vector<Value>> guards_of(SampledStacks& stacks, FunctionModel& model, std::uint32_t block,
                                            std::uint32_t loop) {
  return GuardSearch(stacks, model, block, loop).guards();
}

std::optional<std::vector<Value>> guards_in_caller(FunctionModel& callee, const std::vector<Value>& guards,
                                                   const ModelledFrame& frame) {
  FunctionModel& caller = *frame.model;
  const auto passed = caller.execution.arguments.find(frame.instruction);
  if (passed == caller.execution.arguments.end()) return std::nullopt;
  std::vector<Value> result;
  const auto pass = [&](Value value) { result.push_back(caller.induction.at(value, frame.point.block)); };
  // A call through a pointer reaches this function only as long as the pointer stays the same.
  for (Register r = 0; r < caller.body.instructions.general_registers; ++r) {
    if (caller.body.at(frame.point).reads[r] && r != caller.body.instructions.stack_pointer)
      pass(passed->second[r]);
  }
  if (const std::optional<MemoryOperand>& slot = caller.body.at(frame.point).memory;
      slot && slot->address.base == caller.body.instructions.stack_pointer) {
    const Value address = passed->second[slot->address.base].plus(slot->address.constant);
    pass(held_at(caller, passed->second, address).value_or(caller.values().named({SymbolKind::returned})));
  }
  // Where the address is the same in both functions' terms, adds what the caller holds there.
  const auto pass_memory = [&](Value address) {
    const std::vector<Term>& terms = callee.values().terms(address);
    const ValueSymbol* base = terms.size() == 1 ? &callee.values().symbol(terms[0].symbol) : nullptr;
    if (base == nullptr || base->kind != SymbolKind::argument || base->parameter >= register_total) return;
    const Value there = passed->second[base->parameter].plus(address.constant);
    const std::optional<Value> held = held_at(caller, passed->second, there);
    // A slot that only calls may have written is taken to be as constant as the rest of memory.
    const auto is_returned = [&](SymbolId id) {
      return caller.values().symbol(id).kind == SymbolKind::returned;
    };
    if (held && !caller.values().involves(*held, is_returned)) {
      pass(*held);
    } else {
      pass(caller.values().derived(SymbolKind::loaded, -1, there, frame.point.block));
    }
  };
  const auto may_differ = [&](SymbolId id) {
    const ValueSymbol& symbol = callee.values().symbol(id);
    if (symbol.kind == SymbolKind::loaded) {
      pass_memory(symbol.operands[0]);
      return callee.induction.is_stored(symbol.operands[0], none);
    }
    if (symbol.kind == SymbolKind::argument && symbol.parameter < first_vector_register)
      pass(passed->second[symbol.parameter]);
    if (symbol.kind == SymbolKind::argument && symbol.parameter >= register_total) {
      const Value address = callee.execution.slots[symbol.parameter - register_total].address;
      pass_memory(address.plus(-std::int64_t{callee.body.instructions.return_address_bytes}));
    }
    return symbol.kind == SymbolKind::data || symbol.kind == SymbolKind::returned ||
           (symbol.kind == SymbolKind::argument && symbol.parameter < register_total &&
            is_vector_register(symbol.parameter));
  };
  for (const Value guard : guards) {
    if (callee.values().involves(guard, may_differ)) return std::nullopt;
  }
  return result;
}

}  // namespace ov::symbols
