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
    auto place = std::ranges::lower_bound(sum, key, {}, [](const auto& each) { return each.first; });
    if (place == sum.end() || place->first != key) place = sum.insert(place, {key, 0});
    const Number added = weight * factor;
    place->second += added;
    if (std::abs(place->second) <= std::abs(added) * 1e-17L) sum.erase(place);
  }
}

}  // namespace

std::optional<std::int64_t> SampledFrame::operator[](Value value) const {
  return solver->evaluate(value, *this);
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

std::optional<Solver::Number> Solver::read(const Source& source, const SampledFrame& frame) const {
  const Register r = source.base == no_register ? source.location : source.base;
  if ((frame.known_registers >> r & 1) == 0) return std::nullopt;
  std::uint64_t bits = frame.registers[r];
  if (source.base != no_register) {
    const unsigned size = execution_.slots[source.location - register_total].bytes;
    const Bytes slot = frame.stack.at(bits + source.offset, size);
    if (slot.size() != size) return std::nullopt;
    bits = size == 4 ? load<std::uint32_t>(slot) : load<std::uint64_t>(slot);
  }
  // 32-bit arithmetic leaves a negative number without its upper half.
  if (source.is_narrow && bits >> 30 == 3) bits = sign_extend(bits, 32);
  return static_cast<Number>(static_cast<std::int64_t>(bits));
}

// What was loaded from a caller's variable, such as a vector's start, is still there if nothing stores to it.
std::optional<std::int64_t> Solver::from_stack_copy(SymbolId id, const SampledFrame& frame, int depth) {
  const ValueSymbol& symbol = execution_.values.symbol(id);
  if (symbol.block == none || body_.forest.innermost[symbol.block] != none ||
      induction_.is_stored(symbol.operands[0], none))
    return std::nullopt;
  const std::optional<std::int64_t> address =
      evaluate(induction_.at(symbol.operands[0], symbol.block), frame, depth);
  const Bytes word = address ? frame.stack.at(*address, 8) : Bytes();
  if (word.size() != 8) return std::nullopt;
  const std::int64_t bytes = symbol.parameter >> 8;
  return bytes == 8   ? std::optional(load<std::int64_t>(word))
         : bytes == 4 ? std::optional<std::int64_t>(load<std::int32_t>(word))
                      : std::nullopt;
}

std::optional<std::int64_t> Solver::from_definition(SymbolId id, const SampledFrame& frame, int depth) {
  const ValueSymbol& symbol = execution_.values.symbol(id);
  if (symbol.kind == SymbolKind::argument) {
    if (frame.caller == nullptr || symbol.parameter >= first_vector_register ||
        symbol.parameter == body_.instructions.stack_pointer) {
      return std::nullopt;
    }
    Solver& above = *frame.caller->solver;
    const auto passed = above.execution_.arguments.find(frame.caller->instruction);
    if (passed == above.execution_.arguments.end()) return std::nullopt;
    const std::uint32_t block = above.body_.find(passed->first).block;
    return above.evaluate(above.induction_.at(passed->second[symbol.parameter], block), *frame.caller, depth);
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
    return *first < 0 ? std::nullopt : std::optional(*first >> symbol.parameter);
  const std::optional<std::int64_t> second = evaluate(symbol.operands[1], frame, depth);
  std::int64_t product = 0;
  return second && !__builtin_mul_overflow(*first, *second, &product) ? std::optional(product) : std::nullopt;
}

std::optional<std::int64_t> Solver::evaluate(Value value, const SampledFrame& frame, int depth) {
  if (value.is_constant()) return value.constant;
  System& system = system_at(frame.instruction);
  auto known = system.formulas.find(value.terms);
  if (known == system.formulas.end())
    known = system.formulas.emplace(value.terms, reduce(system, {value.terms})).first;
  const Formula& formula = known->second;

  std::optional<Number> sum = formula.constant;
  const auto add = [&](const auto& part, Number weight) {
    sum = part ? std::optional(*sum + static_cast<Number>(*part) * weight) : std::nullopt;
  };
  if (!formula.symbols.empty() && depth == max_definition_depth) return std::nullopt;
  for (const auto& [symbol, weight] : formula.symbols) {
    if (sum) add(from_definition(symbol, frame, depth + 1), weight);
  }
  for (const auto& [source, weight] : formula.locations) {
    if (sum) add(read(system.sources[source], frame), weight);
  }
  // Elimination may have brought in symbols that are harder to find than the value's own.
  if (!sum && depth < max_definition_depth) {
    const std::vector<Term>& terms = execution_.values.terms(value);
    sum = 0;
    for (const Term& term : terms) {
      if (!sum) break;
      add(terms.size() > 1 ? evaluate(execution_.values.of(term.symbol), frame, depth + 1)
                           : from_definition(term.symbol, frame, depth + 1),
          term.factor);
    }
  }
  if (!sum) return std::nullopt;
  const Number result = *sum + value.constant;
  if (std::abs(result) > 0x1p62L || std::abs(result - std::rint(result)) > 0.01L) return std::nullopt;
  return std::llrint(result);
}

void Solver::restore_caller(const SampledFrame& frame, SampledFrame& caller) {
  const InstructionSet& instructions = body_.instructions;
  caller.stack = frame.stack;
  for (Register r = 0; r < instructions.general_registers; ++r) {
    const std::optional<std::int64_t> value = evaluate(execution_.argument(r), frame, max_definition_depth);
    if (!value) continue;
    caller.registers[r] = *value + (r == instructions.stack_pointer ? instructions.return_address_bytes : 0);
    caller.known_registers |= 1U << r;
  }
}

}  // namespace ov::symbols
