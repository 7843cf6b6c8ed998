#pragma once

namespace ov::collector {

inline constexpr int additions_in_a_round = 100;

// Of two registers: some cores add a constant in no time at all.
inline void run_additions(long rounds) {
  long sum = 1;
  asm volatile("1: .rept 100; add %2, %0; .endr; dec %1; jnz 1b"
               : "+&r"(sum), "+&r"(rounds)
               : "r"(3L)
               : "cc");
}

inline unsigned fixed_vector_bits() {
  return __builtin_cpu_supports("avx512f") ? 512 : __builtin_cpu_supports("avx") ? 256 : 128;
}

}  // namespace ov::collector
