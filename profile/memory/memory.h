// A process's resident memory over time, and the call paths that held it at its peak.
#pragma once

#include <optional>

#include "profile/schema.h"

namespace ov::profile {

// The sizes at one moment, and their range since the previous reading. All are in bytes.
struct MemoryReading {
  Micros time = 0;
  std::uint64_t resident = 0;
  std::uint64_t lowest = 0;
  std::uint64_t highest = 0;
  std::uint64_t mapped = 0;  // Private and writable, whether it has been touched or not.
  std::uint64_t host = 0;    // The most that the job's processes on the host held, with shared pages once.

  static void fields(auto& self, auto&& field) {
    field(1, self.time, Differences{});
    field(2, self.resident, Differences{});
    field(3, self.lowest, Differences{});
    field(4, self.highest, Differences{});
    field(5, self.mapped, Differences{});
    field(6, self.host, Differences{});
  }
  bool operator==(const MemoryReading&) const = default;
};

// Resident memory that one call path touched first.
struct MemoryHolder {
  std::uint32_t context = 0;
  std::uint32_t cpu = none;  // One of the NUMA node that it lies on.
  std::uint64_t bytes = 0;
  // The parts of it that were touched in the first half of the time until the peak, and in the last eighth.
  std::uint64_t early_bytes = 0;
  std::uint64_t late_bytes = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.context, Differences{});
    field(2, self.cpu);
    field(3, self.bytes);
    field(4, self.early_bytes);
    field(5, self.late_bytes);
  }
  bool operator==(const MemoryHolder&) const = default;
};

struct MemoryPeak {
  Micros time = 0;
  std::uint64_t bytes = 0;
  Table<MemoryHolder> holders;  // They add up to no more than `bytes`.

  static void fields(auto& self, auto&& field) {
    field(1, self.time);
    field(2, self.bytes);
    field(3, self.holders);
  }
  bool operator==(const MemoryPeak&) const = default;
};

struct MemoryLimit {
  std::uint64_t bytes = 0;       // Of the process's control group, or the host's memory if that is less.
  std::uint64_t host_bytes = 0;  // Of all the job's control groups on the host, likewise.
  bool is_control_group = false;
  bool has_killed = false;  // The kernel killed a process for lack of memory as this one died.

  static void fields(auto& self, auto&& field) {
    field(1, self.bytes);
    field(2, self.host_bytes);
    field(3, self.is_control_group);
    field(4, self.has_killed);
  }
  bool operator==(const MemoryLimit&) const = default;
};

struct Memory {
  static constexpr std::size_t most_readings = 128;

  Table<MemoryReading> readings;  // In order of time.
  std::optional<MemoryPeak> peak;
  std::optional<MemoryLimit> limit;

  static void fields(auto& self, auto&& field) {
    field(1, self.readings);
    field(2, self.peak);
    field(3, self.limit);
  }
  bool operator==(const Memory&) const = default;

  // Appends a checkpoint's readings, and takes its peak and its limit if it has them.
  void add(Memory checkpoint);
  bool is_valid(std::size_t contexts) const;
};

// Merges neighbours, evenly in time, until there are at most `most`. The extremes are kept.
void thin_out(Table<MemoryReading>& readings, std::size_t most);

}  // namespace ov::profile
