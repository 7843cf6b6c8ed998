#pragma once

#include <cstdint>

namespace ov::sampler::arch {

inline std::uint64_t read_ticks() {
  return __builtin_ia32_rdtsc();
}

}  // namespace ov::sampler::arch
