// The time that one sample stands for. A thread's rate falls as it ages, so code that runs late has fewer and
// heavier samples than the run's mean rate suggests.
#pragma once

#include "analysis/model.h"

namespace ov::analysis {

// The mean over the run.
double sample_weight(const Model& model);

// For a part of the run. These are never less than the run's mean. `figures` may be null.
double sample_weight(const Model& model, Micros cpu, std::uint64_t samples);
double sample_weight(const Model& model, const CodeFigures* figures);

// The largest among the well-sampled functions, for a test that may apply to any of them. 0 with no samples.
double heaviest_sample_weight(const Model& model);

}  // namespace ov::analysis
