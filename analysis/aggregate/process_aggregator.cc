#include "analysis/aggregate/process_aggregator.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "analysis/aggregate/scale_to_clocks.h"
#include "analysis/excerpt/cut.h"
#include "analysis/thresholds.h"

namespace ov::analysis {
namespace {

template <class T, class U>
bool admits(const std::optional<T>& wanted, const U& value) {
  return !wanted || *wanted == value;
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

double slowdown_of(const ThreadSums& thread) {
  const Occupation& window = thread.window;
  if (window.counted_cpu + window.counted_preempted == 0) return slowdown_of(thread.facts);
  return 1 + share_of(excess(window.preempted, window.yielded + window.counted_preempted),
                      excess(window.cpu, window.counted_cpu));
}

double chance_excess(double time, Micros period, std::size_t count) {
  const auto step = static_cast<double>(period);
  return std::sqrt(std::max(time, step) * step) * (1 + std::sqrt(2 * std::log(static_cast<double>(count))));
}

ProcessAggregator::ProcessAggregator(const CodeTable& code, const Options& options,
                                     const ExcerptPlan* excerpt)
    : aggregate(code),
      options_(options),
      excerpt_(excerpt),
      categories_(all_category_names(options.categories).size()),
      objects_(aggregate.sums.objects.size()),
      sampled_(objects_.size() + 1) {}

void ProcessAggregator::add(profile::Process process, std::uint32_t file, bool wanted) {
  ProcessSums result{.file = file, .uses_mpi = process.status.mpi_init.has_value()};
  result.cpu = cpu_time_of(process);
  aggregate.mpi_counts.add_durations(aggregate, process);
  if (wanted && process.identity.sampled) {
    name_mpi_wrappers(process);
    scale_to_clocks(process);
    result.slice_length = process.timeline.slice_length;
    result.has_detailed_timeline = process.timeline.is_detailed;
    if (excerpt_ != nullptr) process = cut_excerpt(std::move(process), file, *excerpt_, aggregate.code);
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
  current.local_paths.reserve(current.paths.size() + time_metrics);
  for (const std::uint32_t path : current.paths) current.local_paths.push_back(make_local_path(path));
  for (const std::uint32_t path : {PathSums::root, PathSums::unattributed, PathSums::unplaced})
    current.local_paths.push_back(make_local_path(path));
  if (process.status.mpi_init) current.window = Phase::main;
  for (std::uint32_t i = 0; i < metric_kinds.size(); ++i) current.metrics.push_back(i);
  for (const profile::Event& event : process.identity.events)
    current.metrics.push_back(aggregate.metric(event.name));
  current.mpi.resize(aggregate.sums.mpi.size(), {.min_file = result.file, .max_file = result.file});
  current.regions.resize(aggregate.sums.regions.size());

  result.threads.resize(process.threads.size(), {.categories = CategoryTimes(categories_),
                                                 .amounts = Amounts(current.metrics.size())});
  // Calls are counted for a whole process and the whole run.
  std::vector<std::optional<CpuWaitSplit>> splits(process.threads.size());
  if (excerpt_ == nullptr && level_of(options_.scope) != Level::thread)
    splits = split_cpu_waits(process, aggregate, current.paths);
  for (std::size_t i = 0; i < process.threads.size(); ++i) {
    ThreadSums& sums = result.threads[i];
    sums.facts.omp_thread = process.threads[i].omp_thread;
    sums.facts.in_openmp = process.threads[i].in_openmp;
    sums.same_affinity = i > 0 && process.threads[i].affinity == process.threads[i - 1].affinity;
    occupy(process.threads[i], splits[i], current, sums);
    sums.window.blocked_on_storage = std::min(
        sums.window.blocked_io, blocked_on_storage(process.io, process.threads[i].serial, current.window));
  }
  choose_workers(result.threads);
  if (level_of(options_.scope) != Level::thread) {
    add_instances(aggregate, process, result.file,
                  std::ranges::count(result.threads, true, &ThreadSums::worker), current.paths);
  }
  for (std::size_t i = 0; i < process.threads.size(); ++i) {
    ThreadSums& sums = result.threads[i];
    add_cells(process.threads[i], current, sums);
    sums.facts = std::move(process.threads[i]);
    sums.facts.cells = profile::Table<profile::Cell>();
    if (sums.same_affinity) sums.facts.affinity = std::vector<std::uint32_t>();
  }

  add_local_paths(current);
  for (const std::uint32_t object : std::exchange(in_process_, {})) {
    aggregate.sums.objects[object].process_maxima += std::exchange(objects_[object].process_max, 0);
  }
  result.uses_mpi |= current.mpi[0].time > 0;
  const auto is_named_call = [&](std::uint32_t path) {
    const std::uint32_t call = aggregate.attributions[path].mpi_call;
    return call != none && call > CodeTable::mpi_unnamed;
  };
  result.lacks_mpi_start = !process.status.mpi_init && process.identity.rank &&
                           (process.mpi.is_linked_in || std::ranges::any_of(current.paths, is_named_call));
  // Calls are counted for a whole process.
  if (!options_.scope.omp_thread && !options_.scope.tid) {
    aggregate.mpi_counts.add(aggregate, process, current.paths);
    aggregate.io.add(aggregate.sums.io, process, current.paths);
    result.io = time_in_io(process, current.window);
  }
  result.memory = sum_memory(process, current.paths);
  result.in_mpi_init = current.in_mpi_init;
  result.unplaced_in_startup = current.unplaced_in_startup;
  for (MpiSums& entry : current.mpi) entry.min = entry.max = entry.time;
  if (result.uses_mpi) aggregate.add_mpi(current.mpi, result.file);
  add_regions(process, current, result);
}

ProcessAggregator::LocalPath ProcessAggregator::make_local_path(std::uint32_t path) const {
  const PathAttribution& attribution = aggregate.attributions[path];
  const ProfileAggregate::Accounts& accounts = aggregate.accounts[path];
  return {.path = path,
          .function = attribution.function,
          .object = accounts.object,
          .folded_object = aggregate.folded_object(accounts.folds_into != none ? accounts.folds_into
                                                                               : attribution.function),
          .region = accounts.region,
          .category = attribution.category,
          .kernel_category = attribution.kernel_category,
          .is_serial = attribution.region == none && !is_waiting_category(attribution.category)};
}

void ProcessAggregator::add_cells(const profile::Thread& thread, Current& current, ThreadSums& result) {
  const bool leads_regions = current.has_regions && thread.omp_thread.value_or(thread.serial) == 0;
  Micros thread_time = 0;
  std::size_t sampled = 0;
  for (const profile::Cell& cell : thread.cells) {
    LocalPath& local = current.local_path(cell);
    const std::size_t metric = index(cell.metric) < first_event_metric
                                   ? index(cell.metric)
                                   : index(cell.metric) - first_event_metric + metric_kinds.size();
    result.amounts[metric] += cell.amount;
    if (!is_time(cell.metric)) {
      aggregate.amounts_by_path(current.metrics[metric])[local.path] += cell.amount;
      continue;
    }
    const Micros time = cell.amount;
    local.times[metric] += time;
    if (!counts_as_time(cell.metric, options_.clock)) continue;
    local.samples += cell.samples;
    result.samples += cell.samples;
    if (time == 0) continue;
    if (leads_regions && is_cpu_time(cell.metric) && cell.phase == current.window)
      local.serial += local.is_serial ? time : 0;
    thread_time += time;
    result.categories[index(cell.metric == Metric::user ? local.category : local.kernel_category)] += time;
    for (const std::uint32_t object : {local.object, local.folded_object}) {
      // With no branch, since no processor could predict which objects are new.
      sampled_[sampled] = object;
      sampled += objects_[object].exclusive == 0 ? 1 : 0;
      objects_[object].exclusive += time;
    }
  }
  close_objects(sampled, thread_time);
}

void ProcessAggregator::add_local_paths(Current& current) {
  for (const LocalPath& local : current.local_paths) {
    Micros time = 0;
    for (std::size_t metric = 0; metric < time_metrics; ++metric) {
      if (local.times[metric] == 0) continue;
      aggregate.amounts_by_path(metric)[local.path] += local.times[metric];
      if (counts_as_time(static_cast<Metric>(metric), options_.clock)) time += local.times[metric];
    }
    aggregate.sums.paths[local.path].samples += local.samples;
    aggregate.sums.paths[local.path].serial += local.serial;
    const ProfileAggregate::Accounts& accounts = aggregate.accounts[local.path];
    if (time == 0 || accounts.mpi_call == none) continue;
    for (const std::uint32_t entry : {0U, accounts.mpi_call, accounts.mpi_site}) {
      if (entry == none) continue;
      current.mpi[entry].time += time;
      current.mpi[entry].samples += local.samples;
    }
  }
}

void ProcessAggregator::close_objects(std::size_t sampled, Micros thread_time) {
  for (const std::uint32_t innermost : std::span(sampled_).first(sampled)) {
    for (std::uint32_t object = innermost; object != none; object = aggregate.parent_object(object)) {
      if (objects_[object].inclusive == 0) in_thread_.push_back(object);
      objects_[object].inclusive += objects_[innermost].exclusive;
    }
  }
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

}  // namespace ov::analysis
