// A process's calls to the collector. None leaves a descriptor open.
#pragma once

#include "interposer/origin.h"
#include "sampler/system.h"

namespace ov::interposer {

// Hands over the shared memory, first starting the collector if the host has none. Doesn't wait for an
// answer. Returns 0, or minus the error number: EBUSY if the collector is stopped or far behind.
long attach_to_collector(const Origin& origin, sampler::Header& header, long memory,
                         const sampler::SignalsBlocked&);

// Tells the collector, if there is one, that this process's CPU time is not missing from the profile.
void exclude_from_profile(const Origin& origin);

// Hands over a file that the collector may need for names. Doesn't wait, and may fail.
void offer_file(long fd);

// Waits, for a bounded time, until the collector has answered.
void await_config(const sampler::Header& header);

// Waits, for a bounded time, until the collector has saved the process: a batch system may kill it as soon as
// the last rank is gone. Prints what it has to say, or that it was lost.
void wait_until_saved(sampler::Header& header);

}  // namespace ov::interposer
