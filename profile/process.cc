#include "profile/process.h"

#include <iterator>
#include <utility>

namespace ov::profile {
namespace {

void apply_threads(std::vector<Thread>& total, std::vector<Thread> changed) {
  const auto known = static_cast<std::ptrdiff_t>(total.size());
  for (Thread& thread : changed) {
    const auto last = total.begin() + known;
    const auto found = std::ranges::lower_bound(total.begin(), last, thread.serial, {}, &Thread::serial);
    if (found == last || found->serial != thread.serial) {
      total.push_back(std::move(thread));
      continue;
    }
    add_cells(found->cells, std::move(thread.cells));
    thread.cells = std::move(found->cells);
    *found = std::move(thread);
  }
  std::ranges::inplace_merge(total, total.begin() + known, {}, &Thread::serial);
}

}  // namespace

void Timeline::coarsen(Micros length) {
  if (slice_length >= length) return;
  for (; slice_length < length; slice_length *= 2) {
    for (TimelineCell& cell : cells) cell.slice /= 2;
    const std::vector<std::uint64_t> fine = std::exchange(samples, {});
    for (std::size_t slice = 0; slice < fine.size(); ++slice) count_samples(slice / 2, fine[slice]);
  }
  combine(cells);
}

void Timeline::spread(TimelineCell cell, Micros from, Micros to) {
  to = std::max(to, from + 1);
  const __uint128_t whole = cell.amount;
  std::uint64_t given = 0;
  for (Micros at = from; at < to;) {
    cell.slice = at / slice_length;
    at = std::min(to, (cell.slice + Micros{1}) * slice_length);
    cell.amount = static_cast<std::uint64_t>(whole * (at - from) / (to - from)) - given;
    given += cell.amount;
    if (cell.amount > 0) cells.push_back(cell);
  }
}

void Timeline::count_samples(std::size_t slice, std::uint64_t count) {
  if (count == 0) return;
  if (samples.size() <= slice) samples.resize(slice + 1);
  samples[slice] += count;
}

Micros cpu_time_of(const Process& process) {
  Micros time = process.status.start_cpu + process.status.exit_cpu + process.status.unsampled_cpu;
  for (const Thread& thread : process.threads) time += thread.cpu;
  return time;
}

void apply(Process& total, Process checkpoint) {
  // A process's first checkpoint decides how fine its slices are.
  if (total.contexts.empty()) total.timeline.slice_length = checkpoint.timeline.slice_length;
  if (checkpoint.identity != Identity{}) total.identity = std::move(checkpoint.identity);
  total.status = std::move(checkpoint.status);
  total.regions = std::move(checkpoint.regions);
  std::ranges::move(checkpoint.modules, std::back_inserter(total.modules));
  total.contexts.insert(total.contexts.end(), checkpoint.contexts.begin(), checkpoint.contexts.end());
  std::ranges::move(checkpoint.named_frames, std::back_inserter(total.named_frames));
  total.mpi.add(std::move(checkpoint.mpi));
  apply_changes(total.named_regions, std::move(checkpoint.named_regions));
  apply_changes(total.step_series, std::move(checkpoint.step_series));
  total.memory.add(std::move(checkpoint.memory));
  total.io.add(std::move(checkpoint.io));
  apply_threads(total.threads, std::move(checkpoint.threads));

  // One checkpoint by function is enough to make the lines of the whole timeline unreliable.
  total.timeline.is_detailed =
      checkpoint.timeline.is_detailed && (total.timeline.is_detailed || total.timeline.cells.empty());
  total.timeline.coarsen(checkpoint.timeline.slice_length);
  checkpoint.timeline.coarsen(total.timeline.slice_length);
  add_cells(total.timeline.cells, std::move(checkpoint.timeline.cells));
  for (std::size_t slice = 0; slice < checkpoint.timeline.samples.size(); ++slice)
    total.timeline.count_samples(slice, checkpoint.timeline.samples[slice]);
}

}  // namespace ov::profile
