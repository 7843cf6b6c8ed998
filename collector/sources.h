// Which sample sources this host gives a job.
#pragma once

#include <string>
#include <vector>

#include "base/descriptor.h"
#include "profile/event.h"
#include "sampler/layout.h"

namespace ov::collector {

struct SourceSettings {
  Engine engine = Engine::none;  // `none` for the best that works.
  sampler::Nanos period = 0;
  std::string events;
  std::string presets;
};

struct Sources {
  Engine engine = Engine::timer;
  sampler::Nanos period = 0;
  sampler::Nanos clock_offset = 0;
  std::uint32_t spare_locked_pages = 0;
  std::vector<profile::Event> events;
  std::vector<sampler::EventSource> counters;  // At most SamplingConfig::max_sources.
  std::vector<std::string> warnings;
  // While any event is open on the host, opening another is quick.
  Descriptor warm_event;
};

// Slow: the first perf event on an idle host takes tens of milliseconds.
Sources choose_sources(const SourceSettings& settings);

// Opens an event on the calling thread as the sampler would: disabled, and for user mode only. Sets errno.
Descriptor try_event(perf_event_attr attributes);

}  // namespace ov::collector
