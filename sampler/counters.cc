#include "sampler/counters.h"

namespace ov::sampler {

void Counters::open(const SamplingConfig& config, int signal, const Segment& segment,
                    std::atomic<long>& budget) {
  count_ = 0;
  for (std::uint32_t i = 0; i < std::min<std::size_t>(config.source_count, SamplingConfig::max_sources);
       ++i) {
    perf_event_attr attributes = config.sources[i].attributes;
    attributes.sample_type = PERF_SAMPLE_READ;
    attributes.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    Source& source = sources_[count_];
    source = {.event = static_cast<std::uint32_t>(config.sources[i].event % SamplingConfig::max_sources)};
    reported_[source.event] = 0;
    if (source.perf.open(attributes, signal, 1, budget)) {
      ++count_;
    } else {
      segment.count(Loss::event_unopened);
    }
  }
}

void Counters::close(std::atomic<long>& budget) {
  while (count_ > 0) sources_[--count_].perf.close(budget);
}

bool Counters::raised(int descriptor) const {
  return std::any_of(sources_, sources_ + count_,
                     [&](const Source& source) { return source.perf.former_descriptor() == descriptor; });
}

bool Counters::read(Source& source, const Segment& segment) {
  bool overflowed = false;
  source.perf.drain([&](const perf_event_header& header, const std::uint64_t* words) {
    // The counter stands still until the next tick, though its running time goes on.
    if (header.type == PERF_RECORD_THROTTLE) segment.count(Loss::event_throttled);
    if (header.type != PERF_RECORD_SAMPLE) return;
    overflowed = true;
    source.value = words[0];
    source.enabled = words[1];
    source.running = words[2];
  });
  return overflowed;
}

// On a hybrid processor each source runs only while the thread is on its kind of core, so they scale
// together.
std::uint64_t Counters::take_growth(std::uint32_t event) {
  std::uint64_t value = 0;
  Nanos enabled = 0, running = 0;
  for (std::uint32_t i = 0; i < count_; ++i) {
    if (sources_[i].event != event) continue;
    value += sources_[i].value;
    running += sources_[i].running;
    enabled = std::max(enabled, sources_[i].enabled);
  }
  const std::uint64_t earlier = reported_[event];
  reported_[event] = std::max(earlier, scale_count(value, enabled, running));
  return reported_[event] - earlier;
}

}  // namespace ov::sampler
