#include "sampler/unwind/stack.h"

#include "sampler/system.h"

namespace ov::sampler {

bool MemoryReader::fetch(std::uint64_t address) {
  ++fetches_;
  start_ = address & ~(chunk_size - 1);
  size_ = copy_safely(chunk_, start_, chunk_size) ? chunk_size : 0;
  return size_ != 0;
}

void StackBounds::follow(std::uint64_t sp) {
  if (!is_main || sp >= low) return;
  // msync fails if the range has a hole, and the kernel keeps one below the main stack.
  const std::uint64_t page = sp & ~(system_info.page_size - 1);
  if (system_call(SYS_msync, page, low - page, MS_ASYNC) == 0) low = page;
}

}  // namespace ov::sampler
