#include "sampler/memory/reuse.h"

#include "sampler/thread.h"

namespace ov::sampler::memory {

void note_allocation(const Allocation& block) {
  const std::uint64_t end = block.start + block.size;
  // The allocator itself may have touched the last page, to write the next block's header.
  const auto is_inside = [&](std::uint64_t page) { return page + system_info.page_size <= end; };
  const std::uint64_t first = (block.start + huge_page_bytes - 1) & ~(huge_page_bytes - 1);
  Thread* const thread = is_inside(first) ? Touches::watched_thread() : nullptr;
  if (thread == nullptr || !thread->touches.reuse.is_due(block, first, now) || is_fresh(first)) return;

  // The block may end in fresh pages, where the heap has grown for it.
  std::uint64_t resident = 1, limit = (end - system_info.page_size - first) / huge_page_bytes + 1;
  while (resident < limit) {
    const std::uint64_t middle = (resident + limit) / 2;
    is_fresh(first + middle * huge_page_bytes) ? limit = middle : resident = middle + 1;
  }
  const std::uint64_t bytes = std::min(end, first + resident * huge_page_bytes) - block.start;
  Touches::log_buffer(reinterpret_cast<std::uint64_t>(block.function), block.start, bytes, true);
}

}  // namespace ov::sampler::memory
