#include "symbols/loops/values.h"

#include <algorithm>
#include <set>
#include <span>

namespace ov::symbols {
namespace {

constexpr std::size_t max_product_terms = 48;
constexpr std::size_t max_product_degree = 4;

// Machine arithmetic wraps, as in a hash function.
std::int64_t wrapping_sum(std::int64_t a, std::int64_t b, std::int64_t factor) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b) * factor);
}

}  // namespace

Values::Values() {
  number({});
}

void Values::add_symbol(ValueSymbol symbol) {
  lists_of_one_.push_back(lists_.size());
  lists_.push_back({{static_cast<SymbolId>(symbols_.size()), 1}});
  symbols_.push_back(std::move(symbol));
}

std::uint32_t Values::number(std::vector<Term> terms) {
  if (terms.size() == 1 && terms[0].factor == 1) return lists_of_one_[terms[0].symbol];
  const auto [entry, is_new] = list_numbers_.try_emplace(terms, lists_.size());
  if (is_new) lists_.push_back(std::move(terms));
  return entry->second;
}

Value Values::named(ValueSymbol symbol, std::int64_t key) {
  const auto [entry, is_new] =
      symbol_numbers_.try_emplace({symbol.kind, symbol.parameter, key, 0}, symbols_.size());
  if (is_new) add_symbol({});
  symbols_[entry->second] = std::move(symbol);
  return of(entry->second);
}

Value Values::derived(SymbolKind kind, std::int64_t parameter, Value operand, std::uint32_t block) {
  const auto [entry, is_new] =
      symbol_numbers_.try_emplace({kind, parameter, operand.constant, operand.terms + 1}, symbols_.size());
  if (is_new) add_symbol({kind, block, parameter, {operand}});
  return of(entry->second);
}

Value Values::add(Value a, Value b, std::int64_t factor) {
  const std::int64_t constant = wrapping_sum(a.constant, b.constant, factor);
  if (b.is_constant()) return {a.terms, constant};
  if (a.is_constant() && factor == 1) return {b.terms, constant};
  std::vector<Term> sum = terms(a);
  for (const Term& term : terms(b)) {
    auto position = std::ranges::lower_bound(sum, term.symbol, {}, &Term::symbol);
    if (position == sum.end() || position->symbol != term.symbol)
      position = sum.insert(position, {term.symbol, 0});
    position->factor = wrapping_sum(position->factor, term.factor, factor);
    if (position->factor == 0) sum.erase(position);
  }
  return {number(std::move(sum)), constant};
}

void Values::add_factors(SymbolId id, std::vector<SymbolId>& factors) const {
  if (symbols_[id].kind != SymbolKind::product) return factors.push_back(id);
  for (const Value operand : symbols_[id].operands) add_factors(terms(operand).front().symbol, factors);
}

// Factors are multiplied in order of their numbers, so that (a*b)*c and a*(b*c) are one symbol.
Value Values::product(SymbolId a, SymbolId b) {
  std::vector<SymbolId> factors;
  add_factors(a, factors);
  add_factors(b, factors);
  std::ranges::sort(factors);
  Value result = of(factors.front());
  for (const SymbolId factor : std::span(factors).subspan(1)) {
    result = named({SymbolKind::product, profile::none, result.terms, {result, of(factor)}}, factor);
  }
  return result;
}

std::optional<Value> Values::multiply(Value a, Value b) {
  if (terms(a).size() * terms(b).size() > max_product_terms) return std::nullopt;
  Value result = add(add({}, a, b.constant), {b.terms}, a.constant);
  for (const Term& left : terms(a)) {
    for (const Term& right : terms(b)) {
      std::vector<SymbolId> factors;
      add_factors(left.symbol, factors);
      add_factors(right.symbol, factors);
      if (factors.size() > max_product_degree) return std::nullopt;
      result = add(result, product(left.symbol, right.symbol), wrapping_sum(0, left.factor, right.factor));
    }
  }
  return result;
}

std::optional<Value> Values::divide(Value value, std::int64_t divisor) {
  if (divisor == -1) return add({}, value, -1);
  if (divisor == 0 || value.constant % divisor != 0) return std::nullopt;
  std::vector<Term> quotient = terms(value);
  for (Term& term : quotient) {
    if (term.factor % divisor != 0) return std::nullopt;
    term.factor /= divisor;
  }
  return Value{number(std::move(quotient)), value.constant / divisor};
}

Value Values::substitute(Value value, const std::function<std::optional<Value>(SymbolId)>& replacement) {
  Value result = value;
  for (const Term& term : terms(value)) {
    std::optional<Value> replaced;
    if (const ValueSymbol& each = symbols_[term.symbol]; each.kind == SymbolKind::product) {
      const Value left = each.operands[0], right = each.operands[1];
      const Value new_left = substitute(left, replacement), new_right = substitute(right, replacement);
      if (new_left != left || new_right != right) replaced = multiply(new_left, new_right);
    } else {
      replaced = replacement(term.symbol);
    }
    if (replaced) result = add(result, subtract(*replaced, of(term.symbol)), term.factor);
  }
  return result;
}

bool Values::involves(Value value, const std::function<bool(SymbolId)>& test) const {
  std::set<SymbolId> seen;
  for (std::vector<Value> pending{value}; !pending.empty();) {
    const Value next = pending.back();
    pending.pop_back();
    for (const Term& term : terms(next)) {
      if (!seen.insert(term.symbol).second) continue;
      if (test(term.symbol)) return true;
      std::ranges::copy(symbols_[term.symbol].operands, std::back_inserter(pending));
    }
  }
  return false;
}

}  // namespace ov::symbols
