// The formulas that the parts of a comparison share.
#pragma once

#include "analysis/compare/study.h"

namespace ov::analysis {

// N, counting the ranks that were not sampled as like those that were.
std::uint32_t job_workers(const Model& model);

// What T is a mean over.
double rank_count(const Model& model);

// The time that one sample stands for.
double sample_weight(const Model& model);

// The variance that sampling gives a time that is a mean over `members`.
double sampling_variance(const Model& model, double time, double members);

// `variance` is that of the difference, if it is known.
Change change_of(double before, double after, std::optional<double> variance);

// Fills in Study::limits and Study::verdict.
void explain_scaling(Study& study);
void explain_change(Study& study);

}  // namespace ov::analysis
