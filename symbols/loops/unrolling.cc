#include "symbols/loops/unrolling.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace ov::symbols {
namespace {

constexpr std::uint32_t max_unrolling = 256;
constexpr std::uint32_t max_jamming = 32;

// Calls `visit` for each shift and mask that the trip count was made with.
void visit_roundings(FunctionModel& model, std::uint32_t loop,
                     const std::function<void(const ValueSymbol&)>& visit) {
  const std::optional<CountedExit>& exit = model.induction.exit(loop);
  std::set<SymbolId> seen;
  for (std::vector<Value> pending{exit ? exit->first_distance : Value{}};
       !pending.empty() && seen.size() < 200;) {
    const Value value = pending.back();
    pending.pop_back();
    for (const Term& term : model.values().terms(value)) {
      const ValueSymbol& symbol = model.values().symbol(term.symbol);
      if (!seen.insert(term.symbol).second || symbol.kind == SymbolKind::loaded) continue;
      if (symbol.kind == SymbolKind::shifted ? symbol.parameter < upper_half_shift
                                             : symbol.kind == SymbolKind::masked)
        visit(symbol);
      std::ranges::copy(symbol.operands, std::back_inserter(pending));
    }
  }
}

// The largest factor that the trip count can have been rounded to.
std::uint64_t rounding_of(FunctionModel& model, std::uint32_t loop) {
  std::uint64_t by_shift = 1, by_mask = 1;
  visit_roundings(model, loop, [&](const ValueSymbol& symbol) {
    const auto bits = static_cast<std::uint64_t>(symbol.parameter);
    if (symbol.kind == SymbolKind::shifted) {
      by_shift = std::max(by_shift, std::uint64_t{1} << bits);
    } else if (const int kept = (bits & 1) != 0 ? std::countr_one(bits) : std::countr_zero(bits); kept < 16) {
      by_mask = std::max(by_mask, std::uint64_t{1} << kept);
    }
  });
  return by_shift * by_mask;
}

// The same address for all iterations of a loop with this stride.
Value modulo_stride(Values& values, Value address, Value stride) {
  std::int64_t have = address.constant, per_stride = stride.constant;
  if (!stride.is_constant()) {
    const Term lead = values.terms(stride).back();
    const auto same = std::ranges::find(values.terms(address), lead.symbol, &Term::symbol);
    have = same == values.terms(address).end() ? 0 : same->factor;
    per_stride = lead.factor;
  }
  if (per_stride == -1) return address;
  const std::int64_t strides = have / per_stride - (have % per_stride < 0 ? (per_stride > 0 ? 1 : -1) : 0);
  return values.add(address, stride, -strides);
}

// The elements that a loop's regular accesses touch in one iteration.
class TouchedElements {
 public:
  TouchedElements(FunctionModel& model, std::uint32_t loop, std::span<const ArrayOperand> operands)
      : values_(model.values()) {
    for (const ArrayOperand& operand : operands) {
      const Change moves = model.induction.change(operand.address, loop);
      if (!moves.is_regular() || moves.step.is_zero()) continue;
      const MemoryOperand& memory = *operand.operation->memory;
      const unsigned size = operand.element_bytes == 0 ? memory.bytes : operand.element_bytes;
      // Copies of one statement have one line. Loads may have been shared between statements.
      const auto line = model.lines.find(operand.operation->address);
      const std::uint32_t statement = !memory.writes              ? 0
                                      : line == model.lines.end() ? 1
                                                                  : line->second.line + 1;
      for (unsigned offset = 0; size > 0 && offset < memory.bytes; offset += size)
        elements_.insert(
            {modulo_stride(values_, operand.address.plus(offset), moves.step), moves.step, statement});
    }
  }

  bool empty() const { return elements_.empty(); }

  bool repeat(std::uint32_t times) const {
    return std::ranges::all_of(elements_, [&](const auto& element) {
      const auto& [address, stride, statement] = element;
      const std::optional<Value> part = values_.divide(stride, times);
      return part && elements_.contains(
                         {modulo_stride(values_, values_.add(address, *part), stride), stride, statement});
    });
  }

