// Finds the number that a symbolic value had in a sample.
//
// At a sampled instruction, each register and stack slot gives one linear equation in the function's symbols.
// Gaussian elimination, done once for each instruction, turns a wanted value into a weighted sum of
// locations. So `end - pointer` is known even if neither the array's start nor its length is.
#pragma once

#include <array>
#include <climits>
#include <unordered_map>

#include "symbols/loops/induction.h"
#include "symbols/loops/register_samples.h"

namespace ov::symbols {

class Solver;

// What a sample shows of one frame of its stack.
struct SampledFrame {
  Solver* solver = nullptr;
  Address instruction = 0;  // Where it starts.
  // Null for the sampled frame. Any other gets a register from its callee, when that is first wanted.
  const SampledFrame* callee = nullptr;
  mutable std::uint32_t known_registers = 0, sought_registers = 0;
  mutable std::array<std::uint64_t, first_vector_register> registers;
  StackCopy stack;
  // Null unless it is known to have called this function directly.
  const SampledFrame* caller = nullptr;

  std::optional<std::int64_t> operator[](Value value) const;
  bool knows(Register r) const;
};

class Solver {
 public:
  Solver(const FunctionBody& body, Execution& execution, Induction& induction)
      : body_(body), execution_(execution), induction_(induction) {}

  // `value` is in terms of iteration numbers.
  std::optional<std::int64_t> evaluate(Value value, const SampledFrame& frame, int depth = 0);
  // A register as it was when the frame's caller made the call.
  std::optional<std::int64_t> register_of_caller(Register r, const SampledFrame& frame);

 private:
  // 64 bits of precision hold any address exactly.
  using Number = long double;
  using Weights = std::vector<std::pair<std::uint32_t, Number>>;
  // Stands for: the weighted symbols, plus the weighted locations, plus the constant.
  struct Formula {
    Weights symbols;
    Weights locations;
    Number constant = 0;
  };
  struct Source {
    std::uint32_t location = 0;
    Register base = no_register;  // For a stack slot, which is at `offset` from this register.
    std::int64_t offset = 0;
    bool is_narrow = false;
  };
  struct Recipe {
    Formula formula;
    // From this depth of definitions on, no sample at the instruction shows the value.
    int hopeless_depth = INT_MAX;
  };
  struct System {
    std::vector<Source> sources;
    std::vector<Formula> equations;  // Each is zero. Its last symbol has weight 1, and is in no later one.
    std::unordered_map<std::uint32_t, Recipe> recipes;  // By Value::terms.
  };

  System& system_at(Address instruction);
  void add_equation(System& system, Source source, Value value);
  Formula reduce(const System& system, Value value) const;
  std::optional<Number> from_formula(const Formula& formula, const System& system, const SampledFrame& frame,
                                     int depth);
  std::optional<Number> from_terms(Value value, const SampledFrame& frame, int depth);
  std::optional<std::int64_t> read(const Source& source, const SampledFrame& frame);
  std::optional<std::int64_t> from_stack_copy(SymbolId symbol, const SampledFrame& frame, int depth);
  std::optional<std::int64_t> from_definition(SymbolId symbol, const SampledFrame& frame, int depth);

  // For a value that this sample doesn't show, though another might.
  std::nullopt_t miss() {
    ++misses_;
    return std::nullopt;
  }

  const FunctionBody& body_;
  Execution& execution_;
  Induction& induction_;
  std::unordered_map<Address, System> systems_;
  std::uint64_t misses_ = 0;
};

}  // namespace ov::symbols
