// The syscall instruction leaves its return address in rcx. To restart a call, the kernel moves the program
// counter back by the instruction's two bytes.
#pragma once

#include <sys/syscall.h>
#include <ucontext.h>

#include <cerrno>

namespace ov::sampler::arch {

inline bool is_in_system_call(const ucontext_t& context) {
  const greg_t* const registers = context.uc_mcontext.gregs;
  return registers[REG_RCX] == registers[REG_RIP] || registers[REG_RCX] - 2 == registers[REG_RIP];
}

inline bool may_break_wait(const ucontext_t& context) {
  const greg_t* const registers = context.uc_mcontext.gregs;
  return is_in_system_call(context) &&
         (registers[REG_RAX] == -EINTR || registers[REG_RAX] == SYS_restart_syscall);
}

}  // namespace ov::sampler::arch
