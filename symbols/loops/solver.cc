#include "symbols/loops/solver.h"

#include <algorithm>
#include <cmath>

namespace ov::symbols {
namespace {

constexpr int max_definition_depth = 4;
// Slots farther than this from the stack pointer, the frame pointer and the top of the frame are in no
// sample.
constexpr std::int64_t farthest_slot = 512;
constexpr std::int64_t farthest_slot_from_top = 440;

template <class Weights, class Number>
void add_weights(Weights& sum, const Weights& more, Number factor) {
  for (const auto& [key, weight] : more) {
    auto position = std::ranges::lower_bound(sum, key, {}, [](const auto& each) { return each.first; });
    if (position == sum.end() || position->first != key) position = sum.insert(position, {key, 0});
    const Number added = weight * factor;
    position->second += added;
    if (std::abs(position->second) <= std::abs(added) * 1e-17L) sum.erase(position);
  }
}

}  // namespace

std::optional<std::int64_t> SampledFrame::operator[](Value value) const {
  return solver->evaluate(value, *this);
}

bool SampledFrame::knows(Register r) const {
  const std::uint32_t bit = 1U << r;
  if (callee != nullptr && (sought_registers & bit) == 0) {
    sought_registers |= bit;
    if (const std::optional<std::int64_t> value = callee->solver->register_of_caller(r, *callee)) {
      registers[r] = *value;
      known_registers |= bit;
    }
  }
  return (known_registers & bit) != 0;
}

Solver::Formula Solver::reduce(const System& system, Value value) const {
  Formula formula{.constant = static_cast<Number>(value.constant)};
  for (const Term& term : execution_.values.terms(value))
    formula.symbols.emplace_back(term.symbol, term.factor);
  for (const Formula& equation : system.equations) {
    const auto found = std::ranges::find(formula.symbols, equation.symbols.back().first,
                                         [](const auto& each) { return each.first; });
    if (found == formula.symbols.end()) continue;
    const Number factor = -found->second;
    add_weights(formula.symbols, equation.symbols, factor);
    add_weights(formula.locations, equation.locations, factor);
    formula.constant += equation.constant * factor;
  }
  return formula;
}

void Solver::add_equation(System& system, Source source, Value value) {
  Formula equation = reduce(system, value);
  if (equation.symbols.empty()) return;
  equation.locations.emplace_back(system.sources.size(), -1);
  system.sources.push_back(source);
  const Number pivot = equation.symbols.back().second;
  for (auto& [symbol, weight] : equation.symbols) weight /= pivot;
  for (auto& [location, weight] : equation.locations) weight /= pivot;
  equation.constant /= pivot;
  system.equations.push_back(std::move(equation));
}

Solver::System& Solver::system_at(Address instruction) {
  const auto [entry, is_new] = systems_.try_emplace(instruction);
  const auto watched =
      is_new ? execution_.watched_locations.find(instruction) : execution_.watched_locations.end();
  if (watched == execution_.watched_locations.end() || !execution_.is_complete) return entry->second;

  System& system = entry->second;
  const Locations& locations = watched->second;
  const std::uint32_t block = body_.find(instruction).block;
  const auto add = [&](Source source) {
    const Value value = locations[source.location];
    if (value.is_constant()) return;
    const SymbolKind kind = execution_.values.symbol(execution_.values.terms(value).front().symbol).kind;
    source.is_narrow = execution_.narrow.contains(value.terms);
    if (kind != SymbolKind::data) add_equation(system, source, induction_.at(value, block));
  };
  for (Register r = 0; r < body_.instructions.general_registers; ++r) add({r});
  for (std::uint32_t location = register_total; location < locations.size(); ++location) {
    const Value address = execution_.slots[location - register_total].address;
    for (const Register base : {body_.instructions.stack_pointer, body_.instructions.frame_pointer}) {
      if (locations[base].terms != address.terms) continue;
      const std::int64_t offset = address.constant - locations[base].constant;
      const bool is_at_top = address.terms == execution_.argument(body_.instructions.stack_pointer).terms &&
                             address.constant >= -farthest_slot_from_top;
      if (std::abs(offset) < farthest_slot || is_at_top) add({location, base, offset});
      break;
    }
  }
  return entry->second;
}

std::optional<std::int64_t> Solver::read(const Source& source, const SampledFrame& frame) {
  const Register r = source.base == no_register ? source.location : source.base;
  if (!frame.knows(r)) return miss();
  std::uint64_t bits = frame.registers[r];
  if (source.base != no_register) {
    const unsigned size = execution_.slots[source.location - register_total].bytes;
    const Bytes slot = frame.stack.at(bits + source.offset, size);
    if (slot.size() != size) return miss();
    bits = size == 4 ? load<std::uint32_t>(slot) : load<std::uint64_t>(slot);
  }
  // 32-bit arithmetic leaves a negative number without its upper half.
  if (source.is_narrow && bits >> 30 == 3) bits = sign_extend(bits, 32);
  return static_cast<std::int64_t>(bits);
}

// What was loaded from a caller's variable, such as a vector's start, is still there if nothing stores to it.
std::optional<std::int64_t> Solver::from_stack_copy(SymbolId id, const SampledFrame& frame, int depth) {
  const ValueSymbol& symbol = execution_.values.symbol(id);
  if (symbol.block == none || body_.forest.innermost[symbol.block] != none ||
      induction_.is_stored(symbol.operands[0], none))
    return std::nullopt;
  const std::optional<std::int64_t> address =
      evaluate(induction_.at(symbol.operands[0], symbol.block), frame, depth);
  if (!address) return std::nullopt;
  const Bytes word = frame.stack.at(*address, 8);
  if (word.size() != 8) return miss();
  const std::int64_t bytes = symbol.parameter >> 8;
  return bytes == 8   ? std::optional(load<std::int64_t>(word))
         : bytes == 4 ? std::optional<std::int64_t>(load<std::int32_t>(word))
                      : std::nullopt;
}

std::optional<std::int64_t> Solver::from_definition(SymbolId id, const SampledFrame& frame, int depth) {
  const ValueSymbol& symbol = execution_.values.symbol(id);
  if (symbol.kind == SymbolKind::argument) {
    if (symbol.parameter >= first_vector_register || symbol.parameter == body_.instructions.stack_pointer)
      return std::nullopt;
    if (frame.caller == nullptr) return miss();
    Solver& above = *frame.caller->solver;
    const auto passed = above.execution_.arguments.find(frame.caller->instruction);
    if (passed == above.execution_.arguments.end()) return miss();
    const std::uint32_t block = above.body_.find(passed->first).block;
    const std::optional<std::int64_t> argument =
        above.evaluate(above.induction_.at(passed->second[symbol.parameter], block), *frame.caller, depth);
    return argument ? argument : miss();
  }
  if (symbol.kind == SymbolKind::loaded) return from_stack_copy(id, frame, depth);
  if (symbol.kind != SymbolKind::product && symbol.kind != SymbolKind::shifted &&
      symbol.kind != SymbolKind::masked)
    return std::nullopt;
  const std::uint32_t block = body_.find(frame.instruction).block;
  const std::optional<std::int64_t> first = evaluate(induction_.at(symbol.operands[0], block), frame, depth);
  if (!first) return std::nullopt;
  if (symbol.kind == SymbolKind::masked) return *first & symbol.parameter;
  if (symbol.kind == SymbolKind::shifted)
    return *first < 0 ? miss() : std::optional(*first >> symbol.parameter);
  const std::optional<std::int64_t> second = evaluate(symbol.operands[1], frame, depth);
  std::int64_t product = 0;
  if (!second) return std::nullopt;
  return __builtin_mul_overflow(*first, *second, &product) ? miss() : std::optional(product);
}

std::optional<Solver::Number> Solver::from_formula(const Formula& formula, const System& system,
                                                   const SampledFrame& frame, int depth) {
  if (!formula.symbols.empty() && depth == max_definition_depth) return std::nullopt;
  Number sum = formula.constant;
  for (const auto& [symbol, weight] : formula.symbols) {
    const std::optional<std::int64_t> part = from_definition(symbol, frame, depth + 1);
    if (!part) return std::nullopt;
    sum += static_cast<Number>(*part) * weight;
  }
  for (const auto& [source, weight] : formula.locations) {
    const std::optional<std::int64_t> part = read(system.sources[source], frame);
    if (!part) return std::nullopt;
    sum += static_cast<Number>(*part) * weight;
  }
  return sum;
}

// Elimination may have brought in symbols that are harder to find than the value's own.
std::optional<Solver::Number> Solver::from_terms(Value value, const SampledFrame& frame, int depth) {
  if (depth == max_definition_depth) return std::nullopt;
  const std::vector<Term>& terms = execution_.values.terms(value);
  Number sum = 0;
  for (const Term& term : terms) {
    const std::optional<std::int64_t> part =
        terms.size() > 1 ? evaluate(execution_.values.of(term.symbol), frame, depth + 1)
                         : from_definition(term.symbol, frame, depth + 1);
    if (!part) return std::nullopt;
    sum += static_cast<Number>(*part) * term.factor;
  }
  return sum;
}

// Most of the search is for values that no sample shows, so such a failure is remembered.
std::optional<std::int64_t> Solver::evaluate(Value value, const SampledFrame& frame, int depth) {
  if (value.is_constant()) return value.constant;
  System& system = system_at(frame.instruction);
  auto known = system.recipes.find(value.terms);
  if (known == system.recipes.end())
    known = system.recipes.emplace(value.terms, Recipe{reduce(system, {value.terms})}).first;
  Recipe& recipe = known->second;
  if (depth >= recipe.hopeless_depth) return std::nullopt;

  const std::uint64_t misses_before = misses_;
  std::optional<Number> sum = from_formula(recipe.formula, system, frame, depth);
  if (!sum) sum = from_terms(value, frame, depth);
  if (!sum && misses_ == misses_before) recipe.hopeless_depth = depth;
  if (!sum) return std::nullopt;
  const Number result = *sum + value.constant;
  if (std::abs(result) > 0x1p62L) return miss();
  const auto rounded = static_cast<std::int64_t>(result + (result < 0 ? -0.5L : 0.5L));
  return std::abs(result - rounded) > 0.01L ? miss() : std::optional(rounded);
}

std::optional<std::int64_t> Solver::register_of_caller(Register r, const SampledFrame& frame) {
  const InstructionSet& instructions = body_.instructions;
  const std::optional<std::int64_t> value = evaluate(execution_.argument(r), frame, max_definition_depth);
  if (!value) return std::nullopt;
  return *value + (r == instructions.stack_pointer ? instructions.return_address_bytes : 0);
}

}  // namespace ov::symbols
