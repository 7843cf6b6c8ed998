// What a kernel allows, as the library, the collector and `doctor` must all judge it.
#pragma once

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <ctime>
#include <iterator>

namespace ov::job {

// As major * 100 + minor.
inline int kernel_version() {
  utsname system{};
  ::uname(&system);
  int major = 0, minor = 0;
  const char* const end = std::end(system.release) - 1;
  std::from_chars(std::from_chars(system.release, end, major).ptr + 1, end, minor);
  return major * 100 + minor;
}

// The time between two scheduler ticks. The coarse clock advances once a tick.
inline std::uint64_t tick_length_ns() {
  timespec tick{};
  ::clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
  return tick.tv_nsec;
}

// Whether any CPU stops its tick while it runs one thread (nohz_full). The file holds a list of CPUs.
inline bool has_tickless_cpus() {
  const long fd = ::syscall(SYS_openat, AT_FDCWD, "/sys/devices/system/cpu/nohz_full", O_RDONLY | O_CLOEXEC);
  if (fd < 0) return false;
  char first = 0;
  ::syscall(SYS_read, fd, &first, 1);
  ::syscall(SYS_close, fd);
  return first >= '0' && first <= '9';
}

inline constexpr std::uint64_t max_perf_rate_hz = 20'000;

// Given kernel.perf_event_max_sample_rate. The kernel counts interrupts by the tick, and throttles in
// silence.
inline std::uint64_t highest_perf_rate(std::uint64_t kernel_limit) {
  return std::clamp<std::uint64_t>(kernel_limit / 2, 1, max_perf_rate_hz);
}

}  // namespace ov::job
