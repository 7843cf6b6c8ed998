// The numbers that decide the verdict and the findings. docs/findings.md explains each rule.
// Times are microseconds, and shares run from 0 to 1.
#pragma once

#include "analysis/thresholds.h"

namespace ov::analysis::threshold {

// The verdict.

// Computing is what a job is for, so any other part with this share of the workers' time bounds it instead.
inline constexpr double outweighs_computing = 0.3;
// With fewer samples there is no verdict, unless the run is blocked most of the time.
inline constexpr std::uint64_t samples_for_verdict = 20;
// The verdict says that it covers little of the run if this much, and half the window's length, is outside
// it.
inline constexpr std::uint64_t outside_window = 1'000'000;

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
// The C library's buffers hold a page or more, so buffering can't help a mean read or write of this size.
inline constexpr std::uint64_t large_transfer_bytes = 2048;
// The loader makes a few small reads in every process, so fewer reads and writes show nothing.
inline constexpr std::uint64_t least_small_transfers = 100;

}  // namespace ov::analysis::threshold
