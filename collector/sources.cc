#include "collector/sources.h"

#include <sys/syscall.h>
#include <sys/utsname.h>

#include <cstdio>
#include <cstring>

#include "collector/events.h"
#include "collector/procfs.h"

namespace ov::collector {
namespace {

using sampler::Engine;

constexpr std::uint64_t max_rate_hz = 1'000'000'000 / sampler::Orders::shortest_period;

// Before 6.1, such signals can be lost, or kill a thread that blocks them.
bool has_safe_sigtrap() {
  utsname system{};
  ::uname(&system);
  int major = 0, minor = 0;
  return std::sscanf(system.release, "%d.%d", &major, &minor) == 2 && major * 100 + minor >= 601;
}

Nanos choose_period(Nanos wanted, std::vector<std::string>& warnings) {
  // The kernel counts interrupts by the tick, and throttles in silence.
  const std::uint64_t kernel_limit =
      read_number("/proc/sys/kernel/perf_event_max_sample_rate").value_or(~0U) / 2;
  const std::uint64_t limit = std::clamp<std::uint64_t>(kernel_limit, 1, max_rate_hz);
  const Nanos shortest = 1'000'000'000 / limit;
  if (wanted < shortest) {
    warnings.push_back("the rate was lowered to " + std::to_string(limit) + " Hz, " +
                       (limit == kernel_limit ? "half of kernel.perf_event_max_sample_rate"
                                              : "the most that ovcollect takes") +
                       "; the times are still right");
  }
  // A round period would keep step with a program's own round periods.
  return static_cast<Nanos>(static_cast<double>(std::max(wanted, shortest)) * 1.0069314718);
}

}  // namespace

profile::Descriptor try_event(perf_event_attr attributes) {
  attributes.size = sizeof attributes;
  attributes.disabled = attributes.exclude_kernel = attributes.exclude_hv = 1;
  return profile::Descriptor(
      static_cast<int>(::syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

Sources choose_sources(const Wishes& wishes) {
  Sources sources{.period = wishes.period, .clock_offset = read_clock_offset()};
  const std::uint64_t spare_bytes = read_number("/proc/sys/kernel/perf_event_mlock_kb").value_or(0) * 1024;
  sources.spare_locked_pages = spare_bytes * ::sysconf(_SC_NPROCESSORS_ONLN) / ::getpagesize() / 2;
  add_events(wishes, sources);
  if (wishes.engine == Engine::timer) return sources;

  sources.warm_event = try_event({.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY});
  if (!sources.warm_event) {
    if (wishes.engine != Engine::none) {
      sources.warnings.push_back(std::string("perf events are refused here (") + std::strerror(errno) +
                                 "), so the timer engine ran; `ovcollect doctor` says how to get them");
    }
    return sources;
  }
  sources.engine =
      wishes.engine != Engine::perf_async && has_safe_sigtrap() ? Engine::perf : Engine::perf_async;
  sources.period = choose_period(wishes.period, sources.warnings);
  return sources;
}

}  // namespace ov::collector
