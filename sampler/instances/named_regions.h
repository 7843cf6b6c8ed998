// What ovcollect_begin and ovcollect_end do. docs/regions.md says what ill-matched calls mean.
#pragma once

#include <string_view>

#include "sampler/calls/call_sites.h"

namespace ov::sampler {

void begin_named_region(Thread& thread, const Caller& caller, std::string_view name);
// A name with null data stands for the innermost region.
void end_named_region(Thread& thread, std::string_view name);
// As a thread ends. Each that is still open counts as ill-matched.
void end_all_named_regions(Thread& thread);

}  // namespace ov::sampler
