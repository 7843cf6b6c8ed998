// The events that the user named, encoded for this host's processor.
#pragma once

#include "collector/events/plan.h"
#include "collector/sources.h"

namespace ov::collector {

inline constexpr std::size_t max_events = sampler::SamplingConfig::max_sources;

// Why this host's kernel won't sample the event, or the plan's own obstacle. Empty if it will.
std::string obstacle_here(const PlannedEvent& planned);

// Fills in Sources::events and Sources::counters, with a warning for what can't be counted here.
void add_events(const SourceSettings& settings, Sources& sources);

}  // namespace ov::collector
