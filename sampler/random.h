#pragma once

#include <cstdint>

namespace ov::sampler {

// A linear congruential generator, with Knuth's constants. Only its upper bits are of use.
inline std::uint64_t next_random(std::uint64_t& state) {
  return state = state * 6364136223846793005 + 1442695040888963407;
}

}  // namespace ov::sampler
