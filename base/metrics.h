// Everything that is measured by call path. To add a metric, append it to `Metric` and to `metric_kinds`, and
// log its amounts. The files, tables and exports then carry it with no further change.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace ov {

// The values are part of the file format. The first three are times, which readers scale to a thread's
// clocks.
enum class Metric : std::uint8_t { user, kernel, blocked };

enum class MetricUnit : std::uint8_t { microseconds, bytes, count };

struct MetricKind {
  std::string_view key;  // Its name in JSON, CSV and exports.
  std::string_view title;
  MetricUnit unit;
  std::string_view help;
};

inline constexpr std::array metric_kinds{
    MetricKind{"user_s", "User", MetricUnit::microseconds, "The part of its time in user mode."},
    MetricKind{"kernel_s", "Kernel", MetricUnit::microseconds, "The part of its time in the kernel."},
    MetricKind{"blocked_s", "Blocked", MetricUnit::microseconds, "The part of its time off the CPU."},
};

inline constexpr std::size_t time_metrics = 3;
// The events that the user names with -e follow from here, in the order of their process's list.
inline constexpr std::size_t first_event_metric = 128;

constexpr std::size_t index(Metric metric) {
  return static_cast<std::size_t>(metric);
}

constexpr bool is_time(Metric metric) {
  return index(metric) < time_metrics;
}

constexpr bool is_cpu_time(Metric metric) {
  return metric == Metric::user || metric == Metric::kernel;
}

constexpr Metric event_metric(std::size_t event) {
  return static_cast<Metric>(first_event_metric + event);
}

// False for a metric that a later version of ovcollect added. `events` is how many the process counts.
constexpr bool is_known(Metric metric, std::size_t events) {
  return index(metric) < metric_kinds.size() || index(metric) - first_event_metric < events;
}

}  // namespace ov
