// The model of an excerpt.
#pragma once

#include "analysis/steps.h"

namespace ov::analysis {

// Takes out of the model's core what the processes' starts and ends, and the collectors' files, put there.
void fit_core_to_excerpt(const ExcerptPlan& plan, Job& job, Run& run, ProfileAggregate& aggregate);

// Runs the steps whose figures are true of an excerpt. The model's other parts stay empty.
Model finish_excerpt(Model model, const Inputs& in, const ExcerptPlan& plan);

}  // namespace ov::analysis
