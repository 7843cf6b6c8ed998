// The rows that hold what was measured: an amount of one metric at one call path.
#pragma once

#include <algorithm>

#include "base/kinds.h"
#include "base/metrics.h"
#include "profile/schema.h"

namespace ov::profile {

// What one thread measured with exactly this stack. Context 0 holds what has no known stack.
struct Cell {
  std::uint32_t context = 0;
  Phase phase = Phase::startup;
  Metric metric = Metric::user;
  std::uint64_t samples = 0;  // For blocked time, recorded waits, until scale_to_clocks has used them.
  std::uint64_t amount = 0;   // The sum of each sample's own weight, in the metric's unit.

  static void fields(auto& self, auto&& field) {
    field(1, self.context, Differences{});
    field(2, self.phase);
    field(3, self.metric);
    field(4, self.samples);
    field(5, self.amount);
  }
  bool operator==(const Cell&) const = default;

  std::uint64_t key() const {
    return std::uint64_t{context} << 32 | static_cast<std::uint64_t>(phase) << 8 | index(metric);
  }
  void add(const Cell& other) {
    samples += other.samples;
    amount += other.amount;
  }
};

// What one thread measured with this stack, in one slice of time.
struct TimelineCell {
  std::uint32_t context = 0;
  std::uint32_t slice = 0;
  Metric metric = Metric::user;
  std::uint64_t amount = 0;
  std::uint32_t thread = 0;  // Its Thread::serial, if the timeline is detailed.

  static void fields(auto& self, auto&& field) {
    field(1, self.context, Differences{});
    field(2, self.slice, Differences{});
    field(3, self.metric);
    field(4, self.amount);
    field(5, self.thread, Differences{});
  }
  bool operator==(const TimelineCell&) const = default;

  __uint128_t key() const {
    return __uint128_t{thread} << 64 | std::uint64_t{context} << 32 | slice << 8 | index(metric);
  }
  void add(const TimelineCell& other) { amount += other.amount; }
};

// Slice i covers [i, i + 1) * slice_length. Its times are the samples' weights, not yet scaled to the clocks.
struct Timeline {
  // What the collector writes.
  static constexpr std::uint32_t max_slices = 1024;
  static constexpr Micros first_slice_length = 4'000;
  // What the format allows. A slice's length is the shortest one times a power of two.
  static constexpr std::uint32_t slice_limit = 1 << 16;
  static constexpr Micros shortest_slice = 1'000;

  Micros slice_length = first_slice_length;  // Doubles whenever the slices run out.
  Table<TimelineCell> cells;                 // Ordered by key.
  // Whether a cell tells its thread and its instruction, and events have cells too. Otherwise a cell is a
  // time of all threads, and its context is any instruction of the same function under the same caller.
  bool is_detailed = false;
  std::vector<std::uint64_t> samples;  // Of CPU time, by slice. Slices past its end had none.

  static void fields(auto& self, auto&& field) {
    field(1, self.slice_length);
    field(3, self.cells);
    field(4, self.is_detailed);
    field(5, self.samples);
  }
  bool operator==(const Timeline&) const = default;

  // Merges slices in pairs until they are at least this long.
  void coarsen(Micros length);
  // Appends cells that share the amount of `cell` evenly between two moments. They are not yet in order.
  void spread(TimelineCell cell, Micros from, Micros to);
  void count_samples(std::size_t slice, std::uint64_t count);
};

// Orders a table of cells, and sums those with the same key. The first `ordered` are in order already.
template <class Row>
void combine(Table<Row>& cells, std::size_t ordered = 0) {
  const auto before = [](const Row& a, const Row& b) { return a.key() < b.key(); };
  if (!std::is_sorted(cells.begin() + ordered, cells.end(), before))
    std::sort(cells.begin() + ordered, cells.end(), before);
  std::inplace_merge(cells.begin(), cells.begin() + ordered, cells.end(), before);
  std::size_t kept = 0;
  for (const Row& cell : cells) {
    if (kept > 0 && cells[kept - 1].key() == cell.key()) {
      cells[kept - 1].add(cell);
    } else {
      cells[kept++] = cell;
    }
  }
  cells.resize(kept);
}

// Adds `more` to a table that is in order, and keeps it so. The table is usually much the longer, and is only
// read once and moved in blocks.
template <class Row>
void add_cells(Table<Row>& total, Table<Row> more) {
  combine(more);
  std::vector<std::size_t> places;  // Of the cells with new keys, which move to the front of `more`.
  auto place = total.begin();
  for (const Row& cell : more) {
    place = std::find_if(place, total.end(), [key = cell.key()](const Row& row) { return row.key() >= key; });
    if (place != total.end() && place->key() == cell.key()) {
      place->add(cell);
    } else {
      more[places.size()] = cell;
      places.push_back(place - total.begin());
    }
  }
  std::size_t end = total.size();
  total.resize(end + places.size());
  for (std::size_t i = places.size(); i-- > 0; end = places[i]) {
    std::move_backward(total.data() + places[i], total.data() + end, total.data() + end + i + 1);
    total[places[i] + i] = more[i];
  }
}

template <class Row>
std::uint64_t sum_of(const Table<Row>& cells, Metric metric) {
  std::uint64_t sum = 0;
  for (const Row& cell : cells) sum += cell.metric == metric ? cell.amount : 0;
  return sum;
}

}  // namespace ov::profile
