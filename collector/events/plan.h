// From the names that a user gave to what a processor must count. Nothing here opens an event.
#pragma once

#include "collector/events/catalogue.h"
#include "collector/events/presets.h"
#include "collector/events/processor.h"
#include "profile/event.h"

namespace ov::collector {

// NAME[@PERIOD].
struct NamedEvent {
  std::string name;
  std::optional<std::uint64_t> period;
  bool well_formed = true;
};

struct PlannedEvent {
  profile::Event event;
  std::vector<Encoding> encodings;  // One for each kind of core.
  std::string obstacle;             // Why it can't be counted. Else empty.
  bool period_raised = false;
};

// The words of a list, without blanks around them and without empty ones.
std::vector<std::string> split_list(std::string_view list, char separator);

NamedEvent parse_event(std::string_view text);

// Each name once, in the order of presets().
std::vector<std::string> preset_names();

// With no processor, the first of that name for any. Null if there is none. Case doesn't matter.
const Preset* find_preset(const std::string& name, const Processor* processor);

// Both lists are separated by commas. A preset that has no events for this processor stands as one event.
std::vector<PlannedEvent> plan_events(std::string_view events, std::string_view presets,
                                      const Processor& processor);

}  // namespace ov::collector
