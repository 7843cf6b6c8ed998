// Every number that decides what a report says. docs/metrics.md explains each rule.
// Times are microseconds, and shares run from 0 to 1.
#pragma once

#include <cstdint>

namespace ov::analysis::threshold {

// Scaling samples to clocks.

// Assumed where a file doesn't give the kernel's tick: the longest of any common kernel.
inline constexpr std::uint64_t longest_tick = 10'000;
// Samples may miss a thread's CPU clock by this many periods, and by this many standard deviations of its
// sampled kernel time. A larger gap is time that could not be placed.
inline constexpr double sampling_error = 2;
// A thread that waits for a CPU for this share of its time shares that CPU.
inline constexpr double shares_cpu = 0.1;

// CPU time outside the threads' clocks.

// A process's start, exit or unsampled threads have a row of their own from this much. Less stands under the
// program's entry point.
inline constexpr std::uint64_t least_unsampled_row = 3'000;
// What a thread may use after it has read its clock for the last time.
inline constexpr std::uint64_t longest_thread_exit = 200;
// The share of the CPU time in unsampled processes from which the report warns.
inline constexpr double warned_not_sampled = 0.02;

}  // namespace ov::analysis::threshold
