// What differs between processors. Each arch_*.h defines, in ov::sampler::arch:
//
//   register_count, and the indexes pc, sp, fp and return_column, which are DWARF's and libunwind's
//   Registers, with registers_at(ucontext) and capture(registers) for the calling function
//   raw_syscall, ov_call_on_stack and strip_signature
//   vdso_table_is_right, tables_need_mending and thread_locals_follow_descriptor
#pragma once

#include "sampler/rule.h"
#include "sampler/stack.h"

#if defined(__x86_64__)
#include "sampler/arch_x86_64.h"
#elif defined(__aarch64__)
#include "sampler/arch_aarch64.h"
#else
#error "ovcollect samples x86-64 and AArch64 only"
#endif

namespace ov::sampler::arch {

// The rule for code that has no unwind table, if its instructions leave no doubt.
Rule rule_from_code(std::uint64_t address);

// Whether these first instructions of a function go on after pushing its frame record. A table with one row
// for them all was written by hand, and is false.
bool runs_past_push(std::uint64_t start, std::uint64_t end);

// Follows a rule of the kind signal_return. Afterwards every register is right.
bool step_over_signal(Registers& registers, StackReader& stack);

// Rewrites what libunwind can't read in a copy of one function's call frame instructions.
void mend_table_entry(std::uint8_t* at, std::uint8_t* end);

}  // namespace ov::sampler::arch
