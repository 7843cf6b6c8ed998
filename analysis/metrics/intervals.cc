#include "analysis/metrics/intervals.h"

#include <algorithm>

namespace ov::analysis {

Overlap overlap_of(const std::vector<Interval>& intervals) {
  std::vector<std::pair<Micros, std::int64_t>> changes;
  for (const Interval& interval : intervals) {
    changes.emplace_back(interval.begin, interval.weight);
    changes.emplace_back(interval.end, -static_cast<std::int64_t>(interval.weight));
  }
  std::ranges::sort(changes);
  Overlap overlap;
  std::int64_t weight = 0;
  Micros previous = 0;
  for (const auto& [moment, change] : changes) {
    if (weight > 0) overlap.covered += moment - previous;
    weight += change;
    previous = moment;
    overlap.peak = std::max<std::int64_t>(static_cast<std::int64_t>(overlap.peak), weight);
  }
  return overlap;
}

void unite(std::vector<Interval>& intervals) {
  std::ranges::sort(intervals, {}, &Interval::begin);
  std::vector<Interval> united;
  for (const Interval& next : intervals) {
    if (united.empty() || united.back().end < next.begin) united.push_back(next);
    united.back().end = std::max(united.back().end, next.end);
  }
  intervals = std::move(united);
}

Micros time_within(const std::vector<Interval>& united, Micros begin, Micros end) {
  Micros time = 0;
  for (auto at = std::ranges::upper_bound(united, begin, {}, &Interval::end);
       at != united.end() && at->begin < end; ++at) {
    time += std::min(at->end, end) - std::max(at->begin, begin);
  }
  return time;
}

}  // namespace ov::analysis
