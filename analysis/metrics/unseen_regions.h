// Some OpenMP runtimes open their regions without our knowing: one that is linked into the program, and one
// that reports to no tool or to another. The stacks still show it: the runtime runs the program's code, and
// no region is around.
#pragma once

#include <optional>
#include <string>

#include "analysis/aggregate/profile_aggregate.h"

namespace ov::analysis {

// What to tell the user, if such regions took a share of the time that matters.
std::optional<std::string> unseen_regions_warning(const ProfileAggregate& aggregate);

}  // namespace ov::analysis
