// How to get from a frame to its caller's.
//
// The frame address (DWARF's CFA) is the value that the stack pointer has in the caller. Nearly all compiled
// code has a Rule of the kind `simple`. A Row can express whatever an unwind table can.
#pragma once

#include <cstdint>
#include <iterator>

#include "sampler/arch.h"
#include "sampler/unwind/stack.h"

namespace ov::sampler {

struct Rule {
  enum class Kind : std::uint8_t {
    unknown,  // Neither a table nor the code says. The frame pointer is the last resort.
    root,     // The frame has no caller.
    simple,
    general,  // It takes a Row. In the cache, `offset` is the row's number, `return_offset` its version.
    signal_return,  // The kernel's trampoline, where it has no table.
  };

  Kind kind;
  std::uint8_t base;  // The frame address is this register plus `offset`.
  bool returns_by_register;
  std::int32_t offset;
  std::int32_t
      return_offset;  // Where the return address is, in bytes from the frame address; or its register.
  // Where the caller's value of each of arch::preserved is, in words from the frame address. 0 means that it
  // is still in the register.
  std::int16_t saved[std::size(arch::preserved)];

  // False if a simple rule can't hold that location.
  bool set_saved(std::size_t index, std::int64_t bytes) {
    saved[index] = static_cast<std::int16_t>(bytes / 8);
    return bytes != 0 && saved[index] * std::int64_t{8} == bytes;
  }
  bool operator==(const Rule&) const = default;
};

// Where a value of the caller's is. The kinds are DWARF's.
struct Location {
  enum class Kind : std::uint8_t {
    same,
    undefined,
    at_offset,      // In memory, at the frame address plus `value`.
    is_offset,      // It is the frame address plus `value`.
    in_register,    // It is register `base` plus `value`.
    at_expression,  // In memory, at the result of the `size` bytes of expression that start at `value`.
    is_expression,
  };

  Kind kind;
  std::uint8_t base;
  std::uint16_t size;
  std::int32_t value;
};

// One row of an unwind table, with copies of the expressions that it uses.
struct alignas(8) Row {
  Location frame_address;
  Location registers[arch::register_count];
  std::uint8_t return_column;
  bool is_signal_frame;  // The caller made no call: it was interrupted.
  std::uint8_t expressions[254];
};

// The row as a rule of the kind `root` or `simple`, or else a rule of the kind `general`.
Rule simplify(const Row& row);

// After a return, a link register holds the pc too.
inline void return_to(std::uint64_t return_address, arch::Registers& registers) {
  registers.at[arch::pc] = arch::strip_signature(return_address);
  registers.at[arch::return_column] = arch::strip_signature(return_address);
}

// Each of these replaces a frame's registers with its caller's. Those that a call may overwrite go stale.
// False if the rule doesn't fit the stack.
bool step_by_row(const Row& row, arch::Registers& registers, StackReader& stack);

[[gnu::always_inline]] inline bool step_by_rule(const Rule& rule, arch::Registers& registers,
                                                StackReader& stack) {
  const std::uint64_t frame = registers.at[rule.base] + rule.offset;
  std::uint64_t pc = 0;
  if (rule.returns_by_register) {
    pc = registers.at[rule.return_offset];
    // A false caller can seem to be a leaf whose link register holds its own address. That would never end.
    if (frame < registers.at[arch::sp] || arch::strip_signature(pc) == registers.at[arch::pc]) return false;
  } else if (frame <= registers.at[arch::sp] || !stack.read(frame + rule.return_offset, pc)) {
    return false;
  }
#pragma GCC unroll 16
  for (std::size_t i = 0; i < std::size(arch::preserved); ++i) {
    // A failed read leaves the register alone. In an epilogue it is restored before the table says so.
    if (rule.saved[i] != 0)
      stack.read(frame + rule.saved[i] * std::int64_t{8}, registers.at[arch::preserved[i]]);
  }
  registers.at[arch::sp] = frame;
  return_to(pc, registers);
  return true;
}

}  // namespace ov::sampler
