// Each worker's time by what it did, and how the ranks of each launch compare.
#include <cmath>

#include "analysis/aggregate/process_aggregator.h"
#include "analysis/metrics/workers/workers.h"

namespace ov::analysis {
namespace {

// An Occupation has the wait for a CPU spread over its parts. This takes it out again.
Micros on_cpu(const ThreadSums& thread, Micros stretched) {
  return static_cast<Micros>(std::llround(static_cast<double>(stretched) / slowdown_of(thread)));
}

ThreadTime thread_time(const Inputs& in, const Team& team, const ThreadSums& thread, std::uint32_t number) {
  const Occupation& window = thread.window;
  const Waits waits = in.waits_of(team, thread);
  const Micros asleep = sleep_in_known_calls(in, team, thread);
  const Micros off_cpu = excess(team.window, window.cpu);
  const Micros preempted = std::min(excess(window.preempted, window.yielded), off_cpu);
  return {.thread = number,
          .cpu = window.cpu,
          .computing = on_cpu(thread, window.compute),
          .kernel = on_cpu(thread, excess(window.kernel, window.start_and_exit)) + window.kernel_in_io,
          .io = excess(on_cpu(thread, window.io), window.kernel_in_io),
          .blocked_io = waits.io,
          .asleep = asleep,
          .preempted = preempted,
          .yielded = std::min(window.yielded, off_cpu - preempted),
          .unplaced = on_cpu(thread, window.lost + window.unattributed) + waits.asleep - asleep,
          .kernel_in_io = window.kernel_in_io,
          .blocked_on_storage = window.blocked_on_storage};
}

// A team's time outside MPI, less the time in it that a worker waited for a CPU.
Micros own_time(const Team& team) {
  Micros cpu_wait = 0;
  Micros useful = 0;
  Micros seen = 0;  // On a CPU, or blocked outside MPI.
  for (const ThreadSums* worker : team.workers) {
    const Occupation& window = worker->window;
    seen += window.cpu + window.blocked_io + window.asleep + window.unplaced;
    const Micros running = window.useful() - window.blocked_io;
    const Micros uncounted = excess(window.mpi, window.counted_cpu + window.counted_preempted);
    const Micros in_mpi = window.counted_preempted + uncounted - on_cpu(*worker, uncounted);  // At most.
    cpu_wait = std::max(
        {cpu_wait, running - on_cpu(*worker, running), excess(window.preempted, window.yielded + in_mpi)});
    useful = std::max(useful, on_cpu(*worker, running) + window.blocked_io);
  }
  Micros own = excess(team.outside_mpi, cpu_wait);
  // The wait for a CPU is known only for a thread's whole life, and the window's part of it is an estimate.
  // On a crowded host that can be far too low, so only time that was seen counts as the rank's own.
  if (cpu_wait > useful) own = std::min(own, seen);
  return std::min(team.outside_mpi, std::max(own, useful));
}

void add_process_time(const Model& model, const Inputs& in, const Team& team, Workers& workers) {
  const ProcessSums& sums = *in.processes[team.process];
  const Range all = model.processes[team.process].threads;
  std::map<std::pair<std::uint32_t, Micros>, std::uint32_t> numbers;  // A tid may be used again.
  for (std::uint32_t i = all.first; i < all.first + all.count; ++i)
    numbers[{model.threads[i].tid, model.threads[i].activity.start}] = i;
  const auto add_threads = [&](const std::vector<const ThreadSums*>& threads) {
    const Range range{static_cast<std::uint32_t>(workers.threads.size()),
                      static_cast<std::uint32_t>(threads.size())};
    for (const ThreadSums* thread : threads)
      workers.threads.push_back(
          thread_time(in, team, *thread, numbers.at({thread->facts.tid, thread->facts.start})));
    return range;
  };
  ProcessTime process{
      .process = team.process,
      .size = team.size,
      .workers = add_threads(team.workers),
      .helpers = add_threads(team.helpers),
      .window = team.window,
      .outside_mpi = team.outside_mpi,
      .own_time = own_time(team),
      .shared_sleep = shared_sleep(
          in, team, [&](const ThreadSums& worker) { return sleep_in_known_calls(in, team, worker); }),
      .main_joins = team.joined > 0,
      .in_regions = sums.in_regions};
  if (sums.in_regions > 0) {
    const ThreadSums& main = sums.threads[0];
    // The time in which the main thread is in MPI or asleep is no imbalance.
    process.region_waiting =
        std::min(sums.region_waiting, excess(team.outside_mpi, team.useful / team.size + main.window.asleep));
    process.serial = std::min(on_cpu(main, main.window.serial), excess(team.window, sums.in_regions));
  }
  if (const profile::Status& status = sums.status; status.mpi_init) {
    process.startup = excess(*status.mpi_init, excess(status.paused, status.paused_in_main));
    if (share_of(sums.unplaced_in_startup, *process.startup) < threshold::startup_in_doubt)
      process.before_init = excess(*process.startup, sums.in_mpi_init + sums.unplaced_in_startup);
  }
  workers.processes.push_back(process);
}

// The function whose longest thread is furthest above that of the mean rank, by more than `least`.
std::uint32_t uneven_function(const Model& model, double least) {
  std::uint32_t found = none;
  for (std::uint32_t i = 0; i < model.functions.size(); ++i) {
    const Function& function = model.functions[i];
    const CodeFigures& figures = function.figures;
    const Micros waiting =
        figures.categories[index(Category::mpi)] + figures.categories[index(Category::omp)];
    const double above = static_cast<double>(figures.max_inclusive) - figures.scaling_time;
    if (function.module != none && 2 * (waiting + figures.amount(Metric::blocked)) < figures.time &&
        above > least)
      found = i, least = above;
  }
  return found;
}

LaunchTime compare_processes(const Launch& launch, const Workers& workers, std::uint32_t first) {
  LaunchTime result{.world = launch.world,
                    .uses_mpi = launch.uses_mpi,
                    .window = launch.window,
                    .processes = {first, static_cast<std::uint32_t>(launch.teams.size())}};
  const auto processes = result.processes.of(workers.processes);
  result.busiest =
      first + (std::ranges::max_element(processes, {}, &ProcessTime::own_time) - processes.begin());
  result.least_busy =
      first + (std::ranges::min_element(processes, {}, &ProcessTime::own_time) - processes.begin());
  double size = 0;
  for (const ProcessTime& process : processes)
    result.mean_own_time += static_cast<double>(process.size * process.own_time), size += process.size;
  result.mean_own_time /= size;
  result.least_in_mpi =
      excess(launch.window, std::ranges::max(processes, {}, &ProcessTime::outside_mpi).outside_mpi);
  return result;
}

}  // namespace

Micros sleep_in_known_calls(const Inputs& in, const Team& team, const ThreadSums& worker) {
  const Waits waits = in.waits_of(team, worker);
  return excess(waits.asleep, in.processes[team.process]->in_regions > 0 ? 0 : worker.window.unplaced);
}

Micros shared_sleep(const Inputs& in, const Team& team,
                    const std::function<Micros(const ThreadSums&)>& sleep) {
  const Micros main = sleep(*team.workers[0]);
  if (in.processes[team.process]->in_regions > 0 || team.workers.size() == 1) return main;
  Micros others = team.window;
  for (const ThreadSums* thread : std::span(team.workers).subspan(1))
    others = std::min(others, sleep(*thread));
  return team.joined > 0 ? main + others : std::min(main, others);
}

Workers measure_workers(const Model& model, const Inputs& in) {
  Workers workers;
  for (const Launch& launch : in.launches) {
    const auto first = static_cast<std::uint32_t>(workers.processes.size());
    for (const Team& team : launch.teams) add_process_time(model, in, team, workers);
    workers.launches.push_back(compare_processes(launch, workers, first));
  }
  // The functions' figures are of all launches together, so only the most uneven launch can be explained by
  // them.
  const auto spread = [&](const LaunchTime& launch) {
    return static_cast<double>(workers.processes[launch.busiest].own_time) - launch.mean_own_time;
  };
  const auto uneven = std::ranges::max_element(workers.launches, {}, spread);
  if (uneven != workers.launches.end() && uneven->processes.count > 1)
    uneven->uneven_function = uneven_function(model, spread(*uneven) / 4);
  split_time(model, in, workers);
  find_kernel_entries(model, in, workers);
  measure_host_loads(model, workers);
  return workers;
}

}  // namespace ov::analysis
