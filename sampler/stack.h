// Reading a stack that may be anything: every address comes from unwind tables, which can be false.
#pragma once

#include <cstdint>

namespace ov::sampler {

// Where a thread's own stack is. All of [low, high) can be read.
struct StackBounds {
  std::uint64_t low;
  std::uint64_t high;
  std::uint64_t root_floor;  // The thread's first frame is at or above this.
  bool is_main;              // It grows downwards, and is never unmapped.

  bool holds(std::uint64_t address) const { return address >= low && address < high; }
  // Lowers `low`, if the main stack has grown down to `sp`.
  void follow(std::uint64_t sp);
};

// Reads within the bounds directly, and all else (an alternate stack, a coroutine's) through the kernel.
class StackReader {
 public:
  StackReader(const StackBounds& bounds, std::uint64_t sp);

  bool read(std::uint64_t address, std::uint64_t& word) {
    if (address - first_ >= span_) return read_elsewhere(address, word);
    __builtin_memcpy(&word, reinterpret_cast<const void*>(address), sizeof word);
    return true;
  }

  // False where a table says "no caller" part of the way up the thread's own stack.
  bool could_be_root(std::uint64_t sp) const { return !bounds_.holds(sp) || sp >= bounds_.root_floor; }

 private:
  static constexpr std::uint64_t chunk_size = 1024;

  bool read_elsewhere(std::uint64_t address, std::uint64_t& word);

  const StackBounds& bounds_;
  std::uint64_t first_ = 0;
  std::uint64_t span_ = 0;
  std::uint64_t chunk_start_ = 1;
  std::uint64_t chunk_[chunk_size / 8];
};

}  // namespace ov::sampler
