#include "symbols/loops/induction.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace ov::symbols {
namespace {

constexpr int max_symbol_depth = 200;

// An address that depends on loaded data is indirect, whatever else it depends on.
AccessPattern least_regular(AccessPattern a, AccessPattern b) {
  return a == AccessPattern::indirect || b == AccessPattern::regular ? a : b;
}

}  // namespace

double CountedExit::iterations(double distance, double step) const {
  const double steps = -distance / step;
  const double passes = is_inclusive ? std::floor(steps) + 1 : std::ceil(steps);
  return std::max(passes, 0.0) + (is_at_top ? 0 : 1);
}

Induction::Induction(const FunctionBody& body, Execution& execution)
    : body_(body), execution_(execution), values_(execution.values), exits_(body.forest.loops.size()) {
  if (!execution.is_complete) return;
  for (const std::uint32_t block : body.order) {
    for (const Execution::MemoryUse& use : execution.memory_uses[block]) {
      if (body.at(use.point).memory->writes) stores_.emplace(use.address, block);
    }
  }
  // A loop's step may depend on where the loops inside it end, so those come first.
  std::vector<std::uint32_t> depths, loops(exits_.size());
  for (const LoopForest::Loop& loop : body.forest.loops)
    depths.push_back(loop.parent == none ? 0 : depths[loop.parent] + 1);
  std::iota(loops.begin(), loops.end(), 0);
  std::erase_if(loops, [&](auto loop) {
    const std::uint32_t header = body.forest.loops[loop].header;
    return body.blocks[header].rank == none || body.forest.innermost[header] != loop;
  });
  std::ranges::sort(loops, {}, [&](std::uint32_t loop) {
    return std::pair(-std::int64_t{depths[loop]}, body.blocks[body.forest.loops[loop].header].rank);
  });
  for (const std::uint32_t loop : loops) {
    find_variables(loop);
    exits_[loop] = find_exit(loop);
  }
  // Again, now that the variables of the outer loops are known.
  for (const std::uint32_t loop : loops) exits_[loop] = find_exit(loop);
}

void Induction::find_variables(std::uint32_t loop) {
  const std::uint32_t header = body_.forest.loops[loop].header;
  for (bool found = true; std::exchange(found, false);) {
    std::vector<std::pair<SymbolId, Variable>> variables;
    for (const auto& [location, value] : execution_.carried[header]) {
      const SymbolId id = values_.terms(value).front().symbol;
      if (variables_.contains(id) || is_vector_register(std::min<std::uint32_t>(location, no_register)))
        continue;
      const Value first = values_.symbol(id).operands[0], next = at(values_.symbol(id).operands[1], header);
      if (const Value step = values_.subtract(next, value);
          change(step, loop).is_invariant() && !mentions(step, id) && mentions(next, id)) {
        variables.push_back({id, {loop, first, step}});
      } else if (const Change moves = change(next, loop); moves.is_regular()) {
        // It holds what another variable did an iteration ago, like the previous row of a stencil.
        if (values_.subtract(in_first_iteration(next, loop), moves.step) == at(first, header))
          variables.push_back({id, {loop, first, moves.step}});
      }
    }
    found = !variables.empty();
    variables_.insert(variables.begin(), variables.end());
    if (found) expansions_.clear(), patterns_.clear();
  }
}

std::optional<CountedExit> Induction::find_exit(std::uint32_t loop) {
  std::optional<CountedExit> found;
  bool has_others = false;
  bool found_fails = false;  // The one found so far may be a check of an index, rather than the loop's end.
  for (const std::uint32_t block : body_.order) {
    const std::vector<std::uint32_t>& next = body_.blocks[block].successors;
    const auto leaves = [&](std::uint32_t to) { return !body_.holds(loop, to); };
    if (!body_.holds(loop, block) || std::ranges::none_of(next, leaves)) continue;
    if (change(at(execution_.conditions[block], block), loop).is_invariant()) continue;
    std::optional<CountedExit> exit;
    if ((!found || found_fails) && next.size() == 2 && body_.forest.innermost[block] == loop)
      exit = counted_exit(loop, block, leaves(next[1]));
    // Where both arms of an `if` end in their own copy of the test, the copies count as one.
    const bool is_copy = found && at(execution_.conditions[block], block) == found->distance.value;
    const auto goes_on_elsewhere = [&](std::uint32_t to) { return leaves(to) && !body_.is_error_path(to); };
    has_others |= !exit && !is_copy && std::ranges::any_of(next, goes_on_elsewhere);
    if (exit) found = exit, found_fails = std::ranges::none_of(next, goes_on_elsewhere);
  }
  if (found) found->is_only = !has_others;
  return found;
}

