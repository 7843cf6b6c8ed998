#include "sampler/stack.h"

#include "sampler/system.h"

namespace ov::sampler {

void StackBounds::follow(std::uint64_t sp) {
  if (!is_main || sp >= low) return;
  // msync fails on any hole, and the kernel keeps one below the main stack.
  const std::uint64_t page = sp & ~(system_info.page_size - 1);
  if (system_call(SYS_msync, page, low - page, MS_ASYNC) == 0) low = page;
}

// Nothing below the stack pointer is read directly: a runtime may have put guard pages there. Nor is anything
// when the thread is on another stack, which may be carved out of its own.
StackReader::StackReader(const StackBounds& bounds, std::uint64_t sp) : bounds_(bounds) {
  if (!bounds.holds(sp) || bounds.high - sp < 8) return;
  first_ = sp;
  span_ = bounds.high - sp - 7;
}

bool StackReader::read_elsewhere(std::uint64_t address, std::uint64_t& word) {
  if (address % 8 != 0) return false;
  const std::uint64_t start = address & ~(chunk_size - 1);
  if (start != chunk_start_) {
    chunk_start_ = 1;
    if (!copy_safely(chunk_, start, chunk_size)) return false;
    chunk_start_ = start;
  }
  word = chunk_[(address - start) / 8];
  return true;
}

}  // namespace ov::sampler
