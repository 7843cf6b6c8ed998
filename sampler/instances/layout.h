// The shared memory for what a program does again and again: its named regions, and its steps.
//
// Each row holds sums and the few slowest instances, so it never grows, and it outlives a process that is
// killed. Only the thread that took a row writes to it. The collector finds what ran in an instance from the
// times of the samples, so timing one writes no record to the log and makes no system call.
#pragma once

#include <atomic>
#include <cstdint>

#include "sampler/pauses.h"

namespace ov::sampler {

struct Instance {
  Nanos duration;  // Less pauses. 0 for an unused slot, and while the other fields change.
  Nanos start, end;
  std::uint64_t index;
  std::uint32_t thread;  // Its serial.
};

template <std::size_t capacity>
struct Slowest {
  Nanos shortest;  // An instance must be longer than this to be kept.
  std::uint64_t changes;
  Instance kept[capacity];

  [[gnu::noinline]] void replace_shortest(Instance instance) {
    Instance& slot = *std::ranges::min_element(kept, {}, &Instance::duration);
    const Nanos duration = instance.duration;
    slot.duration = instance.duration = 0;
    std::atomic_thread_fence(std::memory_order_release);
    slot = instance;
    std::atomic_thread_fence(std::memory_order_release);
    slot.duration = duration;
    shortest = std::ranges::min_element(kept, {}, &Instance::duration)->duration;
    std::atomic_thread_fence(std::memory_order_release);
    ++changes;
  }
};

// One thread's instances of one named region.
struct alignas(64) NamedRegionRow {
  static constexpr std::size_t slowest_kept = 10;

  std::uint32_t name;  // A record of the table of names. 0 until the row is in use.
  std::uint32_t thread;
  std::uint64_t calls;  // Those that have ended.
  Nanos time, least;
  Nanos recursive_time;  // The part of `time` that was inside another instance of the same region.
  // The outermost instance that has not ended, and never will if the job is killed.
  Nanos open_since;  // By Pauses::clock. 0 if there is none.
  Nanos open_start;
  std::uint64_t open_index;
  std::uint64_t untimed_calls;  // Nested too deep to be timed. They are not in `calls`.
  std::uint64_t ill_matched;
  Slowest<slowest_kept> slowest;
};

// The intervals between one thread's passes through one MPI call or OpenMP region. The analysis decides which
// of these series is the program's steps.
struct alignas(64) StepRow {
  static constexpr std::size_t slowest_kept = 32;
  static constexpr std::size_t length_classes = 144;  // See mpi::round_class_of. The last begins at 17 hours.
  static constexpr std::size_t max_blocks = 32;

  enum class Anchor : std::uint32_t { unused, mpi_call, openmp_region };
  struct Lengths {
    std::uint64_t count;
    Nanos time;
  };

  Anchor anchor;
  std::uint32_t anchor_id;  // The call's node, or the region's record.
  std::uint64_t passes;
  Nanos last_pass, paused_at_last_pass;
  Nanos work_at_last_pass, usual_work;  // For point-to-point calls: see CallCounter::is_new_pass.
  Lengths timed;                        // The intervals that touched no pause.
  std::uint64_t block_mask;
  Nanos first_pass;
  // `timed.time` after every block_mask + 1 intervals. Blocks are joined in pairs when they run out.
  Nanos block_ends[max_blocks];
  Lengths by_length[length_classes];
  Slowest<slowest_kept> slowest;
};

// Takes the next row of a table. Null if it is full.
template <class Row>
Row* take_row(Row* rows, std::atomic<std::uint32_t>& used, std::uint32_t capacity) {
  const std::uint32_t index = used.load(std::memory_order_relaxed) < capacity ? used++ : capacity;
  return index < capacity ? rows + index : nullptr;
}

}  // namespace ov::sampler