std::optional<CountedExit> Induction::counted_exit(std::uint32_t loop, std::uint32_t block,
                                                   bool leaves_if_taken) {
  const std::vector<Operation>& operations = body_.blocks[block].operations;
  const Value distance = at(execution_.conditions[block], block);
  const Change moves = change(distance, loop);
  const Condition condition = operations.empty() ? Condition::other : operations.back().condition;
  if (!moves.is_regular() || condition == Condition::other) return std::nullopt;
  const bool taken_at_zero = condition == Condition::equal || condition == Condition::less_or_equal ||
                             condition == Condition::greater_or_equal;
  const bool tests_equality = condition == Condition::equal || condition == Condition::unequal;
  CountedExit exit{.distance = {distance, moves.step},
                   .first_distance = in_first_iteration(distance, loop),
                   .is_inclusive = taken_at_zero != leaves_if_taken,
                   .counts_lanes = std::ranges::any_of(operations, &Operation::counts_lanes)};
  if ((tests_equality && exit.is_inclusive) || !change(exit.first_distance, loop).is_invariant())
    return std::nullopt;
  const bool steps_by_one = moves.step.is_constant() && std::abs(moves.step.constant) == 1;
  exit.is_exact = !exit.counts_lanes && !exit.is_inclusive && (tests_equality || steps_by_one);

  std::size_t before = 0, after = 0;
  for (const std::uint32_t each : body_.order) {
    if (!body_.holds(loop, each)) continue;
    (each != block && body_.dominates(block, each) ? after : before) += body_.blocks[each].operations.size();
  }
  exit.is_at_top = after > before;
  return exit;
}

bool Induction::mentions(Value value, SymbolId symbol) const {
  return std::ranges::any_of(values_.terms(value), [&](const Term& term) {
    const ValueSymbol& each = values_.symbol(term.symbol);
    return term.symbol == symbol ||
           (each.kind == SymbolKind::product &&
            (mentions(each.operands[0], symbol) || mentions(each.operands[1], symbol)));
  });
}

Value Induction::at(Value value, std::uint32_t block) {
  std::set<std::uint32_t, std::greater<>> finished;
  value = values_.substitute(value, [&](SymbolId id) -> std::optional<Value> {
    const auto variable = variables_.find(id);
    if (variable == variables_.end()) return std::nullopt;
    if (const auto known = expansions_.find(id); known != expansions_.end()) return known->second;
    expansions_[id] = values_.of(id);  // Ends the recursion in a loop with several entries.
    const auto [loop, first, step] = variable->second;
    const std::uint32_t header = body_.forest.loops[loop].header;
    const std::optional<Value> moved = values_.multiply(at(step, header), values_.iteration(loop));
    return expansions_[id] = moved ? values_.add(at(first, header), *moved) : values_.of(id);
  });
  values_.substitute(value, [&](SymbolId id) {
    const ValueSymbol& symbol = values_.symbol(id);
    if (symbol.kind == SymbolKind::iteration && !body_.holds(symbol.parameter, block))
      finished.insert(symbol.parameter);
    return std::nullopt;
  });
  if (finished.empty() || depth_ > max_symbol_depth) return value;
  ++depth_;
  value = at(after_loop(value, *finished.begin()), block);
  --depth_;
  return value;
}

// Takes the loop's iteration number out of a value that is used after the loop has ended.
Value Induction::after_loop(Value value, std::uint32_t loop) {
  const SymbolId number = values_.terms(values_.iteration(loop)).front().symbol;
  const std::optional<CountedExit>& exit = exits_[loop];
  ValueSymbol last{SymbolKind::returned, body_.forest.loops[loop].header, -1};
  if (exit && exit->is_only) {
    // The distance is now zero, so any multiple of it can be taken away.
    for (const Term& term : values_.terms(exit->distance.value)) {
      const auto same = std::ranges::find(values_.terms(value), term.symbol, &Term::symbol);
      if (!exit->is_exact || same == values_.terms(value).end() || !mentions(values_.of(term.symbol), number))
        continue;
      const Value scaled =
          values_.add(values_.add({}, value, term.factor), exit->distance.value, -same->factor);
      if (const auto rest = values_.divide(scaled, term.factor); rest && !mentions(*rest, number))
        return *rest;
    }
    last = {SymbolKind::computed, last.block, -1, {exit->first_distance, exit->distance.step}};
  }
  const Value last_number = values_.named(std::move(last), loop);
  return values_.substitute(
      value, [&](SymbolId id) { return id == number ? std::optional(last_number) : std::nullopt; });
}

