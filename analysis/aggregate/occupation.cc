// Sorts one thread's time by what the thread was doing.
#include <cmath>
#include <utility>

#include "analysis/aggregate/process_aggregator.h"

namespace ov::analysis {

void ProcessAggregator::occupy(const profile::Thread& thread, Current& current, ThreadSums& result) {
  const auto stretched = [slowdown = slowdown_of(thread)](Micros time) {
    return static_cast<Micros>(std::llround(slowdown * static_cast<double>(time)));
  };
  Occupation& window = result.window;
  Micros blocked_mpi = 0;
  for (const profile::Cell& cell : thread.cells) {
    if (!is_time(cell.metric)) continue;
    const std::uint32_t path = path_of(cell, current.paths);
    const PathAttribution& attribution = aggregate.attributions[path];
    const Category below = attribution.kernel_category;
    const bool blocked = cell.metric == Metric::blocked;
    const auto wall = [&] { return blocked ? cell.amount : stretched(cell.amount); };
    if (const std::uint32_t region = aggregate.accounts[path].region; region != none) {
      const bool is_work = blocked ? below == Category::io || below == Category::mpi : below != Category::omp;
      const Micros work = is_work ? wall() : 0;
      current.regions[region].sums.samples += cell.samples;
      current.regions[region].in_thread += work;
      if (cell.phase == current.window) current.regions[region].in_window += work;
    }
    if (cell.phase != current.window) {
      if (cell.phase != Phase::startup || thread.serial != 0) continue;
      if (below == Category::mpi) current.in_mpi_init += wall();
      if (path <= PathSums::unplaced) current.unplaced_in_startup += wall();
      continue;
    }
    // A yield only leaves the CPU if another thread wants it. It is its caller's wait, but also contention.
    const bool yields =
        blocked && aggregate.code.functions[attribution.function].code_class.pause == Pause::yields;
    if (yields) window.yielded += cell.amount;
    if (!blocked) window.cpu += cell.amount;
    if (path <= PathSums::unplaced) {
      (path == PathSums::root ? window.lost : blocked ? window.unplaced : window.unattributed) += cell.amount;
      continue;
    }
    if (attribution.function == CodeTable::not_sampled_function) {
      window.lost += cell.amount;
      continue;
    }
    if (attribution.function == CodeTable::process_start_function ||
        attribution.function == CodeTable::process_exit_function) {
      window.start_and_exit += cell.amount;
      window.kernel += cell.amount;
      continue;
    }
    if (below == Category::mpi) {
      (blocked ? blocked_mpi : window.mpi) += cell.amount;
    } else if (below == Category::io) {
      (blocked ? window.blocked_io : window.io) += cell.amount;
      if (cell.metric == Metric::kernel) window.kernel_in_io += cell.amount;
    } else if (below != Category::omp && !yields) {
      (blocked ? window.asleep : cell.metric == Metric::user ? window.compute : window.kernel) += cell.amount;
    }
    if (!blocked && attribution.region == none && !is_waiting_category(below)) window.serial += cell.amount;
  }

  for (Micros* time : {&window.compute, &window.kernel, &window.start_and_exit, &window.unattributed,
                       &window.lost, &window.io, &window.mpi, &window.serial}) {
    *time = stretched(*time);
  }
  window.mpi += blocked_mpi;
  window.preempted = stretched(window.cpu) - window.cpu + window.yielded;
  for (RegionWork& region : current.regions) {
    const Micros work = std::exchange(region.in_thread, 0);
    region.sums.work += work;
    // Threads that take the same number one after another are one member of the team.
    if (work == 0 || !thread.omp_thread || *thread.omp_thread >= max_team_size) continue;
    std::vector<Micros>& members = region.sums.thread_work;
    members.resize(std::max<std::size_t>(members.size(), *thread.omp_thread + 1));
    members[*thread.omp_thread] += work;
  }
}

}  // namespace ov::analysis
