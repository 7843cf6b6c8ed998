// No register shows that a system call has just returned, so the instructions are read.
#pragma once

#include <cerrno>

#include "sampler/system.h"

namespace ov::sampler::arch {

inline bool is_in_system_call(const ucontext_t& context) {
  constexpr std::uint32_t supervisor_call = 0xd4000001;
  std::uint32_t code[2];
  return copy_safely(code, context.uc_mcontext.pc - 4, sizeof code) &&
         (code[0] == supervisor_call || code[1] == supervisor_call);
}

inline bool may_break_wait(const ucontext_t& context) {
  const auto& registers = context.uc_mcontext.regs;
  return (static_cast<long>(registers[0]) == -EINTR || registers[8] == SYS_restart_syscall) &&
         is_in_system_call(context);
}

}  // namespace ov::sampler::arch
