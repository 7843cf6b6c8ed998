#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/metrics.h"

namespace ov::analysis {

enum class Clock : std::uint8_t {
  cpu,   // Time on a CPU, user and kernel.
  wall,  // That, and blocked time.
};

// Whether a metric is part of "time" under this clock.
constexpr bool counts_as_time(Metric metric, Clock clock) {
  return is_cpu_time(metric) || (metric == Metric::blocked && clock == Clock::wall);
}

// The part of the job that the figures cover. Each member that is set narrows it; with none it is the
// cluster.
struct Scope {
  std::optional<std::string> host;
  std::optional<std::uint32_t> world;  // World::number.
  std::optional<std::uint32_t> rank;   // With the processes listed under it.
  std::optional<std::uint32_t> pid;
  std::optional<std::uint32_t> omp_thread;
  std::optional<std::uint32_t> tid;
  // These keep only a part of each thread's time: see model/excerpt.h.
  std::optional<std::uint64_t> from;  // Microseconds on the job's time axis.
  std::optional<std::uint64_t> to;
  std::optional<std::string> under;   // A function.
  std::optional<std::string> region;  // A named region.

  bool operator==(const Scope&) const = default;

  bool has_span() const { return from || to; }
  bool has_frame() const { return under || region; }
  bool is_excerpt() const { return has_span() || has_frame(); }
};

// The narrowest thing that a scope names.
enum class Level : std::uint8_t { cluster, host, rank, process, thread };

inline constexpr std::array<std::string_view, 5> level_names{"cluster", "host", "rank", "process", "thread"};

inline std::string_view name_of(Level level) {
  return level_names[static_cast<std::size_t>(level)];
}

inline Level level_of(const Scope& scope) {
  if (scope.omp_thread || scope.tid) return Level::thread;
  if (scope.pid) return Level::process;
  if (scope.rank) return Level::rank;
  return scope.host ? Level::host : Level::cluster;
}

// A user's category: the libraries whose file names match a shell pattern, such as "libpetsc*".
struct CategoryRule {
  std::string category;  // A new name, or that of a built-in category.
  std::string pattern;
};

struct Options {
  Clock clock = Clock::cpu;
  Scope scope;
  std::vector<CategoryRule> categories;
  double threshold_pct = 0.01;  // Functions and loops under it are marked as discarded.
  bool fold_runtimes = false;   // See attribute/folding.h.
  bool detail = false;          // Also fill Model::detail, which reads the files a second time.
  bool inlining = false;        // Also fill Model::inlining.
  bool measure_roofs = false;   // Time this host's arithmetic and memory, for HotLoops::roofs.
  unsigned threads = 0;         // To analyse with. 0 is every core.
  // Called as files are read, from any thread but one call at a time.
  std::function<void(std::size_t done, std::size_t total)> progress;
};

}  // namespace ov::analysis
