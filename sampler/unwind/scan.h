// Rules for code that has no unwind table: code built with -fno-asynchronous-unwind-tables, Go, hand-written
// kernels, the PLT, and code that was generated at run time. Each scan_*.cc implements this for a processor.
//
// The frame pointer is a poor guide. Much code keeps none, and a leaf seldom does, so following it would
// silently skip callers. Instead the instructions are followed to a return, noting how far the stack pointer
// moves and where saved registers are loaded from. All paths to a return agree on that, so conditional
// branches are taken at random, which also leaves every loop. A path can mislead, as after a call that never
// returns, so the unwinder accepts a rule only if it leads to an address that follows a call.
#pragma once

#include <optional>

#include "sampler/unwind/rule.h"

namespace ov::sampler::arch {

// The rule that one path through the code gives, or one of the kind `unknown`. With `in_call`, `pc` is a
// return address. Each `attempt` takes another path.
Rule rule_from_code(std::uint64_t pc, bool in_call, int attempt, MemoryReader& code);

// If a call instruction ends at this address: its target, or 0 for an indirect call. The addresses that the
// kernel and Go's runtime put on a stack as if they were return addresses count as indirect calls.
std::optional<std::uint64_t> call_before(std::uint64_t return_address, MemoryReader& code);

// Whether a table's first row, for these first instructions of a function, is one that is known to be false.
bool is_false_first_row(std::uint64_t start, std::uint64_t end, MemoryReader& code);

// Follows a rule of the kind signal_return. Afterwards every register is right.
bool step_over_signal(Registers& registers, StackReader& stack);

}  // namespace ov::sampler::arch
