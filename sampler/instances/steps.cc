#include "sampler/instances/steps.h"

namespace ov::sampler {

StepRow* StepTimers::add(const Segment& segment, std::uint64_t key, StepRow::Anchor anchor,
                         std::uint32_t anchor_id) {
  StepRow* const row =
      take_row(segment.step_rows(), segment.header().step_rows_used, segment.geometry().step_rows);
  StepRow** const entry = row != nullptr ? rows_.find_or_add(key) : nullptr;
  if (entry == nullptr) return nullptr;
  row->anchor_id = anchor_id;
  row->first_pass = now();
  std::atomic_thread_fence(std::memory_order_release);
  row->anchor = anchor;
  return *entry = row;
}

void StepTimers::end_block(StepRow& row) {
  const std::uint64_t blocks = row.timed.count / std::max<std::uint64_t>(row.block_mask + 1, 1);
  if (blocks == 0 || blocks > StepRow::max_blocks) return;  // The program has overwritten the row.
  row.block_ends[blocks - 1] = row.timed.time;
  if (blocks < StepRow::max_blocks) return;
  for (std::size_t block = 0; block < blocks / 2; ++block)
    row.block_ends[block] = row.block_ends[2 * block + 1];
  row.block_mask = 2 * row.block_mask + 1;
}

// MPI's clock strays from that of the samples over a long run, so the moments are read afresh.
void StepTimers::keep(StepRow& row, Nanos length, std::uint32_t thread) {
  const Nanos end = now();
  row.slowest.replace_shortest({length, end - length, end, row.passes - 1, thread});
}

}  // namespace ov::sampler
