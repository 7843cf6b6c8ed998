// Integer values as sums of symbols with constant factors, such as `a + 8*n*k + 16`. A symbol is whatever
// can't be broken down further: an argument, something loaded, a loop's iteration number, or the product of
// two others. Equal sums get equal numbers, so values compare in constant time.
#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "profile/schema.h"

namespace ov::symbols {

using SymbolId = std::uint32_t;

struct Term {
  SymbolId symbol = 0;
  std::int64_t factor = 0;

  auto operator<=>(const Term&) const = default;
};

struct Value {
  std::uint32_t terms = 0;  // Numbers a list of terms. 0 is the empty list.
  std::int64_t constant = 0;

  bool is_constant() const { return terms == 0; }
  bool is_zero() const { return terms == 0 && constant == 0; }
  Value plus(std::int64_t more) const {
    return {terms, static_cast<std::int64_t>(static_cast<std::uint64_t>(constant) + more)};
  }
  auto operator<=>(const Value&) const = default;
};

enum class SymbolKind : std::uint8_t {
  argument,   // What location `parameter` held when the function was entered.
  iteration,  // Of the loop `parameter`, from 0.
  product,    // Of its two operands.
  shifted,    // Its operand, shifted right by `parameter`.
  masked,     // Its operand, and-ed with `parameter`.
  loaded,     // From the address that is its operand. Outside loops, `parameter >> 8` is its size.
  computed,   // From its operands, in a way that we don't follow.
  chosen,     // One of its operands, where paths meet. The conditions that choose are operands too.
  carried,    // From one iteration to the next. Its operands are the first value and the next.
  data,       // A vector or floating-point result.
  returned,   // Whatever a call left.
};

// A shift by this much or more takes a number out of a register's upper half, and rounds nothing.
inline constexpr std::int64_t upper_half_shift = 28;

struct ValueSymbol {
  SymbolKind kind = SymbolKind::argument;
  std::uint32_t block = profile::none;  // Where it is made. `none` if only its operands matter.
  std::int64_t parameter = 0;
  std::vector<Value> operands;
};

class Values {
 public:
  Values();

  // The symbol of this kind that `key` identifies. Its block and operands are those of the latest call.
  Value named(ValueSymbol symbol, std::int64_t key = 0);
  // The symbol of this kind with these operands and this parameter.
  Value derived(SymbolKind kind, std::int64_t parameter, Value operand, std::uint32_t block = profile::none);
  Value iteration(std::uint32_t loop) { return named({.kind = SymbolKind::iteration, .parameter = loop}); }
  Value of(SymbolId symbol) { return {lists_of_one_[symbol]}; }

  // a + b * factor.
  Value add(Value a, Value b, std::int64_t factor = 1);
  Value subtract(Value a, Value b) { return add(a, b, -1); }
  // Empty if the product has too many terms to be of use.
  std::optional<Value> multiply(Value a, Value b);
  // Empty unless every factor and the constant are multiples of the divisor.
  std::optional<Value> divide(Value value, std::int64_t divisor);
  // Replaces the symbols for which `replacement` gives a value, inside products too.
  Value substitute(Value value, const std::function<std::optional<Value>(SymbolId)>& replacement);

  const std::vector<Term>& terms(Value value) const { return lists_[value.terms]; }
  ValueSymbol& symbol(SymbolId id) { return symbols_[id]; }
  const ValueSymbol& symbol(SymbolId id) const { return symbols_[id]; }
  // Whether a symbol in the value, or one that it was made from, passes the test.
  bool involves(Value value, const std::function<bool(SymbolId)>& test) const;

 private:
  using SymbolKey = std::tuple<SymbolKind, std::int64_t, std::int64_t, std::uint32_t>;
  struct SymbolKeyHash {
    std::size_t operator()(const SymbolKey& key) const {
      const auto [kind, parameter, first, second] = key;
      return ((static_cast<std::size_t>(first) * 1021 + parameter) * 1031 + second) * 13 +
             static_cast<std::size_t>(kind);
    }
  };

  void add_symbol(ValueSymbol symbol);
  std::uint32_t number(std::vector<Term> terms);
  Value product(SymbolId a, SymbolId b);
  void add_factors(SymbolId symbol, std::vector<SymbolId>& factors) const;

  // Deques, so that references stay valid as values are made.
  std::deque<std::vector<Term>> lists_;
  std::deque<ValueSymbol> symbols_;
  std::vector<std::uint32_t> lists_of_one_;  // By symbol.
  std::map<std::vector<Term>, std::uint32_t> list_numbers_;
  std::unordered_map<SymbolKey, SymbolId, SymbolKeyHash> symbol_numbers_;
};

}  // namespace ov::symbols
