#pragma once

#include "analysis/aggregate/mpi/cpu_wait_split.h"
#include "analysis/aggregate/profile_aggregate.h"
#include "analysis/excerpt/plan.h"

namespace ov::analysis {

bool in_scope(const Scope& scope, const profile::Identity& identity);
bool in_scope(const Scope& scope, const profile::Thread& thread);

// Drops the sleep of an MPI library's own threads. They sleep all their life, which would otherwise be most
// of any job's blocked time.
void forget_idle_progress(profile::Process& process, const ProfileAggregate& aggregate,
                          const std::vector<std::uint32_t>& paths);

// How many times longer the thread's work took, for having to wait for a CPU.
double slowdown_of(const profile::Thread& thread);
// The factor by which the parts of its Occupation are stretched, other than counted MPI calls.
double slowdown_of(const ThreadSums& thread);

// How far the largest of `count` sampled times, each about `time`, may exceed their mean by chance.
double chance_excess(double time, Micros period, std::size_t count);

// Adds processes to a ProfileAggregate, one at a time.
class ProcessAggregator {
 public:
  ProcessAggregator(const CodeTable& code, const Options& options, const ExcerptPlan* excerpt = nullptr);

  // `file` numbers the process in its experiment. A process that is not `wanted` adds no time. Unless
  // there is an excerpt, its timeline may lack its cells.
  void add(profile::Process process, std::uint32_t file, bool wanted);

  ProfileAggregate aggregate;

 private:
  struct ObjectTimes {
    Micros inclusive = 0;
    Micros exclusive = 0;
    Micros process_max = 0;
  };
  struct RegionWork {
    RegionSums sums;
    Micros in_thread = 0;
    Micros in_window = 0;
  };
  // One call path of the process that is being added: what each of its cells needs to know, and what its
  // threads add up to. Cells are in the order of these, while the job's tables are too large for the cache.
  struct LocalPath {
    std::uint32_t path = PathSums::root;
    std::uint32_t function = 0;
    std::uint32_t object = 0;
    std::uint32_t folded_object = 0;
    std::uint32_t region = none;  // Into Sums::regions.
    Category category = Category::others;
    Category kernel_category = Category::others;
    bool is_serial = false;  // Outside OpenMP regions, and not waiting.
    std::uint64_t samples = 0;
    Micros serial = 0;
    std::array<Micros, time_metrics> times{};
  };
  // What is known of the process that is being added.
  struct Current {
    LocalPath& local_path(const profile::Cell& cell) {
      LocalPath& local = local_paths[cell.context];
      return local.path != PathSums::root ? local : local_paths[paths.size() + path_of(cell, paths)];
    }

    std::vector<std::uint32_t> paths;    // By context.
    std::vector<LocalPath> local_paths;  // By context, and then the three paths with no stack.
    std::vector<std::uint32_t> metrics;  // For each of ThreadSums::amounts, its index in Sums::metrics.
    Phase window = Phase::startup;
    bool has_regions = false;
    Micros in_mpi_init = 0;
    Micros unplaced_in_startup = 0;
    std::vector<MpiSums> mpi;
    std::vector<RegionWork> regions;
  };

  static constexpr std::uint32_t max_team_size = 1 << 16;

  void add_threads(profile::Process& process, ProcessSums& result);
  void occupy(const profile::Thread& thread, const std::optional<CpuWaitSplit>& split, Current& current,
              ThreadSums& result);
  void add_cells(const profile::Thread& thread, Current& current, ThreadSums& result);
  LocalPath make_local_path(std::uint32_t path) const;
  void add_local_paths(Current& current);
  void close_objects(std::size_t sampled, Micros thread_time);
  void add_regions(const profile::Process& process, Current& current, ProcessSums& result);

  const Options& options_;
  const ExcerptPlan* excerpt_;
  std::size_t categories_;
  // Scratch space, all zero between uses, with the entries that are in use.
  std::vector<ObjectTimes> objects_;
  std::vector<std::uint32_t> sampled_;  // Those with exclusive time. It has room for all, and one more.
  std::vector<std::uint32_t> in_thread_;
  std::vector<std::uint32_t> in_process_;
};

}  // namespace ov::analysis
