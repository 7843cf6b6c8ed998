#include "collector/events.h"

#include <perfmon/pfmlib.h>

#include "job/text.h"

namespace ov::collector {

void add_events(const Wishes& wishes, Sources& sources) {
  if (wishes.events.empty() || pfm_initialize() != PFM_SUCCESS) return;
  for (std::string_view rest = wishes.events;
       !rest.empty() && sources.events.size() < sampler::Orders::max_sources;) {
    std::string_view period = job::take_until(rest, ',');
    const std::string name(job::take_until(period, '@'));
    perf_event_attr attributes{};
    struct {
      perf_event_attr* attributes;
      char** full_name;
      std::size_t size;
      int index, cpu, flags, padding;
    } request{&attributes};
    const bool encoded =
        pfm_get_os_event_encoding(name.c_str(), PFM_PLM3, PFM_OS_PERF_EVENT, &request) == PFM_SUCCESS;
    attributes.sample_period = job::parse_integer<std::uint64_t>(period).value_or(
        attributes.type == PERF_TYPE_SOFTWARE ? 97 : 10'000'019);
    const bool counted = encoded && try_event(attributes);
    if (counted) sources.counters.push_back({static_cast<std::uint32_t>(sources.events.size()), attributes});
    if (!counted) sources.warnings.push_back("this host cannot count " + name + "; see `ovcollect events`");
    sources.events.push_back({name, attributes.sample_period, counted});
  }
}

}  // namespace ov::collector
