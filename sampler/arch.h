// What differs between processors. Each arch_*.h defines, in ov::sampler::arch:
//
//   register_count, and the indexes pc, sp, fp and return_column, which are DWARF's
//   preserved: the registers that a function must restore before it returns
//   Registers, with registers_at(ucontext) and capture(registers) for the calling function
//   raw_syscall, ov_call_on_stack, strip_signature and read_special_register
//   has_link_register, vdso_table_is_right and thread_locals_follow_descriptor
#pragma once

#if defined(__x86_64__)
#include "sampler/arch_x86_64.h"
#elif defined(__aarch64__)
#include "sampler/arch_aarch64.h"
#else
#error "ovcollect samples x86-64 and AArch64 only"
#endif
