// Reports the kernel's counts of CPU time to the collector: the process's own, and those of its children.
#pragma once

#include "sampler/layout.h"

namespace ov::interposer {

// The CPU time of all threads, past and present.
sampler::Nanos process_cpu_time();

// At exit, and before exec.
void note_final_clocks(sampler::Header& header);

}  // namespace ov::interposer
