// An excerpt is a report on a part of each thread's time: a span of the run, the time under one function, or
// that in one named region. docs/when.md has the rules.
//
// Most figures other than samples are totals of the whole run, and an excerpt must never show those. So three
// lists say what can be narrowed, and all else is unknown until it is added to them:
//
//   analysis/excerpt/cut.cc       the fields of a process's record
//   analysis/excerpt/finish.cc    the steps that make the model
//   report/excerpt/excerpt.cc     the tables; report/html/page/main.js has the pages
#pragma once

#include <algorithm>

#include "analysis/model/basics.h"

namespace ov::analysis {

// On the job's time axis, which starts with its first process.
struct TimeSpan {
  Micros from = 0;
  Micros to = 0;

  Micros length() const { return excess(to, from); }
  TimeSpan within(TimeSpan other) const { return {std::max(from, other.from), std::min(to, other.to)}; }
};

struct Excerpt {
  std::optional<TimeSpan> span;        // The one asked for, moved to the nearest edges of slices.
  Micros slice_length = 0;             // Of those slices.
  Micros run_length = 0;               // From the first process's start to the last one's end.
  std::vector<std::string> functions;  // The full names that Scope::under matches, in order.
};

}  // namespace ov::analysis
