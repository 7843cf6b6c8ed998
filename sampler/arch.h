// What differs between processors. Each arch_*.h defines, in ov::sampler::arch:
//
//   register_count, and the indexes pc, sp, fp and return_column, which are DWARF's and libunwind's
//   Registers, with registers_at(ucontext) and capture(registers) for the calling function
//   raw_syscall, ov_call_on_stack, strip_signature, and frameless_rule for code that has no unwind table
#pragma once

#if defined(__x86_64__)
#include "sampler/arch_x86_64.h"
#elif defined(__aarch64__)
#include "sampler/arch_aarch64.h"
#else
#error "ovcollect samples x86-64 and AArch64 only"
#endif
