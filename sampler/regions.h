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

// What a team is to run, where the runtime was given a body of ours in its place.
struct RegionBody {
  void (*body)(void*);
  void* data;
  const void* runtime;

  bool operator==(const RegionBody&) const = default;
};

// Kept in the opener's Thread, which is never unmapped, and used again for each region at the same depth.
struct alignas(256) Region {
  static constexpr int max_depth = 4;
  static constexpr std::uint32_t run_count = 1 << 20;
  static constexpr std::size_t body_count = 16;

  // A member reads only these as it joins. They seldom change, so it finds them in its own cache.
  Thread* opener;
  int depth;
  RegionBody bodies[body_count];  // By the hash of the body.

  alignas(128) std::atomic<std::uint32_t> run;  // Odd while it is open. It wraps at run_count.
  std::atomic<std::uint64_t> known;  // The run in the high half, and its node in the low half, once unwound.
  Membership outer;
  RegionRecord* record;
  std::uint32_t team_size;
  Nanos start;  // By Pauses::clock.
  arch::Registers registers;
};

// What the opener hands to its team. It is one word, which a runtime passes on with its own data, so that a
// member need fetch nothing from the opener's cache.
class Ticket {
 public:
  Ticket() = default;
  explicit Ticket(Membership team, std::size_t region_body = 0)
      : bits_(reinterpret_cast<std::uint64_t>(team.region) / alignof(Region) * per_region +
              region_body * Region::run_count + team.run) {}

  Region* region() const { return reinterpret_cast<Region*>(bits_ / per_region * alignof(Region)); }
  const RegionBody& region_body() const { return region()->bodies[bits_ % per_region / Region::run_count]; }
  std::uint32_t run() const { return bits_ % Region::run_count; }

 private:
  static constexpr std::uint64_t per_region = Region::body_count * Region::run_count;
  static_assert(per_region / alignof(Region) <= 1 << 16, "an address takes 48 bits");

  std::uint64_t bits_ = 0;
};

inline bool Membership::is_current() const {
  return region != nullptr && region->run.load(std::memory_order_acquire) == run;
}

// Finds a construct's RegionRecord by its run-time address. Lives in zeroed memory.
class RegionIndex {
 public:
  static constexpr std::uint32_t capacity = 65536;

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
void join_region(Thread& thread, Ticket ticket, int number, int team_size);
void close_region(Thread& thread, Region& region);

}  // namespace ov::sampler
