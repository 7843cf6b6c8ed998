#include "analysis/aggregate/process_aggregator.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/aggregate/scale_to_clocks.h"
#include "analysis/thresholds.h"

namespace ov::analysis {
namespace {

constexpr std::uint32_t max_team_size = 1 << 16;

template <class T, class U>
bool admits(const std::optional<T>& wanted, const U& value) {
  return !wanted || *wanted == value;
}

bool is_waiting_category(Category category) {
  return category == Category::mpi || category == Category::omp;
}

// A worker is an OpenMP thread, or one with a real share of the work outside MPI. Failing those, the main
// thread is.
void choose_workers(std::vector<ThreadSums>& threads) {
  const auto outside_mpi = [](const ThreadSums& thread) {
    return thread.window.compute + thread.window.kernel + thread.window.lost + thread.window.io;
  };
  Micros busiest = 0;
  for (const ThreadSums& thread : threads) busiest = std::max(busiest, outside_mpi(thread));
  for (ThreadSums& thread : threads) {
    thread.worker = thread.facts.in_openmp || thread.facts.omp_thread ||
                    (busiest > 0 && reaches(outside_mpi(thread), threshold::real_work, busiest));
  }
  // A main thread that mostly waits must not lose its place to a helper that is hardly busier.
  const Occupation& first = threads[0].window;
  const Micros main_time =
      first.mpi + first.blocked_io + first.asleep + first.unplaced + outside_mpi(threads[0]);
  if (static_cast<double>(busiest) > threshold::real_work * static_cast<double>(main_time)) return;
  for (ThreadSums& thread : threads) thread.worker = thread.facts.in_openmp || thread.facts.omp_thread;
  threads[0].worker = true;
}

// `work` is by OpenMP thread number. Threads past its end had none.
UnevenTeamSums uneven_team(std::vector<Micros> work, std::uint32_t team, std::uint32_t file) {
  work.resize(team);
  const auto least = std::ranges::min_element(work), most = std::ranges::max_element(work);
  return {file, static_cast<std::uint32_t>(most - work.begin()),
          static_cast<std::uint32_t>(least - work.begin()), *most, *least};
}

}  // namespace

bool in_scope(const Scope& scope, const profile::Identity& identity) {
  return admits(scope.host, identity.host) && admits(scope.rank, identity.rank) &&
         admits(scope.pid, identity.pid);
}

bool in_scope(const Scope& scope, const profile::Thread& thread) {
  return admits(scope.omp_thread, thread.omp_thread) && admits(scope.tid, thread.tid);
}

void forget_idle_progress(profile::Process& process, const ProfileAggregate& aggregate,
                          const std::vector<std::uint32_t>& paths) {
  const auto forget = [&](auto& cells) {
    for (auto& cell : cells) {
      if (cell.metric != Metric::blocked) continue;
      const PathAttribution& attribution = aggregate.attributions[paths[cell.context]];
      if (attribution.mpi_call == CodeTable::mpi_progress && attribution.complete) cell.amount = 0;
    }
  };
  for (profile::Thread& thread : process.threads) forget(thread.cells);
  forget(process.timeline.cells);
}

double slowdown_of(const profile::Thread& thread) {
  return 1 + percent(thread.preempted.value_or(0), thread.cpu) / 100;
}

double chance_excess(double time, Micros period, std::size_t count) {
  const auto step = static_cast<double>(period);
  return std::sqrt(std::max(time, step) * step) * (1 + std::sqrt(2 * std::log(static_cast<double>(count))));
}

// What is known of the process that is being added.
struct ProcessAggregator::Current {
  std::vector<std::uint32_t> paths;    // By context.
  std::vector<std::uint32_t> metrics;  // For each of ThreadSums::amounts, its index in Sums::metrics.
  Phase window = Phase::startup;
  bool has_regions = false;
  Micros in_mpi_init = 0;
  std::vector<MpiSums> mpi;
  std::vector<RegionWork> regions;
};

ProcessAggregator::ProcessAggregator(const CodeTable& code, const Options& options)
    : aggregate(code),
      options_(options),
      categories_(all_category_names(options.categories).size()),
      objects_(aggregate.sums.objects.size()) {}

void ProcessAggregator::add(profile::Process process, std::uint32_t file, bool wanted) {
  ProcessSums result{.file = file, .uses_mpi = process.status.mpi_init.has_value()};
  result.cpu = cpu_time_of(process);
  if (wanted && process.identity.sampled) {
    scale_to_clocks(process);
    std::erase_if(process.threads,
                  [&](const profile::Thread& thread) { return !in_scope(options_.scope, thread); });
    if (!process.threads.empty()) add_threads(process, result);
  }
  if (!result.threads.empty()) {
    add_each(aggregate.sums.handler_histogram, process.status.handler_histogram);
  } else {
    process.status.handler_ns = 0;
  }
  process.status.handler_histogram = std::vector<std::uint64_t>();
  // Only the first rank's is shown.
  if (process.identity.rank.value_or(0) > 0 && options_.scope == Scope{}) {
    process.identity.environment = std::vector<profile::Variable>();
  }
  result.identity = std::move(process.identity);
  result.status = std::move(process.status);
  aggregate.sums.processes.push_back(std::move(result));
}

void ProcessAggregator::add_threads(profile::Process& process, ProcessSums& result) {
  Current current{.paths = aggregate.add_paths(process), .has_regions = !process.regions.empty()};
  forget_idle_progress(process, aggregate, current.paths);
  if (process.status.mpi_init) current.window = Phase::main;
  for (std::uint32_t i = 0; i < metric_kinds.size(); ++i) current.metrics.push_back(i);
  for (const profile::Event& event : process.identity.events)
    current.metrics.push_back(aggregate.metric(event.name));
  current.mpi.resize(aggregate.sums.mpi.size(), {.min_file = result.file, .max_file = result.file});
  current.regions.resize(aggregate.sums.regions.size());

  result.threads.resize(process.threads.size(), {.categories = CategoryTimes(categories_),
                                                 .amounts = Amounts(current.metrics.size())});
  for (std::size_t i = 0; i < process.threads.size(); ++i) {
    ThreadSums& sums = result.threads[i];
    sums.facts.omp_thread = process.threads[i].omp_thread;
    sums.facts.in_openmp = process.threads[i].in_openmp;
    sums.same_affinity = i > 0 && process.threads[i].affinity == process.threads[i - 1].affinity;
    occupy(process.threads[i], current, sums);
  }
  choose_workers(result.threads);
  for (std::size_t i = 0; i < process.threads.size(); ++i) {
    ThreadSums& sums = result.threads[i];
    add_cells(process.threads[i], current, sums);
    sums.facts = std::move(process.threads[i]);
    sums.facts.cells = profile::Table<profile::Cell>();
    if (sums.same_affinity) sums.facts.affinity = std::vector<std::uint32_t>();
  }

  for (const std::uint32_t object : std::exchange(in_process_, {})) {
    aggregate.sums.objects[object].process_maxima += std::exchange(objects_[object].process_max, 0);
  }
  result.uses_mpi |= current.mpi[0].time > 0;
  result.in_mpi_init = current.in_mpi_init;
  for (MpiSums& entry : current.mpi) entry.min = entry.max = entry.time;
  if (result.uses_mpi) aggregate.add_mpi(current.mpi, result.file);
  add_regions(process, current, result);
}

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
      const bool initialising = cell.phase == Phase::startup && thread.serial == 0 && below == Category::mpi;
      if (initialising) current.in_mpi_init += wall();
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

void ProcessAggregator::add_cells(const profile::Thread& thread, Current& current, ThreadSums& result) {
  const bool leads_regions = current.has_regions && thread.omp_thread.value_or(thread.serial) == 0;
  Micros thread_time = 0;
  for (const profile::Cell& cell : thread.cells) {
    const std::uint32_t path = path_of(cell, current.paths);
    const std::size_t metric = index(cell.metric) < first_event_metric
                                   ? index(cell.metric)
                                   : index(cell.metric) - first_event_metric + metric_kinds.size();
    std::vector<std::uint64_t>& by_path = aggregate.sums.metrics[current.metrics[metric]].by_path;
    if (by_path.size() <= path) by_path.resize(aggregate.sums.paths.size());
    by_path[path] += cell.amount;
    result.amounts[metric] += cell.amount;
    if (!counts_as_time(cell.metric, options_.clock)) continue;

    const PathAttribution& attribution = aggregate.attributions[path];
    const ProfileAggregate::Accounts& accounts = aggregate.accounts[path];
    const Micros time = cell.amount;
    aggregate.sums.paths[path].samples += cell.samples;
    result.samples += cell.samples;
    if (time == 0) continue;
    if (leads_regions && is_cpu_time(cell.metric) && cell.phase == current.window &&
        attribution.region == none && !is_waiting_category(attribution.category)) {
      aggregate.sums.paths[path].serial += time;
    }
    thread_time += time;
    result.categories[index(attribution.category_of(cell.metric))] += time;
    add_to_object(accounts.object, time);
    add_to_object(
        aggregate.folded_object(accounts.folds_into != none ? accounts.folds_into : attribution.function),
        time);
    if (accounts.mpi_call == none) continue;
    for (const std::uint32_t entry : {0U, accounts.mpi_call, accounts.mpi_site}) {
      if (entry == none) continue;
      current.mpi[entry].time += time;
      current.mpi[entry].samples += cell.samples;
    }
  }
  close_objects(thread_time);
}

void ProcessAggregator::add_to_object(std::uint32_t object, Micros time) {
  objects_[object].exclusive += time;
  for (; object != none; object = aggregate.parent_object(object)) {
    if (objects_[object].inclusive == 0) in_thread_.push_back(object);
    objects_[object].inclusive += time;
  }
}

void ProcessAggregator::close_objects(Micros thread_time) {
  const double to_share =
      1 / (ObjectSums::share_unit * static_cast<double>(std::max<Micros>(thread_time, 1)));
  for (const std::uint32_t object : in_thread_) {
    ObjectTimes& times = objects_[object];
    ObjectSums& sums = aggregate.sums.objects[object];
    const auto share = static_cast<std::uint64_t>(static_cast<double>(times.inclusive) * to_share);
    ++sums.threads;
    sums.max_inclusive = std::max(sums.max_inclusive, times.inclusive);
    sums.max_exclusive = std::max(sums.max_exclusive, times.exclusive);
    sums.add_squares(__uint128_t{times.inclusive} * times.inclusive);
    sums.shares += share;
    sums.share_squares += share * share;
    if (times.process_max == 0) in_process_.push_back(object);
    times = {.process_max = std::max(times.process_max, times.inclusive)};
  }
  in_thread_.clear();
}

void ProcessAggregator::add_regions(const profile::Process& process, Current& current, ProcessSums& result) {
  // With only some of a team's threads, the rest would seem to wait.
  if (options_.scope.omp_thread || options_.scope.tid) return;
  std::map<std::uint32_t, profile::Region> in_window;
  for (const profile::Region& run : process.regions) {
    if (run.nested || run.module == none || run.wall == 0) continue;
    const std::uint32_t site =
        aggregate.code.find_site(aggregate.code.find_module(process.modules[run.module]), run.address);
    if (site == none) continue;
    const std::uint32_t region = aggregate.region(site);
    current.regions.resize(aggregate.sums.regions.size());
    RegionSums& sums = current.regions[region].sums;
    sums.processes = 1;
    sums.count += run.count;
    sums.wall += run.wall;
    sums.team_wall += run.team_wall;
    sums.max_team = std::max(sums.max_team, std::min(run.max_team, max_team_size));
    if (run.phase != current.window) continue;
    in_window[region].wall += run.wall;
    in_window[region].team_wall += run.team_wall;
  }
  for (const auto& [region, run] : in_window) {
    const double busy = percent(current.regions[region].in_window, run.team_wall) / 100;
    result.in_regions += run.wall;
    result.region_waiting += static_cast<Micros>(static_cast<double>(run.wall) * std::max(0.0, 1 - busy));
  }
  // Preempted time is spread over the samples, so each stands for more than a period.
  const ThreadSums& busiest = *std::ranges::max_element(
      result.threads, {}, [](const ThreadSums& thread) { return thread.facts.cpu; });
  const auto period =
      static_cast<Micros>(slowdown_of(busiest.facts) * static_cast<double>(process.identity.period));
  for (std::size_t region = 0; region < current.regions.size(); ++region) {
    RegionSums& sums = current.regions[region].sums;
    if (sums.processes == 0) continue;
    const std::uint32_t team = std::max(sums.max_team, 1U);
    sums.lifetime = excess(process.status.end, process.status.paused);
    sums.work = std::min(sums.work, sums.team_wall);
    sums.mean_work = sums.work / team;
    for (Micros& work : sums.thread_work) {
      work = std::min(work, sums.wall);
      sums.longest_work = std::max(sums.longest_work, work);
    }
    sums.most_uneven = uneven_team(sums.thread_work, team, result.file);
    sums.noise = static_cast<Micros>(chance_excess(sums.mean_work, period, team));
    add_region(aggregate.sums.regions[region], sums);
  }
}

}  // namespace ov::analysis
