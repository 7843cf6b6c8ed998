// Hosts, processes and threads. Their times don't depend on Model::clock, except for `categories`.
#pragma once

#include <span>

#include "analysis/model/basics.h"
#include "analysis/thresholds.h"
#include "profile/host.h"

namespace ov::analysis {

// A run of elements in one of the model's vectors.
struct Range {
  std::uint32_t first = 0;
  std::uint32_t count = 0;

  template <class Row>
  std::span<const Row> of(const std::vector<Row>& rows) const {
    return std::span(rows).subspan(first, count);
  }
};

// The topology's columns. For a process or a host each is the maximum over its threads, but active_pct is the
// ratio of those maxima, and start and end are the minima.
struct Activity {
  Micros time = 0;  // On a CPU.
  Micros elapsed = 0;
  std::optional<double> active_pct;
  Micros start = 0;  // After its process's start.
  Micros end = 0;    // Before its process's end.
  std::optional<Micros> blocked;
  std::optional<Micros> preempted;
  std::optional<Micros> max_same_cpu;
  std::optional<Micros> max_between_switches;
  std::optional<std::uint64_t> migrations;

  Micros runnable() const { return time + preempted.value_or(0); }
  // The one meaning of "busy": it ran, or was ready to run, for a good part of `span`.
  bool is_busy(Micros span) const { return reaches(runnable(), threshold::busy, span); }
};

struct Thread {
  std::uint32_t process = 0;
  std::uint32_t tid = 0;
  std::string name;
  std::optional<std::uint32_t> omp_thread;
  bool worker = false;
  Activity activity;
  Micros useful = 0;  // Its useful time as in the efficiencies, less the wait for a CPU.
  std::uint64_t samples = 0;
  CategoryTimes categories;
  Amounts amounts;
  std::uint32_t affinity = none;      // Into Host::affinities.
  std::vector<profile::CpuUse> cpus;  // Where it ran, longest first.
};

struct Process {
  std::uint32_t host = 0;
  std::uint32_t pid = 0;
  std::uint32_t world = none;         // Into Model::worlds.
  std::optional<std::uint32_t> rank;  // Only for the process that is the rank.
  std::uint32_t under = none;         // For a wrapper script or a child: the process that is its rank.
  std::string executable;
  std::vector<std::string> command;
  profile::ProcessState state = profile::ProcessState::exited;
  Micros offset = 0;  // Its start on the job's time axis, with hosts' clocks aligned.
  Micros lifetime = 0;
  std::optional<Micros> startup;      // Until MPI_Init returned.
  std::optional<Micros> shutdown;     // From MPI_Finalize.
  std::optional<Micros> outside_mpi;  // As in the efficiencies.
  Activity activity;
  CategoryTimes categories;
  std::optional<std::uint64_t> peak_rss_bytes;
  std::optional<std::uint64_t> minor_faults;
  std::optional<std::uint64_t> major_faults;
  std::optional<std::uint64_t> bytes_read;
  std::optional<std::uint64_t> bytes_written;
  std::uint32_t workers = 0;
  Range threads;
};

// A hardware thread, and what ran on it.
struct CpuLoad {
  profile::Cpu hardware;
  Micros time = 0;                     // Of the job's threads.
  std::vector<std::uint32_t> threads;  // Those that ran mostly here, into Model::threads.
  bool shared = false;                 // Several busy workers ran mostly here, at the same time.
};

// The profiler's own work on one host, in the job's processes or in their collectors.
struct HostTimings {
  std::vector<profile::Timing> slowest;  // The longest instance of each step.
  std::uint32_t pid = 0;                 // The process whose steps add up to most.
};

struct Host {
  std::string name;
  // Empty or 0 where the topology was not recorded.
  std::string architecture;
  std::string kernel;
  std::string cpu_model;
  std::uint64_t memory_bytes = 0;
  std::vector<CpuLoad> cpus;                           // Ordered by the kernel's number.
  std::vector<std::vector<std::uint32_t>> affinities;  // Its threads' distinct masks, as CPU numbers.
  Activity activity;
  CategoryTimes categories;
  Range processes;
  Range threads;
  HostTimings process_timings;
  HostTimings collector_timings;
};

// One step of the profiler's work, over all hosts.
struct TimingSummary {
  profile::TimingId id{};
  Micros min = 0;
  Micros median = 0;
  Micros max = 0;
  std::uint32_t slowest_host = 0;
};

// Where some CPUs are, as "package 0, NUMA node 0, cores 0-3". Empty if the host's topology doesn't say.
std::string place_text(const Host& host, const std::vector<std::uint32_t>& cpus);

}  // namespace ov::analysis
