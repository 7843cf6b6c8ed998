// How many iterations of the source loop one iteration of a machine loop does.
//
// Code that was vectorised or unrolled N times is periodic: each kind of arithmetic is done on a multiple of
// N elements, and each element that it loads or stores has a partner one Nth of the stride further on. A loop
// over a structure's fields can look the same, but a compiler must also have rounded the trip count down to a
// multiple of N, unless that count is a constant.
#pragma once

#include "symbols/loops/function_model.h"

namespace ov::symbols {

// One memory operand in a loop's own code.
struct ArrayOperand {
  const Operation* operation = nullptr;
  Value address;               // In terms of iteration numbers.
  unsigned element_bytes = 0;  // 0 if nothing tells.
};

struct Unrolling {
  std::optional<std::uint32_t> unrolled;
  std::uint32_t jammed = 1;  // As in profile::HotLoop.
};

// `operations` are those of the loop that ever run, in order.
Unrolling find_unrolling(FunctionModel& model, std::uint32_t loop,
                         std::span<const Operation* const> operations,
                         std::span<const ArrayOperand> operands);

// The size of the elements that operations[index] loads or stores, from the arithmetic that uses or made
// them.
unsigned element_bytes_of(std::span<const Operation* const> operations, std::size_t index);

// What the code shows of the source iterations that an unrolled loop leaves to the code around it.
struct Remainder {
  // The values that were shifted or masked on the way to the loop's trip count. The count that the compiler
  // rounded down is among them.
  std::vector<Value> counts;
  std::uint32_t held_back = 0;  // Iterations that were taken off before that.
  bool may_exist = false;
};

Remainder find_remainder(FunctionModel& model, std::uint32_t loop, std::uint32_t unrolled,
                         std::span<const ArrayOperand> operands);

}  // namespace ov::symbols
