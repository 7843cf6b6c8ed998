#pragma once

namespace ov::collector {

inline constexpr int additions_in_a_round = 100;

inline void run_additions(long rounds) {
  long sum = 1;
  asm volatile("1: .rept 100; add %0, %0, %2; .endr; subs %1, %1, 1; b.ne 1b"
               : "+&r"(sum), "+&r"(rounds)
               : "r"(3L)
               : "cc");
}

// NEON's. SVE's length is the kernel's to say.
inline unsigned fixed_vector_bits() {
  return 128;
}

}  // namespace ov::collector
