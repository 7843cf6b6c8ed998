#pragma once

#include "analysis/loops/stored_loops.h"

namespace ov::analysis {

// Fills in `rate_source` up to `gigabytes_per_s`, and `own_cycles`. The loop's work is known by then.
void add_rates(const Model& model, const StoredLoop& stored, HotLoop& loop);

}  // namespace ov::analysis