Value Induction::in_first_iteration(Value value, std::uint32_t loop) {
  const Value number = values_.iteration(loop);
  return values_.substitute(
      value, [&](SymbolId id) { return values_.of(id) == number ? std::optional(Value{}) : std::nullopt; });
}

Change Induction::change(Value value, std::uint32_t loop) {
  Change result;
  for (const Term& term : values_.terms(value)) {
    const ValueSymbol& symbol = values_.symbol(term.symbol);
    Change part;
    if (symbol.kind == SymbolKind::iteration) {
      part.step.constant = symbol.parameter == loop ? 1 : 0;
    } else if (symbol.kind == SymbolKind::product) {
      const Change left = change(symbol.operands[0], loop), right = change(symbol.operands[1], loop);
      const std::optional<Value> step = left.step.is_zero() ? values_.multiply(symbol.operands[0], right.step)
                                        : right.step.is_zero()
                                            ? values_.multiply(symbol.operands[1], left.step)
                                            : std::nullopt;
      part = {least_regular(least_regular(left.pattern, right.pattern),
                            step ? AccessPattern::regular : AccessPattern::irregular),
              step.value_or(Value{})};
    } else {
      part.pattern = pattern_of(term.symbol, loop);
      if (!part.is_regular() && symbol.kind == SymbolKind::shifted && symbol.parameter >= upper_half_shift)
        part = change_of_upper_half(symbol, loop).value_or(part);
    }
    result = {least_regular(result.pattern, part.pattern), values_.add(result.step, part.step, term.factor)};
  }
  return result;
}

std::optional<Change> Induction::change_of_upper_half(const ValueSymbol& shifted, std::uint32_t loop) {
  if (depth_ > max_symbol_depth) return std::nullopt;
  ++depth_;
  const Change whole = change(at(shifted.operands[0], body_.forest.loops[loop].header), loop);
  --depth_;
  const std::optional<Value> step = values_.divide(whole.step, std::int64_t{1} << shifted.parameter);
  return whole.is_regular() && step && !step->is_zero() ? std::optional(Change{.step = *step}) : std::nullopt;
}

AccessPattern Induction::pattern_of(SymbolId symbol, std::uint32_t loop) {
  const auto [entry, is_new] = patterns_.try_emplace({symbol, loop}, AccessPattern::irregular);
  if (!is_new || depth_ > max_symbol_depth) return entry->second;
  ++depth_;
  entry->second = find_pattern(symbol, loop);
  --depth_;
  return entry->second;
}

AccessPattern Induction::find_pattern(SymbolId id, std::uint32_t loop) {
  const ValueSymbol symbol = values_.symbol(id);
  if (symbol.kind == SymbolKind::argument || (symbol.block != none && !body_.holds(loop, symbol.block)))
    return AccessPattern::regular;
  if (symbol.kind == SymbolKind::data) return AccessPattern::indirect;
  if (symbol.kind == SymbolKind::returned) return AccessPattern::irregular;

  AccessPattern pattern =
      symbol.kind == SymbolKind::carried ? AccessPattern::irregular : AccessPattern::regular;
  for (const Value operand : symbol.operands) {
    const Change moves =
        change(at(operand, symbol.block == none ? body_.forest.loops[loop].header : symbol.block), loop);
    if (!moves.is_invariant())
      pattern = least_regular(pattern, moves.is_regular() ? AccessPattern::irregular : moves.pattern);
  }
  if (symbol.kind != SymbolKind::loaded) return pattern;
  if (pattern != AccessPattern::regular) return AccessPattern::indirect;
  return is_stored(symbol.operands[0], loop) ? AccessPattern::irregular : AccessPattern::regular;
}

bool Induction::is_stored(Value address, std::uint32_t loop) const {
  const auto [first, last] = stores_.equal_range(address);
  return std::any_of(first, last, [&](const auto& store) { return body_.holds(loop, store.second); });
}

std::vector<Counter> Induction::counters(std::uint32_t loop) {
  std::vector<Counter> result;
  const std::uint32_t header = body_.forest.loops[loop].header;
  for (const auto& [id, variable] : variables_) {
    if (variable.loop == loop && !variable.step.is_zero())
      result.push_back({at(values_.of(id), header), at(variable.step, header)});
  }
  return result;
}

}  // namespace ov::symbols
