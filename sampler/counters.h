// The events that the user named, for one thread.
#pragma once

#include "sampler/perf_event.h"
#include "sampler/segment.h"

namespace ov::sampler {

class Counters {
 public:
  void open(const SamplingConfig& config, int signal, const Segment& segment, std::atomic<long>& budget);
  void close(std::atomic<long>& budget);

  bool empty() const { return count_ == 0; }
  bool raised(int descriptor) const;

  // Calls report(event, count) for each event that overflowed, with what it counted since the last time.
  template <class Report>
  void collect(const Segment& segment, Report report) {
    for (std::uint32_t i = 0; i < count_; ++i) {
      if (!read(sources_[i], segment)) continue;
      if (const std::uint64_t growth = take_growth(sources_[i].event)) report(sources_[i].event, growth);
    }
  }

  // Passes over overflows that the handler itself caused, as by its page faults. Their counts go with the
  // next overflow, and not to the code that the handler interrupted.
  void defer(const Segment& segment) {
    for (std::uint32_t i = 0; i < count_; ++i) read(sources_[i], segment);
  }

 private:
  struct Source {
    PerfEvent perf;
    std::uint32_t event;
    std::uint64_t value;
    Nanos enabled, running;
  };

  static bool read(Source& source, const Segment& segment);
  std::uint64_t take_growth(std::uint32_t event);

  std::uint32_t count_;
  Source sources_[SamplingConfig::max_sources];
  std::uint64_t reported_[SamplingConfig::max_sources];
};

// What an event would have counted, had the kernel not shared its counter with others.
inline std::uint64_t scale_count(std::uint64_t value, Nanos enabled, Nanos running) {
  if (running == 0 || running >= enabled) return value;
  return static_cast<std::uint64_t>(static_cast<double>(value) * static_cast<double>(enabled) /
                                    static_cast<double>(running));
}

}  // namespace ov::sampler
