// The life of a profiled process: its start, its forks and its end.
#pragma once

#include "sampler/process.h"

namespace ov::interposer {

// Runs once: from our constructor, or earlier if another library's starts a thread or a region.
void start_once();

// Before MPI starts. A process that had passed for a launcher's helper is a rank, and is profiled from here
// on.
void start_for_mpi();

// Null unless this process is being profiled.
sampler::Process* profiled_process();

// False in a child of vfork, which shares its parent's memory and must leave it alone.
bool is_own_memory();

void set_paused(bool paused);

// For _Fork, or for libc's syscall() with these first arguments. The child is not profiled.
long fork_without_handlers(long (*function)(long, long, long, long, long, long), long number, long flags);

}  // namespace ov::interposer
