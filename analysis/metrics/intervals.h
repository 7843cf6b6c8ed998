#pragma once

#include "analysis/model/basics.h"

namespace ov::analysis {

// Something that lasts from `begin` until just before `end`.
struct Interval {
  Micros begin = 0;
  Micros end = 0;
  std::uint64_t weight = 1;
};

struct Overlap {
  std::uint64_t peak = 0;  // The most weight at any moment.
  Micros covered = 0;      // The time with any.
};

Overlap overlap_of(const std::vector<Interval>& intervals);

// Leaves them in order, with no two that overlap.
void unite(std::vector<Interval>& intervals);

// How much of the time from `begin` to `end` is covered by intervals that were united.
Micros time_within(const std::vector<Interval>& united, Micros begin, Micros end);

}  // namespace ov::analysis
