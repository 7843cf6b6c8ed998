// Every number that decides what a report says. docs/metrics.md explains each rule.
// Times are microseconds, and shares run from 0 to 1.
#pragma once

#include <cstdint>

namespace ov::analysis::threshold {

// Which threads and processes count.

// A thread or process is busy if it runs, or is ready to run, for this share of the time.
inline constexpr double busy = 0.25;
// From this share it hardly waits, and a process that is blocked meanwhile is taken to wait for it.
inline constexpr double hardly_waits = 0.8;
// A thread is a worker, and a process counts in the efficiencies, from this share of the largest one's work.
inline constexpr double real_work = 0.05;
// A main thread that sleeps in pthread calls for this share of the other workers' life only waits for them.
inline constexpr double only_joins = 0.9;
// A parent and its child take turns if each runs for this share of the time in which the other is blocked.
inline constexpr double parent_fills_turn = 0.8;
inline constexpr double child_fills_turn = 0.5;

// Efficiencies and quality.

// With less worker time there are no efficiencies: it is what rounding leaves of a run that was always
// paused.
inline constexpr double shortest_rated = 1'000;
// CPU time with no stack gives the parallel efficiency a lower bound from this share of the workers' time.
inline constexpr double efficiency_in_doubt = 0.02;
// A process may end this long after its command seems to: the kernel gives its start in hundredths of a
// second.
inline constexpr std::uint64_t process_start_error = 50'000;
// With a smaller share of complete stacks, the report warns.
inline constexpr double complete_stacks = 0.95;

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

// The hot path.

// It goes on to a callee that has this share of its caller's time, and this share of the first frame's.
inline constexpr double hot_callee = 0.25;
inline constexpr double hot_path = 0.05;

// Python.

// The share of the run in the interpreter from which `slow_python` is shown, and that of one function.
inline constexpr double slow_python = 0.1, slow_python_function = 0.03;
// A function with less of its interpreter time in the evaluation loop spends it in a few calls of built-in C
// code, as to compress or to sort, which no rewriting of its loops would speed up.
inline constexpr double least_bytecode = 0.03;

}  // namespace ov::analysis::threshold
