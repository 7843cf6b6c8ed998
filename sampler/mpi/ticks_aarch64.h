#pragma once

#include <cstdint>

namespace ov::sampler::arch {

inline std::uint64_t read_ticks() {
  std::uint64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
}

}  // namespace ov::sampler::arch
