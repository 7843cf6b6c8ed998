// OpenMP parallel regions: their times, and the call path that their team's stacks continue into.
//
// Opening a region only saves the opener's registers. Its stack stays as it is while the region is open, so
// whichever member is sampled first unwinds it then.
#pragma once

#include "sampler/arch.h"
#include "sampler/segment.h"
#include "sampler/stack.h"
#include "sampler/system.h"

namespace ov::sampler {

struct Region;
struct Thread;

// A thread's place in a team. It lapses by itself when the region closes.
struct Membership {
  Region* region;
  std::uint32_t run;

  bool is_current() const;
};

// Kept in the opener's Thread, which is never unmapped, and used again for each region at the same depth.
struct Region {
  static constexpr int max_depth = 4;

  std::atomic<std::uint32_t> run;    // Odd while it is open.
  std::atomic<std::uint64_t> known;  // The run in the high half, and its node in the low half, once unwound.
  Thread* opener;
  Membership outer;
  int depth;
  RegionRecord* record;
  std::uint32_t team_size;
  Nanos start;  // By Pauses::clock.
  arch::Registers registers;
};

inline bool Membership::is_current() const {
  return region != nullptr && region->run.load(std::memory_order_acquire) == run;
}

// Finds a construct's RegionRecord by its run-time address. Lives in zeroed memory.
class RegionIndex {
 public:
  static constexpr std::uint32_t capacity = 8192;

  // Null if the table is full.
  RegionRecord* find(Thread& thread, std::uint64_t address, bool nested);

 private:
  struct Item {
    std::atomic<std::uint64_t> key;
    RegionRecord* record;
  };

  RegionRecord* add(Thread& thread, std::uint64_t key, std::uint64_t address, Phase phase, bool nested);

  Mutex mutex_;
  std::uint32_t size_;
  Item items_[capacity];
};

// The next region that this thread would open, for the caller to fill in its registers. Null past max_depth.
Region* next_region(Thread& thread);
// Fills them in with those of the caller of `here` that `return_address` returns to.
bool climb_to_opener(Thread& thread, Region& region, const arch::Registers& here,
                     std::uint64_t return_address);
// `address` identifies the construct. False if it can't be recorded.
bool open_region(Thread& thread, Region& region, std::uint64_t address);
void join_region(Thread& thread, Region& region, int number, int team_size);
void close_region(Thread& thread, Region& region);

}  // namespace ov::sampler
