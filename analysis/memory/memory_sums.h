// What is kept of one process's memory once its file has been read.
#pragma once

#include "profile/process.h"

namespace ov::analysis {

// Resident memory that rose steadily until the process's end.
struct SteadyGrowth {
  double bytes_per_s = 0;
  std::uint64_t bytes = 0;  // In the time that was judged, which is about the last three fifths.

  static void fields(auto& self, auto&& field) {
    field(1, self.bytes_per_s);
    field(2, self.bytes);
  }
};

struct MemorySums {
  static constexpr std::size_t most_readings = 64;

  profile::Table<profile::MemoryReading> readings;
  std::optional<std::uint64_t> peak_bytes;
  profile::Table<profile::MemoryHolder> holders;  // A holder's context is an index into Sums::paths.
  std::optional<profile::MemoryLimit> limit;
  std::optional<SteadyGrowth> growth;
  bool holders_show_growth = false;  // They were counted at its end, and not at an earlier peak.

  static void fields(auto& self, auto&& field) {
    field(1, self.readings);
    field(2, self.peak_bytes);
    field(3, self.holders);
    field(4, self.limit);
    field(5, self.growth);
    field(6, self.holders_show_growth);
  }
};

// `paths` has the path of each of the process's contexts.
MemorySums sum_memory(const profile::Process& process, const std::vector<std::uint32_t>& paths);

// `life` is the process's. Nothing for memory that is taken once, or is given back.
std::optional<SteadyGrowth> find_growth(const profile::Memory& memory, profile::Micros life);

// The part of a holder that is too recent to be from setting up, and too old to be a temporary.
inline std::uint64_t kept_bytes(const profile::MemoryHolder& holder) {
  return holder.bytes - holder.early_bytes - holder.late_bytes;
}

}  // namespace ov::analysis
