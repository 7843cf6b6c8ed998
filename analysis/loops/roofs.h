// The roofs of a roofline plot, for one thread in double precision.
#pragma once

#include "analysis/loops/instruction_costs.h"
#include "analysis/model.h"

namespace ov::analysis {

// A model of a core knows its arithmetic and its first cache, and nothing beyond.
std::vector<Roof> modelled_roofs(const profile::Processor& processor, const ProcessorPorts& ports,
                                 std::span<const InstructionCost> references);

// Takes about half a second on this host. Throws profile::Error if the job ran on another kind of processor.
std::vector<Roof> measure_roofs(const Model& model, const std::optional<profile::Processor>& processor);

}  // namespace ov::analysis