 private:
  Values& values_;
  std::set<std::tuple<Value, Value, std::uint32_t>> elements_;
};

bool has_side_entry(const FunctionModel& model, std::uint32_t loop) {
  return std::ranges::any_of(model.body.order, [&](std::uint32_t block) {
    return model.body.holds(loop, block) && !model.body.dominates(model.header(loop), block);
  });
}

// What divides the number of elements in each kind of arithmetic. 0 without any.
std::uint32_t common_lanes(std::span<const Operation* const> operations) {
  std::map<Work, std::uint32_t> lanes;
  for (const Operation* operation : operations) {
    // The compiler may fuse some copies of a statement and not others.
    if (operation->work == Work::fused) lanes[Work::add] += operation->lanes();
    if (operation->is_arithmetic())
      lanes[operation->work == Work::fused ? Work::multiply : operation->work] += operation->lanes();
  }
  std::uint32_t common = 0;
  for (const auto& [work, count] : lanes) common = std::gcd(common, count);
  return common;
}

std::vector<Value> counts_before_rounding(FunctionModel& model, std::uint32_t loop) {
  std::vector<Value> counts;
  visit_roundings(model, loop, [&](const ValueSymbol& symbol) {
    counts.push_back(symbol.operands[0]);
    // Clang takes one vector off the count before it rounds, and adds it again afterwards.
    const std::int64_t vector =
        symbol.kind == SymbolKind::shifted ? std::int64_t{1} << symbol.parameter : -symbol.parameter;
    if (vector > 2 && counts.back().constant <= -vector) counts.push_back(counts.back().plus(vector));
  });
  for (Value& count : counts) count = model.induction.at(count, model.header(loop));
  // A count may be turned into bytes before it is rounded.
  for (std::size_t i = 0; i < counts.size(); ++i) {
    const std::optional<Value> half = model.values().divide(counts[i], 2);
    if (half && !half->is_constant()) counts.push_back(*half);
  }
  return counts;
}

// Whether whole vectors are loaded from an array of which each iteration passes over several elements.
bool loads_with_gaps(FunctionModel& model, std::uint32_t loop, std::uint32_t unrolled,
                     std::span<const ArrayOperand> operands) {
  return std::ranges::any_of(operands, [&](const ArrayOperand& operand) {
    const MemoryOperand& memory = *operand.operation->memory;
    const Change moves = model.induction.change(operand.address, loop);
    return memory.reads && memory.bytes > operand.element_bytes && moves.is_regular() &&
           moves.step.is_constant() && moves.step.constant / unrolled > operand.element_bytes;
  });
}

// Whether the first branch after the loop tests for equality, as one that skips an empty remainder does.
bool tests_for_remainder(const FunctionModel& model, std::uint32_t loop) {
  const FunctionBody& body = model.body;
  for (const std::uint32_t inside : body.own_blocks(loop)) {
    for (std::uint32_t block : body.blocks[inside].successors) {
      const auto is_beside = [&](std::uint32_t each) {
        return body.forest.innermost[each] == model.parent(loop);
      };
      while (is_beside(block) && body.blocks[block].successors.size() == 1 &&
             body.blocks[body.blocks[block].successors[0]].rank > body.blocks[block].rank)
        block = body.blocks[block].successors[0];
      if (!is_beside(block) || body.blocks[block].operations.empty()) continue;
      const Condition condition = body.blocks[block].operations.back().condition;
      if (condition == Condition::equal || condition == Condition::unequal) return true;
    }
  }
  return false;
}

// For a loop with a constant count: whether other code goes on where it ends, or stops where it begins.
bool is_continued_outside(FunctionModel& model, std::uint32_t loop, std::uint32_t unrolled,
                          std::span<const ArrayOperand> operands) {
  Values& values = model.values();
  const CountedExit& exit = *model.induction.exit(loop);
  const double trips = exit.iterations(static_cast<double>(exit.first_distance.constant),
                                       static_cast<double>(exit.distance.step.constant));
  if (!(trips < 0x1p62)) return true;
  std::set<std::pair<Value, bool>> neighbours;  // Addresses, and whether they are written.
  for (const ArrayOperand& operand : operands) {
    const MemoryOperand& memory = *operand.operation->memory;
    const Change moves = model.induction.change(operand.address, loop);
    const std::optional<Value> stride = values.divide(moves.step, unrolled);
    if (!moves.is_regular() || moves.step.is_zero() || !stride) continue;
    const Value first = model.induction.in_first_iteration(operand.address, loop);
    // A loop that goes down begins with a vector's last lane.
    const Value lane = first.plus(moves.step.constant < 0 ? memory.bytes - operand.element_bytes : 0);
    neighbours.insert({values.add(lane, moves.step, std::llrint(trips)), memory.writes});
    neighbours.insert({values.subtract(lane, *stride), memory.writes});
  }
  for (const std::uint32_t block : model.body.order) {
    const std::uint32_t other = model.body.forest.innermost[block];
    if (other == loop || !model.body.holds(model.parent(loop), block)) continue;
    for (const Execution::MemoryUse& use : model.execution.memory_uses[block]) {
      const MemoryOperand& memory = *model.body.at(use.point).memory;
      Value address = model.induction.at(use.address, block);
      if (other != model.parent(loop)) address = model.induction.in_first_iteration(address, other);
      const auto is_touched = [&](const auto& neighbour) {
        return neighbour.second == memory.writes && neighbour.first.terms == address.terms &&
               static_cast<std::uint64_t>(neighbour.first.constant) - address.constant < memory.bytes;
      };
      if (std::ranges::any_of(neighbours, is_touched)) return true;
    }
  }
  return false;
}

}  // namespace

