#include "collector/sources.h"

#include <sys/syscall.h>

#include <cstring>

#include "collector/events.h"
#include "collector/procfs.h"
#include "job/kernel.h"

namespace ov::collector {
namespace {

static_assert(job::max_perf_rate_hz * sampler::SamplingConfig::shortest_period == 1'000'000'000);

Nanos choose_period(Nanos wanted, std::vector<std::string>& warnings) {
  const std::uint64_t limit =
      job::highest_perf_rate(read_number("/proc/sys/kernel/perf_event_max_sample_rate").value_or(~0U));
  const Nanos shortest = 1'000'000'000 / limit;
  if (wanted < shortest) {
    warnings.push_back("the rate was lowered to " + std::to_string(limit) + " Hz, " +
                       (limit < job::max_perf_rate_hz ? "half of kernel.perf_event_max_sample_rate"
                                                      : "the most that ovcollect takes") +
                       "; each sample stands for more time");
  }
  // A round period would keep step with a program's own round periods.
  return static_cast<Nanos>(static_cast<double>(std::max(wanted, shortest)) * 1.0069314718);
}

}  // namespace

Descriptor try_event(perf_event_attr attributes) {
  attributes.size = sizeof attributes;
  attributes.disabled = attributes.exclude_kernel = attributes.exclude_hv = 1;
  return Descriptor(
      static_cast<int>(::syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

Sources choose_sources(const SourceSettings& settings) {
  Sources sources{.period = settings.period, .clock_offset = read_clock_offset()};
  const std::uint64_t spare_bytes = read_number("/proc/sys/kernel/perf_event_mlock_kb").value_or(0) * 1024;
  sources.spare_locked_pages = spare_bytes * ::sysconf(_SC_NPROCESSORS_ONLN) / ::getpagesize() / 2;
  add_events(settings, sources);
  if (settings.engine == Engine::timer) return sources;

  sources.warm_event = try_event({.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY});
  if (!sources.warm_event) {
    if (settings.engine != Engine::none) {
      sources.warnings.push_back(std::string("perf events are refused here (") + std::strerror(errno) +
                                 "), so the timer engine ran; `ovcollect doctor` says how to get them");
    }
    return sources;
  }
  sources.engine = Engine::perf;
  sources.period = choose_period(settings.period, sources.warnings);
  return sources;
}

}  // namespace ov::collector
