// Accounts for the CPU time by which a process's clock exceeds the sum of its threads' clocks: its start,
// its exit, and threads that have no record. scale_to_clocks calls both functions.
#pragma once

#include "profile/process.h"

namespace ov::analysis {

// Before scaling. A thread runs on for a moment after it has last read its clock, and with thousands of
// threads that adds up. This gives each thread its part of Status::unsampled_cpu.
void extend_ended_threads(profile::Process& process);

// After scaling. Moves what is left in Status into cells: under [process start] and [process exit] in the
// main thread, whose life grows by as much, and under [not sampled].
void add_unsampled_time(profile::Process& process);

}  // namespace ov::analysis
