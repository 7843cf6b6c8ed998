// What ran in one instance of a named region, or in one step.
#pragma once

#include "collector/instances/sample_history.h"
#include "profile/instances/instances.h"
#include "sampler/layout.h"

namespace ov::collector {

// Fills in the work of `instance` from the samples of its span. Those that count are its own thread's, and
// other threads' in an OpenMP region. For a named region they must also be under it: `name` is then its
// record in the table of names, and otherwise 0. The result's contexts are still nodes.
void add_sampled_work(profile::Instance& instance, std::span<const SampleHistory::Sample> samples,
                      std::uint32_t name, std::span<const sampler::Node> nodes);

}  // namespace ov::collector
