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
  event_throttled,
  regions_full,
  modules_full,
  stack_too_deep,
  regions_too_deep,
  mpi_uncounted,
  names_full,
  ticks_unfair,
  named_regions_full,
  io_uncounted,
  streams_uncounted,
};

// The report's warning reads "<count> <cause>; <remedy>", so each cause is worded to follow a number.
struct LossKind {
  std::string_view name;
  bool counts_samples;  // The count is of lost samples. Their time stays in the thread's total.
  std::string_view cause;
  std::string_view remedy;
};

inline constexpr std::array<LossKind, 17> loss_kinds{{
    {"log_full", true, "samples were dropped because the collector did not keep up",
     "lower --rate, or leave some CPU time free for the collector"},
    {"tree_full", false,
     "samples lost their outer callers and are listed under [truncated], because the process has too many "
     "distinct call paths",
     "lower --rate, or profile a shorter run"},
    {"too_slow", true,
     "samples reused the previous call path, because unwinding took over a fifth of the thread's CPU time",
     "lower --rate"},
    {"thread_unsampled", false,
     "threads were not sampled, for lack of a timer or of memory, so their CPU time is shown as [unknown]",
     "raise `ulimit -i`, `ulimit -v` or `ulimit -f`"},
    {"event_unopened", false, "attempts to open an event for a thread failed",
     "ask for fewer events, or raise `ulimit -l`"},
    {"damaged", true, "records were ignored because the program overwrote the profiler's memory",
     "look for a stray write in the program"},
    {"event_throttled", false, "times the kernel throttled an event, because it fired too often",
     "give it a longer period, as in -e NAME@10000000"},
    {"regions_full", false,
     "runs of OpenMP regions were not timed, because the process has too many distinct regions",
     "their functions' times are right; raise `ulimit -v` or `ulimit -f` if either is set"},
    {"modules_full", false,
     "frames have no name, because the process used more libraries than its table holds",
     "raise `ulimit -v` or `ulimit -f` if they are set; the limit is then 16,000 libraries"},
    {"stack_too_deep", false, "stacks had over 1,000 different functions, and lack some in their middle",
     "self times, and the outermost and innermost callers, are still right"},
    {"regions_too_deep", false,
     "times, an OpenMP region was not recorded, because it was nested in 40 others",
     "the functions' times are still right"},
    {"mpi_uncounted", false, "MPI calls or messages were not counted, for lack of memory",
     "raise `ulimit -v` or `ulimit -f`"},
    {"names_full", false, "Python functions show as [name not recorded], because the process has too many",
     "lower --rate, or profile a shorter run"},
    {"ticks_unfair", true,
     "samples are shown as [unknown], because the timer engine samples only at kernel ticks, and their "
     "threads ran between ticks",
     "use a host that allows perf events, or give each thread a CPU of its own"},
    {"named_regions_full", false,
     "calls of ovcollect_begin or ovcollect_end were ignored, because the threads together use too many "
     "names",
     "use fewer names; raise `ulimit -v` or `ulimit -f` if either is set"},
    {"io_uncounted", false, "calls on files were not counted, for lack of memory",
     "raise `ulimit -v` or `ulimit -f`"},
    {"streams_uncounted", false,
     "processes' reads and writes through C streams were not counted, because libc's tables for them could "
     "not be changed",
     "their other calls on files were counted"},
}};

}  // namespace ov
