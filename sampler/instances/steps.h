// Times the intervals between a thread's passes through each MPI call and OpenMP region, from the clock
// readings that those have taken anyway.
#pragma once

#include "sampler/calls/word_map.h"

namespace ov::sampler {

// Starts as zeroed memory.
class StepTimers {
 public:
  // Null if the table is full. Such a program has many other candidates for its step.
  [[gnu::always_inline]] StepRow* row_of(const Segment& segment, StepRow::Anchor anchor,
                                         std::uint32_t anchor_id) {
    const std::uint64_t key = std::uint64_t{static_cast<std::uint32_t>(anchor)} << 32 | anchor_id;
    StepRow* const* const known = rows_.find(key);
    return known != nullptr ? *known : add(segment, key, anchor, anchor_id);
  }

  // `paused` is Pauses::total at that time.
  [[gnu::always_inline]] static void pass(StepRow& row, Nanos time, Nanos paused, std::uint32_t thread) {
    const Nanos length = time - std::min(time, row.last_pass);
    const bool is_timed = row.passes++ != 0 && paused == row.paused_at_last_pass;
    row.last_pass = time;
    row.paused_at_last_pass = paused;
    if (!is_timed) [[unlikely]]
      return;
    StepRow::Lengths& lengths =
        row.by_length[std::min<std::size_t>(ov::mpi::round_class_of(length), StepRow::length_classes - 1)];
    ++lengths.count, ++row.timed.count;
    lengths.time += length, row.timed.time += length;
    if ((row.timed.count & row.block_mask) == 0) [[unlikely]]
      end_block(row);
    // Shorter ones have no samples to show, and a loop of quick calls should not pay for keeping them.
    if (length > shortest_kept && length > row.slowest.shortest) [[unlikely]]
      keep(row, length, thread);
  }

 private:
  static constexpr Nanos shortest_kept = 10'000;

  StepRow* add(const Segment& segment, std::uint64_t key, StepRow::Anchor anchor, std::uint32_t anchor_id);
  static void end_block(StepRow& row);
  static void keep(StepRow& row, Nanos length, std::uint32_t thread);

  WordMap<StepRow*> rows_;
};

}  // namespace ov::sampler
