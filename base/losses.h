// Everything that can be lost while collecting, with what the user is told about it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ov {

// The order is part of the file format.
enum class Loss : std::uint8_t {
  log_full,
  tree_full,
  too_slow,
  thread_unsampled,
  event_unopened,
  damaged,
  event_throttled
};

struct LossKind {
  std::string_view name;
  bool counts_samples;  // The count is of lost samples. Their time stays in the thread's total.
  std::string_view cause;
  std::string_view remedy;
};

inline constexpr std::array<LossKind, 7> loss_kinds{{
    {"log_full", true, "samples were dropped because the collector did not keep up",
     "lower --rate, or leave it a share of a CPU"},
    {"tree_full", true, "samples were cut short because the process has too many distinct call paths",
     "lower --rate, or profile a shorter run"},
    {"too_slow", true, "samples were skipped because unwinding took too large a share of the thread",
     "lower --rate"},
    {"thread_unsampled", false, "threads were timed but not sampled, for lack of a timer or of memory",
     "raise `ulimit -i` or `ulimit -v`"},
    {"event_unopened", false, "times, an event could not be opened for a thread",
     "ask for fewer events, or raise `ulimit -l`"},
    {"damaged", true, "records were ignored because the program overwrote the profiler's memory",
     "look for a stray write in the program"},
    {"event_throttled", false, "times, the kernel stopped an event that overflowed too often",
     "give it a longer period, as in -e NAME@10000000"},
}};

}  // namespace ov
