#pragma once

#include <set>
#include <string>

#include "analysis/aggregate/profile_aggregate.h"

namespace ov::analysis {

// Why the Python functions of some of these processes have no names: a line for each reason.
std::set<std::string> python_warnings(const std::vector<const ProcessSums*>& processes);

}  // namespace ov::analysis
