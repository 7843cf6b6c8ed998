#pragma once

#include "interposer/origin.h"
#include "sampler/segment.h"

namespace ov::interposer {

// Makes and maps the process's shared memory, within its limits, and describes the process in it.
// Returns the descriptor, or minus the error number.
long create_shared_memory(sampler::Segment& segment, const Origin& origin, sampler::Nanos start);

// The soft limit, or a very large number.
std::uint64_t resource_limit(int resource);

}  // namespace ov::interposer
