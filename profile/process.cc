#include "profile/process.h"

#include <iterator>

namespace ov::profile {
namespace {

template <class Row>
void add_cells(Table<Row>& total, const Table<Row>& more) {
  if (more.empty()) return;
  const std::size_t ordered = total.size();
  total.insert(total.end(), more.begin(), more.end());
  combine(total, ordered);
}

void apply_threads(std::vector<Thread>& total, std::vector<Thread> changed) {
  const auto known = static_cast<std::ptrdiff_t>(total.size());
  for (Thread& thread : changed) {
    const auto last = total.begin() + known;
    const auto found = std::ranges::lower_bound(total.begin(), last, thread.serial, {}, &Thread::serial);
    if (found == last || found->serial != thread.serial) {
      total.push_back(std::move(thread));
      continue;
    }
    add_cells(found->cells, thread.cells);
    add_cells(found->event_cells, thread.event_cells);
    thread.cells = std::move(found->cells);
    thread.event_cells = std::move(found->event_cells);
    *found = std::move(thread);
  }
  std::ranges::inplace_merge(total, total.begin() + known, {}, &Thread::serial);
}

}  // namespace

void Timeline::coarsen(Micros length) {
  if (slice_length >= length) return;
  for (; slice_length < length; slice_length *= 2) {
    for (TimelineCell& cell : cells) cell.slice /= 2;
  }
  combine(cells);
}

void apply(Process& total, Process checkpoint) {
  if (checkpoint.identity != Identity{}) total.identity = std::move(checkpoint.identity);
  total.status = std::move(checkpoint.status);
  total.regions = std::move(checkpoint.regions);
  std::ranges::move(checkpoint.modules, std::back_inserter(total.modules));
  total.contexts.insert(total.contexts.end(), checkpoint.contexts.begin(), checkpoint.contexts.end());
  apply_threads(total.threads, std::move(checkpoint.threads));

  total.timeline.coarsen(checkpoint.timeline.slice_length);
  checkpoint.timeline.coarsen(total.timeline.slice_length);
  add_cells(total.timeline.cells, checkpoint.timeline.cells);
}

}  // namespace ov::profile
