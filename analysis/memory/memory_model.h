// Resident memory: over time, against its limit, and by the code that touched it first. Sizes are in bytes.
#pragma once

#include "analysis/model/machine.h"
#include "analysis/model/parallel.h"

namespace ov::analysis {

// The most that was resident between the previous point and this one.
struct MemoryPoint {
  Micros time = 0;  // On the job's time axis, as Process::offset is.
  std::uint64_t bytes = 0;
};

// The callers through which a site holds memory.
struct MemoryPath {
  std::vector<std::string> callers;  // The application's functions, innermost first.
  std::uint64_t live_bytes = 0;
};

// A line of the application, and the memory that was first touched under it. Code that was never sampled for
// its time can hold memory, so the name is here and `location.function` may be `none`.
struct MemorySite {
  std::string name;
  SourceLocation location;
  bool is_placed = true;          // False for the one row that has what no call path explains.
  std::uint64_t live_bytes = 0;   // The sum over the processes, each at its own peak.
  std::uint64_t most_bytes = 0;   // In one process.
  std::vector<MemoryPath> paths;  // The largest few.
};

struct Growth {
  double bytes_per_s = 0;
  std::uint64_t bytes = 0;           // As in SteadyGrowth.
  std::uint32_t site = none;         // Into Memory::sites: the one that keeps most of the new memory.
  std::optional<Micros> limit_time;  // From the process's start, if all the host's processes go on growing.
};

// How a process's memory and its workers' time are spread over a host's NUMA nodes.
struct Placement {
  std::uint64_t remote_bytes = 0;  // What would have to move for each node to hold its workers' share.
  double remote_pct = 0;           // Of the memory whose node is known.
  std::uint32_t node = 0;          // The one with most memory beyond that share.
  double memory_pct = 0;           // On that node.
  double workers_pct = 0;          // Of their CPU time, on that node.
  std::uint32_t site = none;       // Into Memory::sites: the one with most memory beyond that share there.
};

struct MemoryUse {
  std::optional<std::uint64_t> peak_bytes;
  std::optional<std::uint64_t> limit_bytes;
  bool is_control_group = false;  // Which sets that limit. Otherwise it is the host's memory.
  std::vector<MemoryPoint> series;
};

enum class MemoryEnding : std::uint8_t {
  usual,
  at_limit,  // It died, or its data ends, with nearly all of the limit in use.
  killed,    // By the kernel, for lack of memory.
};

struct ProcessMemory : MemoryUse {
  std::uint32_t largest_site = none;  // Into Memory::sites.
  MemoryEnding ending = MemoryEnding::usual;
  std::optional<Growth> growth;
  std::optional<Placement> placement;  // Only on a host with several nodes.
};

struct Memory {
  std::vector<MemorySite> sites;         // Largest first.
  std::vector<ProcessMemory> processes;  // Parallel to Model::processes, or empty.
  std::vector<MemoryUse> hosts;          // Parallel to Model::hosts, or empty. Shared pages count once.
  std::uint32_t ended_at_limit = none;   // Into Model::processes: the one that shows that best.
};

}  // namespace ov::analysis
