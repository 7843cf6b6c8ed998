// Reads a thread's stack: directly where that is certain to be safe, and through the kernel elsewhere.
#pragma once

#include "sampler/unwind/memory.h"

namespace ov::sampler {

// Where a thread's own stack is. All of [low, high) can be read.
struct StackBounds {
  std::uint64_t low;
  std::uint64_t high;
  std::uint64_t root_floor;  // The thread's first frame is at or above this.
  bool is_main;              // The main stack grows downwards, and is never unmapped.

  bool holds(std::uint64_t address) const { return address >= low && address < high; }
  // Lowers `low`, if the main stack has grown down to `sp`.
  void follow(std::uint64_t sp);
};

class StackReader {
 public:
  StackReader(const StackBounds& bounds, std::uint64_t sp) : bounds_(bounds) { start_at(sp); }

  // Says that `sp` is, or was when a signal came, the thread's real stack pointer. If it is on the thread's
  // own stack, what lies above it is read directly from now on. What lies below never is: a runtime may have
  // put guard pages there.
  void start_at(std::uint64_t sp) {
    if (!bounds_.holds(sp) || bounds_.high - sp < 8) return;
    first_ = sp;
    span_ = bounds_.high - sp - 7;
  }

  bool read(std::uint64_t address, std::uint64_t& word) {
    if (address - first_ >= span_) return address % 4 == 0 && elsewhere_.read(address, word);
    __builtin_memcpy(&word, reinterpret_cast<const void*>(address), sizeof word);
    return true;
  }

  bool is_own_stack(std::uint64_t address) const { return bounds_.holds(address); }
  // False where a table says "no caller" part of the way up the thread's own stack.
  bool could_be_root(std::uint64_t sp) const { return !bounds_.holds(sp) || sp >= bounds_.root_floor; }
  std::uint32_t fetches() const { return elsewhere_.fetches(); }

 private:
  const StackBounds& bounds_;
  std::uint64_t first_ = 0;
  std::uint64_t span_ = 0;
  MemoryReader elsewhere_;  // For an alternate signal stack, or a coroutine's.
};

}  // namespace ov::sampler
