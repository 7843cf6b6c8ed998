// Runs a function on symbols, to learn what each register and stack slot holds at each instruction.
//
// Blocks are visited in order. The first pass assumes that no loop changes anything. A location that comes
// back to a loop's header with another value gets a `carried` symbol there, and the pass is repeated until no
// more are found. So a register that is spilled and restored keeps its value, as it would not if every
// location that a loop writes were taken to change.
#pragma once

#include <set>

#include "symbols/loops/function_body.h"
#include "symbols/loops/values.h"

namespace ov::symbols {

// The values of the registers, then of the stack slots. Slots past its end hold what they did at entry.
using Locations = std::vector<Value>;

struct Execution {
  struct StackSlot {
    Value address;
    std::uint8_t bytes = 8;
  };
  struct MemoryUse {
    FunctionBody::Point point;
    Value address;
  };

  // `watched` are the addresses whose locations are wanted.
  Execution(const FunctionBody& body, const std::set<Address>& watched);

  bool is_on_stack(Value address) const { return stack_bases.contains(address.terms); }
  Value argument(std::uint32_t location) {
    return values.named({.kind = SymbolKind::argument, .parameter = location});
  }

  Values values;
  bool is_complete = false;  // Otherwise nothing here can be trusted.
  std::vector<StackSlot> slots;
  std::set<std::uint32_t> stack_bases;  // The term lists that the stack pointer has had.
  std::set<std::uint32_t> narrow;       // The term lists that 32-bit arithmetic read or made.
  // By the instruction's address: before it runs or, for a call, after it.
  std::map<Address, Locations> watched_locations;
  std::map<Address, Locations> arguments;  // Before each watched call.
  // By block.
  std::vector<Value> conditions;  // What its last branch tests.
  std::vector<std::vector<MemoryUse>> memory_uses;
  std::vector<std::map<std::uint32_t, Value>> carried;  // By location.
};

}  // namespace ov::symbols
