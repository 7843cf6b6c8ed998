#pragma once

#include <ucontext.h>

#include <cstdint>

namespace ov::sampler::arch {

inline constexpr int register_count = 17;
inline constexpr int fp = 6, sp = 7, pc = 16, return_column = 16;
inline constexpr int preserved[] = {3, fp, 12, 13, 14, 15};
inline constexpr bool has_link_register = false;
// The first Linux that runs CPU timers on the way back to user mode, as major * 100 + minor.
inline constexpr int task_work_timers_since = 510;
inline constexpr bool vdso_table_is_right = true;
inline constexpr bool thread_locals_follow_descriptor = false;
// What a function may use below its stack pointer.
inline constexpr int red_zone_bytes = 128;

struct Registers {
  std::uint64_t at[register_count];
};

// Where each register is in a ucontext_t.
inline constexpr int context_order[register_count] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                                      REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                                      REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};

inline Registers registers_at(const ucontext_t& context) {
  Registers registers;
  for (int i = 0; i < register_count; ++i) registers.at[i] = context.uc_mcontext.gregs[context_order[i]];
  return registers;
}

// Stores the registers that calls preserve. They describe the calling function for as long as it runs.
[[gnu::always_inline]] inline void capture(Registers& registers) {
  asm volatile(
      "mov %%rbx, 24(%0); mov %%rbp, 48(%0); mov %%rsp, 56(%0); mov %%r12, 96(%0); mov %%r13, 104(%0);"
      "mov %%r14, 112(%0); mov %%r15, 120(%0); lea 0(%%rip), %%rax; mov %%rax, 128(%0)"
      :
      : "D"(registers.at)
      : "rax", "memory");
}

inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 asm("r10") = d;
  register long r8 asm("r8") = e;
  register long r9 asm("r9") = f;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
               : "rcx", "r11", "memory");
  return number;
}

extern "C" [[gnu::visibility("hidden")]] void ov_call_on_stack(void* argument, void (*function)(void*),
                                                               void* top);

inline std::uint64_t strip_signature(std::uint64_t return_address) {
  return return_address;
}

// No unwind table needs a register other than those of Registers.
inline bool read_special_register(std::uint64_t, std::uint64_t&) {
  return false;
}

}  // namespace ov::sampler::arch
