// Memory that an allocator hands out again, without having returned it to the kernel.
//
// Its new owner takes no page fault. So a leak that is cut from a freed temporary would belong to the
// temporary. As with Fill, blocks are sampled by their addresses: one that holds a multiple of 2 MiB is
// logged under the call path that allocated it, as far as it is resident already.
#pragma once

#include "sampler/memory/records.h"
#include "sampler/segment.h"

namespace ov::sampler::memory {

// Smaller blocks go straight to the allocator.
inline constexpr std::uint64_t least_watched_block = 16 << 10;

struct Allocation {
  std::uint64_t start, size;
  const void* function;
  // These two, and the words above the frame, tell most callers apart without unwinding.
  const void *return_address, *frame;
};

// Keeps a loop of large allocations cheap. A part of Touches.
class ReuseFilter {
 public:
  // False if the last block logged at `boundary` had this caller and size, or if too many have been due.
  bool is_due(const Allocation& block, std::uint64_t boundary, Nanos (*clock)());

  static constexpr Nanos mean_interval = 400'000;  // A hundred times what logging a block takes.
  static constexpr std::uint64_t longest_burst = 256;

 private:
  std::uint32_t latest_[128];  // By boundary.
  std::uint32_t seen_[128];    // By boundary, size and direct caller.
  Nanos paid_until_;
};

// For the wrappers of malloc and its relatives, once the call has succeeded.
void note_allocation(const Allocation& block);

}  // namespace ov::sampler::memory
