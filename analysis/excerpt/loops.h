#pragma once

#include "analysis/loops/stored_loops.h"

namespace ov::analysis {

// A loop's rate, trip count, strides and footprints are each one figure for the whole run. They stay only for
// the loops that ran nowhere but in the excerpt.
void forget_whole_run_figures(std::map<std::uint32_t, StoredLoop>& loops, const Model& model,
                              const Inputs& in);

}  // namespace ov::analysis
