#pragma once

#include "analysis/steps.h"

namespace ov::analysis {

NamedRegions describe_named_regions(const Model& model, const Inputs& in);
// Nothing if no MPI call or OpenMP region recurs through much of the run.
std::optional<Steps> describe_steps(const Model& model, const Inputs& in);

// Nothing if all their calls matched.
std::optional<Warning> ill_matched_warning(const NamedRegions& regions);

// What those two share.
Instance describe_instance(const Model& model, const Inputs& in, const ProcessInstance& source);
// Adds up the work of instances by function.
std::vector<InstanceFunction> describe_work(const Inputs& in, std::span<const ProcessInstance> instances);

}  // namespace ov::analysis
