// Some OpenMP runtimes open their regions without our knowing: one that is linked into the program, and one
// that reports to no tool or to another. The stacks still show it: the runtime runs the program's code, and
// no region is around.
#pragma once

#include <optional>

#include "analysis/aggregate/profile_aggregate.h"
#include "analysis/model/warnings.h"

namespace ov::analysis {

// Nothing unless such regions took a share of the time that matters.
std::optional<warning::UnseenOpenMpRegions> find_unseen_regions(const ProfileAggregate& aggregate);

}  // namespace ov::analysis
