// Divides a rank's wait for a CPU between MPI and the rest.
//
// Samples see only time on a CPU, and a rank that spins in MPI loses its CPU more or less often than one that
// computes. But the counted calls' wall time is exact, and what samples leave of it is the wait inside them.
#pragma once

#include "analysis/aggregate/profile_aggregate.h"

namespace ov::analysis {

// Of one thread, between MPI's start and end.
struct CpuWaitSplit {
  Micros cpu_in_calls = 0;
  Micros in_calls = 0;
  Micros elsewhere = 0;
};

// By thread. Unknown for one that hardly waited or is not seen in MPI, and where the counts lack some time.
// `paths` is by context.
std::vector<std::optional<CpuWaitSplit>> split_cpu_waits(const profile::Process& process,
                                                         const ProfileAggregate& aggregate,
                                                         const std::vector<std::uint32_t>& paths);

}  // namespace ov::analysis
