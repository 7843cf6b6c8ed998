#include "collector/events.h"

#include <cstring>
#include <map>

namespace ov::collector {
namespace {

perf_event_attr sampling_attributes(const Encoding& encoding, std::uint64_t period) {
  perf_event_attr attributes{.type = encoding.type, .config = encoding.config};
  attributes.config1 = encoding.config1;
  attributes.config2 = encoding.config2;
  attributes.sample_period = period;
  return attributes;
}

std::string refusal_text(int error) {
  if (error == ENOENT || error == ENODEV) return "its kernel offers no such counter";
  if (error == EACCES || error == EPERM || error == ENOSYS) return "perf events are refused";
  return std::string("its kernel won't sample that: ") + std::strerror(error);
}

}  // namespace

std::string obstacle_here(const PlannedEvent& planned) {
  if (!planned.obstacle.empty()) return planned.obstacle;
  for (const Encoding& encoding : planned.encodings) {
    if (!try_event(sampling_attributes(encoding, planned.event.period))) return refusal_text(errno);
  }
  return {};
}

void add_events(const SourceSettings& settings, Sources& sources) {
  if (settings.events.empty() && settings.presets.empty()) return;
  std::map<std::string, std::string> names_by_obstacle;
  for (PlannedEvent& planned : plan_events(settings.events, settings.presets, this_processor())) {
    profile::Event& event = planned.event;
    std::string obstacle = obstacle_here(planned);
    const bool has_number = sources.events.size() < max_events;
    if (!has_number || (obstacle.empty() && sources.counters.size() + planned.encodings.size() > max_events))
      obstacle = "a thread can have " + std::to_string(max_events) + " counters";
    event.counted = obstacle.empty();
    if (event.counted) {
      for (const Encoding& encoding : planned.encodings) {
        sources.counters.push_back({.event = static_cast<std::uint32_t>(sources.events.size()),
                                    .attributes = sampling_attributes(encoding, event.period)});
      }
    } else {
      std::string& names = names_by_obstacle[obstacle];
      names += (names.empty() ? "" : ", ") + event.name;
    }
    if (event.counted && planned.period_raised) {
      sources.warnings.push_back("the period of " + event.name + " was raised to " +
                                 std::to_string(event.period) + ", to leave the program time to run");
    }
    if (has_number) sources.events.push_back(std::move(event));
  }
  for (const auto& [obstacle, names] : names_by_obstacle) {
    sources.warnings.push_back(std::string("the host cannot count ")
                                   .append(names)
                                   .append(" (")
                                   .append(obstacle)
                                   .append("); time is still profiled. See `ovcollect events`"));
  }
}

}  // namespace ov::collector
