#pragma once

#include "sampler/system.h"

namespace ov::interposer {

// Starts the collector on a listening socket: in a session of its own, with none of the application's
// descriptors, and where no wait() of the application's can see it. Returns 0, or minus the error number.
long spawn_collector(const char* path, long listener, const sampler::SignalsBlocked&);

}  // namespace ov::interposer
