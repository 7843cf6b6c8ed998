// Every number that decides what a report says. docs/metrics.md and docs/findings.md explain each rule.
// Those of MPI and of loops are beside their code, in the same namespace.
// Times are microseconds, and shares run from 0 to 1.
#pragma once

#include <cstdint>

namespace ov::analysis::threshold {

// What a report means by "mostly": more than this share.
inline constexpr double mostly = 0.5;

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
// With this share of a rank's start-up under no call path, the part before MPI_Init is unknown.
inline constexpr double startup_in_doubt = 0.3;
// A process may end this long after its command seems to: the kernel gives its start in hundredths of a
// second.
inline constexpr std::uint64_t process_start_error = 50'000;
// With a smaller share of complete stacks, the report warns.
inline constexpr double complete_stacks = 0.95;
// It warns of samples that never arrived from this much CPU time, and this share of all of it.
inline constexpr std::uint64_t least_missing_samples = 100'000;
inline constexpr double warned_missing_samples = 0.1;
// It warns of OpenMP regions that could not be followed from this share of the CPU time.
inline constexpr double warned_unseen_regions = 0.02;
// An excerpt warns of time that it can't assign to its part of the run from this share of all time.
inline constexpr double warned_outside_excerpt = 0.05;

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

// The verdict.

// Computing is what a job is for, so any other part with this share of the workers' time bounds it instead.
inline constexpr double outweighs_computing = 0.3;
// With fewer samples there is no verdict, unless the run is blocked most of the time.
inline constexpr std::uint64_t samples_for_verdict = 20;
// The verdict says that it covers little of the run if this much, and half the window's length, is outside
// it.
inline constexpr std::uint64_t outside_window = 1'000'000;

// Comparisons.

// The verdict speaks of a change from this much time, and this share of the shorter run.
inline constexpr double least_notable_change = 20'000;
inline constexpr double notable_change = 0.05;
// A limit of scaling is listed from this share of the largest run. Losses too small to name add up to an
// unexplained rest, so that needs the larger share.
inline constexpr double listed_limit = 0.01;
inline constexpr double listed_unexplained = 0.1;
// This many samples on one thread, with none on the others, are no accident.
inline constexpr double samples_of_serial_work = 8;
// Work that all workers do is repeated if its time changes by less than this share as they get more.
inline constexpr double repeated_work = 0.2;

// The gate of --fail-if-slower.

// It fails a run only if the noise rules out a slowdown this share under the limit, and passes it only if the
// noise rules out one this share over it.
inline constexpr double gate_margin = 0.5;
// Starting and ending a process varies by this much.
inline constexpr double least_gate_noise = 10'000;
// On a busy machine, a process can be blocked this long before it is sampled, as the collector starts. Only
// with MPI is that outside the window.
inline constexpr double longest_start = 100'000;
// A machine is idle if no worker waits for a CPU for more than this share of the window. Such waits are the
// operating system's own noise, which every run has.
inline constexpr double idle_machine = 0.02;
// Neighbours on a core or in a cache change the CPU time of the same work. Without repeats, a parallel run of
// one second is taken to vary by this share, and a longer one by less, as the square root of its length.
inline constexpr double speed_noise = 0.3;
inline constexpr double speed_noise_if_idle = 0.1;
// Of this many repeats or more, one is left out if it is this many standard deviations from the others.
inline constexpr std::uint64_t repeats_to_drop_one = 5;
inline constexpr double odd_repeat = 10;

// When a finding is shown.

// The least saving, and its least share of the window. Time that every job has some of needs the larger
// share.
inline constexpr double least_saving = 50'000;
inline constexpr double worth_fixing = 0.05;
inline constexpr double worth_fixing_if_usual = 0.1;
// Every MPI library takes a few tenths of a second to start, which no user can change.
inline constexpr double slow_startup = 1'000'000;
// A helper is busy if it wants a CPU for this share of a window of at least this length.
inline constexpr double helper_wants_cpu = 0.2;
inline constexpr std::uint64_t window_with_helper = 200'000;
// A worker moves too often from this many migrations, and one in each such span of its life.
inline constexpr std::uint64_t many_migrations = 100;
inline constexpr std::uint64_t between_migrations = 20'000;
// Code with no source lines matters from these shares of the application's user time, and of all CPU time.
inline constexpr double no_lines_of_user_time = 0.2;
inline constexpr double no_lines_of_cpu_time = 0.05;

}  // namespace ov::analysis::threshold
