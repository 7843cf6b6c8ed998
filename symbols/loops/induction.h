// How values change from one iteration of a loop to the next.
//
// A carried symbol that grows by the same step in each iteration is an induction variable, and is replaced by
// `first value + step * iteration number`. An address is then a polynomial in the iteration numbers of the
// loops around it, and its stride in each loop is the factor of that loop's number.
#pragma once

#include "profile/loops/hot_loop.h"
#include "symbols/loops/execution.h"

namespace ov::symbols {

using profile::AccessPattern;

struct Change {
  AccessPattern pattern = AccessPattern::regular;
  Value step;  // If it is regular.

  bool is_regular() const { return pattern == AccessPattern::regular; }
  bool is_invariant() const { return is_regular() && step.is_zero(); }
};

// A value that moves by `step` in each iteration.
struct Counter {
  Value value;
  Value step;

  bool operator==(const Counter&) const = default;
};

// A test, made in every iteration, that ends the loop when a counter reaches zero.
struct CountedExit {
  Counter distance;
  Value first_distance;       // In iteration 0.
  bool is_inclusive = false;  // The loop goes on at zero, and ends once past it.
  bool is_exact = false;      // The distance is zero when the loop ends.
  bool is_at_top = false;     // The iteration that fails the test does no work.
  bool is_only = false;       // Nothing else ends the loop early.
  bool counts_lanes = false;

  // How many iterations start at or after the one with this distance.
  double iterations(double distance, double step) const;
};

class Induction {
 public:
  Induction(const FunctionBody& body, Execution& execution);

  // A value of the execution, as it is in this block, in terms of iteration numbers.
  Value at(Value value, std::uint32_t block);
  // For a result of at(). The iteration numbers of the loops inside `loop` stay as they are.
  Change change(Value value, std::uint32_t loop);
  Value in_first_iteration(Value value, std::uint32_t loop);

  const std::optional<CountedExit>& exit(std::uint32_t loop) const { return exits_[loop]; }
  // The loop's induction variables.
  std::vector<Counter> counters(std::uint32_t loop);
  // Whether the function has a store to this address inside the loop, or anywhere for `none`.
  bool is_stored(Value address, std::uint32_t loop) const;

 private:
  struct Variable {
    std::uint32_t loop;
    Value first;
    Value step;
  };

  void find_variables(std::uint32_t loop);
  std::optional<CountedExit> find_exit(std::uint32_t loop);
  std::optional<CountedExit> counted_exit(std::uint32_t loop, std::uint32_t block, bool leaves_if_taken);
  bool mentions(Value value, SymbolId symbol) const;
  Value after_loop(Value value, std::uint32_t loop);
  std::optional<Change> change_of_upper_half(const ValueSymbol& shifted, std::uint32_t loop);
  AccessPattern pattern_of(SymbolId symbol, std::uint32_t loop);
  AccessPattern find_pattern(SymbolId symbol, std::uint32_t loop);

  const FunctionBody& body_;
  Execution& execution_;
  Values& values_;
  std::map<SymbolId, Variable> variables_;
  std::vector<std::optional<CountedExit>> exits_;
  std::multimap<Value, std::uint32_t> stores_;  // Addresses, with their blocks.
  // These two are cleared when a variable is found.
  std::map<SymbolId, Value> expansions_;
  std::map<std::pair<SymbolId, std::uint32_t>, AccessPattern> patterns_;  // `regular` means invariant.
  int depth_ = 0;
};

}  // namespace ov::symbols
