// The events that the user named, encoded for this host's processor.
#pragma once

#include "collector/sources.h"

namespace ov::collector {

// Fills in Sources::events and Sources::counters, with a warning for each event that can't be counted here.
void add_events(const Wishes& wishes, Sources& sources);

}  // namespace ov::collector
