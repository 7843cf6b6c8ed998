// Decides whether a launch, or a job with no ranks, has stopped making progress.
#pragma once

#include "analysis/aggregate/sums.h"
#include "analysis/now/now_model.h"

namespace ov::analysis {

// The first launch that has stalled and has a thread in the scope. `sums` tell which processes have exited.
std::optional<Stall> find_stall(const Now& now, const Sums& sums);

}  // namespace ov::analysis
