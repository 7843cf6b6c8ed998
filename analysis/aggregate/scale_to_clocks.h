#pragma once

#include "profile/process.h"

namespace ov::analysis {

// Makes each thread's cells (its times by call path) add up to its clocks. User and kernel time add up to
// Thread::cpu. Blocked time adds up to the thread's life less `cpu` and, where it is known, `preempted`.
// Time that no sample accounts for goes to the root context, which stands for an unknown call path.
// Files hold the samples' unscaled weights, so call this before summing any cells.
void scale_to_clocks(profile::Process& process);

// After that, scales the timeline to the same totals. CPU time with no stack is spread over the slices as the
// rest of the CPU time is. Blocked time with no stack is left out, since nothing says when it was.
void scale_timeline(profile::Process& process);

}  // namespace ov::analysis
