#pragma once

#include "collector/clock.h"
#include "profile/process.h"

namespace ov::collector {

// Fills in all of a thread's record but its cells and its entry. `facts` has its end and its final clocks.
void describe_thread(profile::Thread& thread, const sampler::ThreadFacts& facts, Nanos process_start);

void add_cpu_use(profile::Table<profile::CpuUse>& cpus, std::uint32_t cpu, profile::Micros time);

}  // namespace ov::collector