unsigned element_bytes_of(std::span<const Operation* const> operations, std::size_t index) {
  const Operation& start = *operations[index];
  if (start.memory->element_bytes != 0 || start.work == Work::integer)
    return start.memory->element_bytes != 0 ? start.memory->element_bytes : start.memory->bytes;
  const RegisterSet vectors = RegisterSet(0xffffffff) << first_vector_register;
  const bool forward = start.memory->reads;
  RegisterSet followed = (forward ? start.writes : start.reads) & vectors;
  for (std::size_t step = 1; step < operations.size() && followed.any(); ++step) {
    const Operation& next =
        *operations[(forward ? index + step : index + operations.size() - step) % operations.size()];
    const bool touches = (followed & (forward ? next.reads : next.writes)).any();
    if (forward && next.memory && next.memory->gathers && followed[next.memory->address.index])
      return next.memory->index_bytes;
    // A conversion's size is that of what it reads.
    const bool tells = next.work > Work::shuffle && (forward || next.work != Work::convert);
    if (touches && tells && next.element_bytes != 0) return next.element_bytes;
    followed &= ~next.writes;
    if (touches) followed |= (forward ? next.writes : next.reads) & vectors;
  }
  if (start.memory->bytes <= 8) return start.memory->bytes;
  const auto typed = std::ranges::find_if(
      operations, [](const Operation* each) { return each->vector_bits != 0 && each->element_bytes != 0; });
  return typed == operations.end() ? 0 : (*typed)->element_bytes;
}

