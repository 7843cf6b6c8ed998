// OpenMP parallel regions: their times, and the call path that their team's stacks continue into.
//
// A worker's own stack ends in the OpenMP runtime, but its time belongs under the function that opened the
// region. Unwinding at every opening would cost too much, so the opener only saves its registers. Its stack
// stays as it is while the region is open, and whichever member is sampled first unwinds it then.
#pragma once

#include "sampler/arch.h"
#include "sampler/segment.h"
#include "sampler/system.h"
#include "sampler/unwind/modules.h"
#include "sampler/unwind/stack.h"

namespace ov::sampler {

struct Region;
struct Thread;

// A thread's place in a team. It stops being current when the region closes, with no action by the member.
struct Membership {
  Region* region;
  std::uint32_t run;

  bool is_current() const;
};

// The function that a team is to run. libgomp is given a function of ours in its place, which calls this one.
struct RegionBody {
  void (*body)(void*);
  void* data;
  const void* runtime;
  std::uint64_t end_call;  // The CallState::Current of a member that has run it.

  bool operator==(const RegionBody&) const = default;
};

// Kept in the opener's Thread, which is never unmapped, and used again for each region at the same depth.
struct alignas(256) Region {
  static constexpr int max_depth = 40;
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
  std::uint32_t site;  // The node of the call that opened it, or 0. Each call path has its own.
  Nanos start;         // By Pauses::clock.
  // The named regions that the opener had open: RegionFrames' size and key.
  std::uint32_t named_regions;
  std::uint64_t named_regions_key;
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

// Turns the address by which a runtime knows a region into that of its construct. Called once for each.
using ConstructFinder = std::uint64_t (*)(std::uint64_t address);

// Finds the RegionRecord of a `parallel` construct by its address in memory. Lives in zeroed memory.
class RegionIndex {
 public:
  static constexpr std::uint32_t capacity = 1 << 15;

  // Null if the construct is in no module, or if the table is full, which is counted as a loss.
  RegionRecord* find(Thread& thread, std::uint64_t address, bool nested, ConstructFinder);

 private:
  // An item holds only while its library stays loaded. If another takes the address, it is pointed elsewhere.
  struct alignas(8) Target {
    std::uint32_t record;
    LoadId load;
  };
  struct Item {
    std::uint64_t key;
    std::uint32_t next;  // Items are numbered from 1.
    std::atomic<Target> target;
  };

  std::atomic<std::uint32_t>& bucket_of(std::uint64_t key) { return buckets_[mix(key) >> 52]; }
  Item* item_of(std::uint64_t key);
  RegionRecord* add(Thread& thread, std::uint64_t key, std::uint64_t address, Phase phase, bool nested,
                    ConstructFinder);

  Mutex mutex_;  // For adding. No handler takes it.
  std::atomic<bool> is_full_;
  std::uint32_t item_count_, record_count_;
  std::atomic<std::uint32_t> buckets_[1 << 12];
  Item items_[capacity];
};

// The next region that this thread would open, for the caller to fill in its registers. Null past max_depth.
Region* next_region(Thread& thread);
// Fills them in with those of the caller of `here` that `return_address` returns to.
bool climb_to_opener(Thread& thread, Region& region, const arch::Registers& here,
                     std::uint64_t return_address);
// `address` identifies the construct. False if it can't be recorded.
bool open_region(Thread& thread, Region& region, std::uint64_t address, ConstructFinder = nullptr);
void join_region(Thread& thread, Ticket ticket, int number, int team_size);
void close_region(Thread& thread, Region& region);

}  // namespace ov::sampler
