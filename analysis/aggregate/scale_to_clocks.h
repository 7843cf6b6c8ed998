#pragma once

#include "profile/process.h"

namespace ov::analysis {

// Makes each thread's cells add up to its clocks: user and kernel time to Thread::cpu, and blocked time to
// what is left of its life after `cpu` and `preempted` (where that is known). Time that no sample accounts
// for goes to the root context. Files hold the samples' own weights, so this comes before any sum.
void scale_to_clocks(profile::Process& process);

// After that, scales the timeline to the same totals. CPU time with no stack is spread over the slices as the
// rest of the CPU time is. Blocked time with no stack is left out, since nothing says when it was.
void scale_timeline(profile::Process& process);

}  // namespace ov::analysis
