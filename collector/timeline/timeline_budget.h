// Keeps a timeline's size bounded, however long the process runs and however much code it meets.
//
// A short run keeps every sample. Once there are too many cells, two things give way:
//
// 1. Slices merge in pairs while the threads' functions alone fill most of the budget, down to 64 slices.
// 2. Small cells of one thread, slice and metric are joined two at a time. The amount goes to one of the two,
//    drawn in proportion to their amounts (the pivotal method of unequal-probability sampling).
//
// The second is like sampling less often. Each thread's total in each slice stays exact, large cells stay as
// they are, and every instruction keeps its amount on average. Instructions of one function are joined first,
// so a function's amount in a slice is off by less than one small cell.
#pragma once

#include <random>
#include <span>

#include "profile/cells.h"

namespace ov::collector {

class TimelineBudget {
 public:
  static constexpr std::size_t cells_of_process = 6144;
  static constexpr std::size_t cells_of_busy_thread = 256;
  static constexpr std::uint32_t least_slices = 64;

  // `functions` has, by context, one that stands for its function under the same caller. It may be empty.
  void enforce(profile::Timeline& timeline, std::span<const std::uint32_t> functions = {});

 private:
  std::size_t next_check_ = cells_of_process;
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same samples give the same file.
};

}  // namespace ov::collector
