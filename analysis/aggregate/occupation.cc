// Sorts one thread's time by what the thread was doing.
#include <cmath>
#include <utility>

#include "analysis/aggregate/process_aggregator.h"

namespace ov::analysis {
namespace {

// A thread's time in its window under one category, with a known stack.
struct TimeInCategory {
  std::array<Micros, time_metrics> by_metric{};
  Micros outside_regions = 0;  // On a CPU.
};

void add_category(Category category, const TimeInCategory& time, Occupation& window, Micros& blocked_mpi) {
  const auto [user, kernel, blocked] = time.by_metric;
  if (category == Category::mpi) {
    window.mpi += user + kernel;
    blocked_mpi += blocked;
  } else if (category == Category::io) {
    window.io += user + kernel;
    window.kernel_in_io += kernel;
    window.blocked_io += blocked;
  } else if (category != Category::omp) {
    window.compute += user;
    window.kernel += kernel;
    window.asleep += blocked;
  }
  if (!is_waiting_category(category)) window.serial += time.outside_regions;
}

}  // namespace

void ProcessAggregator::occupy(const profile::Thread& thread, const std::optional<CpuWaitSplit>& split,
                               Current& current, ThreadSums& result) {
  double slowdown = slowdown_of(thread);
  const auto stretched = [&](Micros time) {
    return static_cast<Micros>(std::llround(slowdown * static_cast<double>(time)));
  };
  Occupation& window = result.window;
  std::vector<TimeInCategory> categories(categories_);
  for (const profile::Cell& cell : thread.cells) {
    if (!is_time(cell.metric)) continue;
    const LocalPath& local = current.local_path(cell);
    const std::uint32_t path = local.path;
    const Category below = local.kernel_category;
    const bool blocked = cell.metric == Metric::blocked;
    const auto wall = [&] { return blocked ? cell.amount : stretched(cell.amount); };
    if (const std::uint32_t region = local.region; region != none) {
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
    if (blocked && aggregate.code.functions[local.function].code_class.pause == Pause::yields) {
      window.yielded += cell.amount;
      if (below != Category::mpi && below != Category::io) continue;
    }
    if (blocked && aggregate.code.functions[local.function].code_class.pause == Pause::awaits_child)
      window.awaiting_child += cell.amount;
    if (!blocked) window.cpu += cell.amount;
    if (path <= PathSums::unplaced) {
      (path == PathSums::root ? window.lost : blocked ? window.unplaced : window.unattributed) += cell.amount;
      continue;
    }
    if (local.function == CodeTable::not_sampled_function) {
      window.lost += cell.amount;
      continue;
    }
    if (local.function == CodeTable::process_start_function ||
        local.function == CodeTable::process_exit_function) {
      window.start_and_exit += cell.amount;
      window.kernel += cell.amount;
      continue;
    }
    categories[index(below)].by_metric[index(cell.metric)] += cell.amount;
    if (!blocked && local.region == none) categories[index(below)].outside_regions += cell.amount;
  }
  Micros blocked_mpi = 0;
  for (std::size_t i = 0; i < categories.size(); ++i)
    add_category(static_cast<Category>(i), categories[i], window, blocked_mpi);

  if (split) {
    window.counted_cpu = std::min(split->cpu_in_calls, window.mpi);
    window.counted_preempted = split->in_calls;
    window.mpi -= window.counted_cpu;
    slowdown = 1 + share_of(split->elsewhere, window.cpu - window.counted_cpu);
  }
  for (Micros* time : {&window.compute, &window.kernel, &window.start_and_exit, &window.unattributed,
                       &window.lost, &window.io, &window.mpi, &window.serial}) {
    *time = stretched(*time);
  }
  window.mpi += blocked_mpi + window.counted_cpu + window.counted_preempted;
  const Micros other_cpu = window.cpu - window.counted_cpu;
  window.preempted = stretched(other_cpu) - other_cpu + window.counted_preempted + window.yielded;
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
