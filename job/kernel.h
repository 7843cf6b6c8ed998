// What a kernel allows, as the library, the collector and `doctor` must all judge it.
#pragma once

#include <sys/utsname.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>

namespace ov::job {

// As major * 100 + minor.
inline int kernel_version() {
  utsname system{};
  ::uname(&system);
  int major = 0, minor = 0;
  std::sscanf(system.release, "%d.%d", &major, &minor);
  return major * 100 + minor;
}

// Before 6.1, a perf event's SIGTRAP can be lost, or kill a thread that blocks it.
inline bool has_safe_sigtrap() {
  return kernel_version() >= 601;
}

inline constexpr std::uint64_t max_perf_rate_hz = 20'000;

// Given kernel.perf_event_max_sample_rate. The kernel counts interrupts by the tick, and throttles in
// silence.
inline std::uint64_t highest_perf_rate(std::uint64_t kernel_limit) {
  return std::clamp<std::uint64_t>(kernel_limit / 2, 1, max_perf_rate_hz);
}

}  // namespace ov::job
