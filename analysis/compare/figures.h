// The formulas that the parts of a comparison share.
#pragma once

#include "analysis/compare/study.h"
#include "analysis/metrics/sample_weight.h"

namespace ov::analysis {

// N, counting the ranks that were not sampled as like those that were.
std::uint32_t job_workers(const Model& model);

// What T is a mean over.
double rank_count(const Model& model);

// The variance that samples of this weight give a time that is a mean over `members`.
double sampling_variance(double weight, double time, double members);

// A thread's total comes from its clock, so something with nearly all the time has less sampling variance
// than its count of samples suggests. This is the factor, for something with that coverage.
double variance_factor(double coverage_pct);

// `variance` is that of the difference, if it is known.
Change change_of(double before, double after, std::optional<double> variance);

// `times` is in ascending order.
Repeats repeats_of(const std::vector<double>& times);

// Of the medians. It is beyond its error if chance would give it less than once in 100, or if the two ranges
// don't overlap.
Change change_between(const Repeats& before, const Repeats& after);

// Whether a change of time between two runs is large enough for the verdict to speak of.
bool is_notable(const Study& study, double difference);

// From 0 to 1. `figures` may be null.
double blocked_share(const CodeFigures* figures);

// These two are for StudyKind::before_after.
RunChange describe_change(const Study& study);
// Whether most of the function's time is blocked time, in the run where it takes longer.
bool changed_off_cpu(const Study& study, const StudyObject& function);

// For Study::limits.
std::vector<Limit> find_limits(const Study& study);

}  // namespace ov::analysis
