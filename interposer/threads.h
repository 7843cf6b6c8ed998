// Gives every thread of the application a sampler::Thread, for as long as it runs.
#pragma once

#include "sampler/thread.h"

namespace ov::interposer {

// For the main thread, or the one thread of a forked child.
void start_first_thread(sampler::Process& process, sampler::Nanos start, const sampler::SignalsBlocked&);

// Each stays in our handler until Process::halted_until, which this sets to never.
void halt_other_threads(sampler::Process& process);

bool has_any_samples();

std::size_t private_bytes_per_thread();

// In the child of a fork.
void forget_threads();

}  // namespace ov::interposer
