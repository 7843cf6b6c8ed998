// What a thread logs about the memory that it touches first. docs/memory.md has the method.
#pragma once

#include "sampler/records.h"

namespace ov::sampler::memory {

// The size of a transparent huge page, where the base page has 4 KiB.
inline constexpr std::uint64_t huge_page_bytes = std::uint64_t{2} << 20;

struct TouchRecord {
  static constexpr RecordKind kind = RecordKind::touch;

  enum class Extent : std::uint8_t {
    around,   // A sampled fault. It stands for about `bytes` near its address.
    exact,    // All of the `bytes` from its address on were touched.
    unknown,  // The process grew by `bytes`, at addresses that nothing recorded.
  };

  std::uint32_t node;
  std::uint16_t cpu;
  Extent extent;
  std::uint64_t address;
  std::uint64_t bytes;
  std::uint64_t peak_bytes;  // The most that the process has had resident so far. 0 if that is unknown.
  std::uint8_t is_reused;    // Not 0 if the pages were resident, and an allocator has handed them out again.
};

}  // namespace ov::sampler::memory
