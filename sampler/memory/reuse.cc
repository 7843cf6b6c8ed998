#include "sampler/memory/reuse.h"

#include "sampler/thread.h"

namespace ov::sampler::memory {
namespace {

// `operator new` and its like have small frames, so their return addresses are among these words. Small
// numbers, such as a loop's counter, are left out.
std::uint64_t hash_of_words_above(const void* frame) {
  constexpr std::uint64_t words = 4, lowest_code = 4 << 20, least_page = 4096;
  const auto start = reinterpret_cast<std::uint64_t>(frame);
  // The stack may end with this page.
  const std::uint64_t count = std::min(words, (-start % least_page) / sizeof(std::uint64_t));
  std::uint64_t hash = 0;
  for (std::uint64_t i = 0; i < count; ++i) {
    if (const std::uint64_t word = static_cast<const std::uint64_t*>(frame)[i]; word >= lowest_code)
      hash = mix(hash + word);
  }
  return hash;
}

}  // namespace

bool ReuseFilter::is_due(const Allocation& block, std::uint64_t boundary, Nanos (*clock)()) {
  const std::uint64_t caller = reinterpret_cast<std::uint64_t>(block.return_address) +
                               (reinterpret_cast<std::uint64_t>(block.frame) << 16);
  const std::uint64_t key = mix(mix(caller) + boundary / huge_page_bytes + (block.size << 27));
  const std::uint32_t owner = (key ^ hash_of_words_above(block.frame)) >> 32;
  std::uint32_t& latest = latest_[boundary / huge_page_bytes % std::size(latest_)];
  if (latest == owner) return false;
  // Temporaries that take turns at one address must leave some of the allowance for a block that is new.
  std::uint32_t& seen = seen_[key % std::size(seen_)];
  const std::uint64_t burst = seen == key >> 32 ? longest_burst / 2 : longest_burst;
  const Nanos time = clock();
  if (paid_until_ > time + burst * mean_interval) return false;
  paid_until_ = std::max(paid_until_, time) + mean_interval;
  seen = key >> 32;
  latest = owner;
  return true;
}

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