Unrolling find_unrolling(FunctionModel& model, std::uint32_t loop,
                         std::span<const Operation* const> operations,
                         std::span<const ArrayOperand> operands) {
  const std::optional<CountedExit>& exit = model.induction.exit(loop);
  const bool is_innermost = model.body.forest.loops[loop].end == loop + 1;
  const bool has_constant_count = exit && exit->first_distance.is_constant();
  const std::uint32_t lanes = common_lanes(operations);
  std::uint32_t widest = 1;
  for (const Operation* operation : operations) {
    if (operation->is_arithmetic()) widest = std::max(widest, operation->lanes());
  }
  const std::uint64_t rounding = rounding_of(model, loop);
  // SVE's counts are rounded to a length that is known only at run time, so not by a shift or a constant
  // mask.
  const bool is_scalable = std::ranges::any_of(operations, &Operation::is_scalable);
  const std::uint64_t most = has_constant_count || is_scalable ? max_unrolling : exit ? rounding : widest;
  if (!is_innermost) {
    // Its own code says little, but its counter shows whether the loop inside does several iterations' work.
    const bool steps_by_one = std::ranges::any_of(model.induction.counters(loop), [](const Counter& counter) {
      return counter.step.is_constant() && std::abs(counter.step.constant) == 1;
    });
    // Vectors there may only sum the lanes of that loop, but then its own count was not rounded to them.
    const bool is_scalar = widest == 1 || (exit && !has_constant_count && rounding == 1);
    return {steps_by_one && is_scalar ? std::optional(1U) : std::nullopt};
  }

  const TouchedElements touched(model, loop, operands);
  const auto is_periodic = [&](std::uint32_t times) {
    if (lanes % times != 0 || (!has_constant_count && !std::has_single_bit(times))) return false;
    if (!touched.empty()) return touched.repeat(times);
    return lanes != 0 && exit && exit->distance.step.is_constant() &&
           exit->distance.step.constant % times == 0;
  };
  auto unrolled = static_cast<std::uint32_t>(std::min<std::uint64_t>(most, max_unrolling));
  while (unrolled > 1 && !is_periodic(unrolled)) --unrolled;

  Unrolling result{unrolled};
  if (model.parent(loop) != none && lanes != 0) {
    const TouchedElements outer(model, model.parent(loop), operands);
    for (std::uint32_t times = 2; times <= max_jamming && !outer.empty(); times *= 2) {
      if (lanes % (unrolled * times) == 0 && outer.repeat(times)) result.jammed = times;
    }
  }
  const bool has_unknown_elements =
      std::ranges::any_of(operands, [](auto& each) { return each.element_bytes == 0; });
  const bool vectors_are_unexplained = unrolled * result.jammed < widest && rounding >= widest;
  // Without arrays or arithmetic to count, a counter that takes larger steps may or may not be unrolled.
  const bool steps_are_unexplained = touched.empty() && lanes == 0 && exit && most > 1 &&
                                     exit->distance.step != Value{0, 1} &&
                                     exit->distance.step != Value{0, -1};
  // The loop around it may have been jammed into it, and its counters don't tell.
  const bool may_be_jammed = model.parent(loop) != none && lanes % (2 * unrolled) == 0 && lanes != 0 &&
                             result.jammed == 1 && has_side_entry(model, model.parent(loop));
  if (may_be_jammed || has_unknown_elements || vectors_are_unexplained || steps_are_unexplained)
    result.unrolled.reset();
  return result;
}

Remainder find_remainder(FunctionModel& model, std::uint32_t loop, std::uint32_t unrolled,
                         std::span<const ArrayOperand> operands) {
  const std::optional<CountedExit>& exit = model.induction.exit(loop);
  if (!exit || unrolled == 1) return {};
  // An SVE loop compares its counter with the source's own count, and its last vector may be partial.
  if (exit->counts_lanes)
    return {.counts = {model.values().subtract(exit->distance.step, exit->first_distance)},
            .may_exist = true};
  if (exit->first_distance.is_constant() && exit->distance.step.is_constant())
    return {.may_exist = is_continued_outside(model, loop, unrolled, operands)};

  Remainder remainder{counts_before_rounding(model, loop)};
  remainder.may_exist = !remainder.counts.empty();
  // The last vector of `a[3 * i]` would read past the array, so GCC rounds down n - 1 instead of n.
  if (loads_with_gaps(model, loop, unrolled, operands) && !tests_for_remainder(model, loop)) {
    remainder.held_back = 1;
    std::erase_if(remainder.counts,
                  [&](Value count) { return count.constant >= 0 || model.values().divide(count, unrolled); });
  }
  return remainder;
}

}  // namespace ov::symbols
