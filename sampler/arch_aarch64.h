#pragma once

#include <ucontext.h>

#include <cstdint>

namespace ov::sampler::arch {

inline constexpr int register_count = 33;
inline constexpr int fp = 29, return_column = 30, sp = 31, pc = 32;
inline constexpr int preserved[] = {19, 20, 21, 22, 23, 24, 25, 26, 27, 28, fp};
inline constexpr bool has_link_register = true;
// The first Linux that runs CPU timers on the way back to user mode, as major * 100 + minor.
inline constexpr int task_work_timers_since = 516;
// Where the vDSO has a table at all, its row for the signal trampoline skips the interrupted function.
inline constexpr bool vdso_table_is_right = false;
inline constexpr bool thread_locals_follow_descriptor = true;
inline constexpr int red_zone_bytes = 0;

struct Registers {
  std::uint64_t at[register_count];
};

inline Registers registers_at(const ucontext_t& context) {
  Registers registers;
  for (int i = 0; i < sp; ++i) registers.at[i] = context.uc_mcontext.regs[i];
  registers.at[sp] = context.uc_mcontext.sp;
  registers.at[pc] = context.uc_mcontext.pc;
  return registers;
}

// Stores the registers that calls preserve. They describe the calling function for as long as it runs.
// Overwriting x30 makes the compiler save the return address first, where the table then finds it.
[[gnu::always_inline]] inline void capture(Registers& registers) {
  asm volatile(
      "stp x19, x20, [%0, 152]; stp x21, x22, [%0, 168]; stp x23, x24, [%0, 184]; stp x25, x26, [%0, 200];"
      "stp x27, x28, [%0, 216]; str x29, [%0, 232]; mov x30, sp; str x30, [%0, 248];"
      "adr x30, .; str x30, [%0, 256]"
      :
      : "r"(registers.at)
      : "x30", "memory");
}

inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f) {
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = a;
  register long x1 asm("x1") = b;
  register long x2 asm("x2") = c;
  register long x3 asm("x3") = d;
  register long x4 asm("x4") = e;
  register long x5 asm("x5") = f;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
  return x0;
}

extern "C" [[gnu::visibility("hidden")]] void ov_call_on_stack(void* argument, void (*function)(void*),
                                                               void* top);

// xpaclri, spelt as the no-op that it is on a processor without pointer authentication.
inline std::uint64_t strip_signature(std::uint64_t return_address) {
  register std::uint64_t x30 asm("x30") = return_address;
  asm("hint 7" : "+r"(x30));
  return x30;
}

// Reads SVE's vector length, which unwind tables name as a register. False for any other.
bool read_special_register(std::uint64_t number, std::uint64_t& value);

}  // namespace ov::sampler::arch
