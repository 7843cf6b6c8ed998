#include <algorithm>

#include "analysis/aggregate/process_aggregator.h"
#include "analysis/findings/kinds.h"
#include "analysis/metrics/sample_weight.h"

namespace ov::analysis {
namespace {

std::uint32_t hottest_exchange(const Model& model) {
  const auto call = std::ranges::find_if(model.mpi.calls, is_exchange);
  return call == model.mpi.calls.end() ? none : call - model.mpi.calls.begin();
}

// How long the busiest rank works beyond the mean one, or 0 if sampling could explain that.
double time_beyond_mean(const Model& model, const LaunchTime& launch) {
  // Time that could not be placed may have been in MPI.
  double busiest = 0;
  for (const ProcessTime& rank : launch.processes.of(model.workers.processes)) {
    busiest = std::max(busiest, static_cast<double>(excess(
                                    rank.own_time, model.workers.threads[rank.workers.first].unplaced)));
  }
  // A rank's own time is its window less a sampled time, whose error is that of the smaller of the two parts.
  const double mean = launch.mean_own_time;
  const double smaller_part = std::min(mean, static_cast<double>(launch.window) - mean);
  const double by_chance =
      chance_excess(smaller_part, static_cast<Micros>(heaviest_sample_weight(model)), launch.processes.count);
  return busiest - mean > by_chance ? busiest - mean : 0;
}

// Ranks that call MPI more often than the scheduler switches threads can't run ahead of a peer that has lost
// its CPU, even if it lost it inside MPI. This is the longest that such a peer went without one, or 0 if the
// calls are further apart or were not counted.
double stall_from_peer(const Model& model, const LaunchTime& launch) {
  if (launch.processes.count < 2 || !model.mpi.all.counted) return 0;
  const double calls =
      static_cast<double>(model.mpi.all.counted->calls) / static_cast<double>(model.workers.processes.size());
  if (launch.mean_own_time >= calls * threshold::longest_tick) return 0;
  double stall = 0;
  for (const ProcessTime& rank : launch.processes.of(model.workers.processes))
    stall = std::max(stall, longest(model, rank, &ThreadTime::without_cpu));
  return stall;
}

}  // namespace

void RankImbalance::find(const Model& model, Proposals& proposals) {
  const Workers& workers = model.workers;
  RankImbalance found;
  double sum = 0;
  double largest = 0;
  for (std::uint32_t i = 0; i < workers.launches.size(); ++i) {
    const double beyond =
        workers.launches[i].world == none ? 0 : time_beyond_mean(model, workers.launches[i]);
    sum += beyond;
    if (beyond > largest) largest = beyond, found.launch = i;
  }
  if (sum == 0) return;
  const LaunchTime& launch = workers.launches[found.launch];
  if (launch.uses_mpi) {
    const ProcessTime& busiest = workers.processes[launch.busiest];
    const ProcessTime& least = workers.processes[launch.least_busy];
    found.others_end_early =
        2 * excess(busiest.window, least.window) > excess(busiest.outside_mpi, least.outside_mpi);
    if (!found.others_end_early) found.call = hottest_exchange(model);
  }
  propose(proposals, found, {sum * sequential_share(model), SavingBasis::estimated});
}

void MpiWait::find(const Model& model, Proposals& proposals) {
  const Workers& workers = model.workers;
  const double with_cpu = cpu_share(model);
  MpiWait found{.call = hottest_exchange(model)};
  double sum = 0;
  double largest = 0;
  for (std::uint32_t i = 0; i < workers.launches.size(); ++i) {
    const LaunchTime& launch = workers.launches[i];
    if (launch.world == none || !launch.uses_mpi) continue;
    Micros cpu_wait = 0;
    for (const ProcessTime& rank : launch.processes.of(workers.processes))
      cpu_wait = std::max(cpu_wait, rank.outside_mpi - rank.own_time);
    const auto in_mpi = static_cast<double>(launch.least_in_mpi);
    const double wait = std::clamp(in_mpi * with_cpu - stall_from_peer(model, launch), 0.0,
                                   wait_beyond_contention(in_mpi, cpu_wait, with_cpu));
    sum += wait;
    if (wait > largest) largest = wait, found.launch = i;
  }
  if (sum <= chance_excess(sum, static_cast<Micros>(heaviest_sample_weight(model)), 2)) return;
  found.ranks_left_out = std::ranges::any_of(
      model.worlds, [](const World& world) { return world.ranks > 0 && world.ranks < world.size; });
  // Some communication always remains, and how much is not known.
  propose(proposals, found,
          {sum * sequential_share(model), SavingBasis::estimated, threshold::worth_fixing_if_usual});
}

void SlowStartup::find(const Model& model, Proposals& proposals) {
  const Workers& workers = model.workers;
  double in_all = 0;
  double before_init = 0;  // The rank that calls MPI_Init last keeps the others waiting in it.
  for (const LaunchTime& launch : workers.launches) {
    const auto longest_of = [&](std::optional<Micros> ProcessTime::*member) {
      const ProcessTime& rank = *std::ranges::max_element(launch.processes.of(workers.processes), {}, member);
      return static_cast<double>((rank.*member).value_or(0));
    };
    const ProcessTime& last =
        *std::ranges::max_element(launch.processes.of(workers.processes), {}, &ProcessTime::startup);
    if (last.startup && !last.before_init) return;
    in_all += longest_of(&ProcessTime::startup);
    before_init += longest_of(&ProcessTime::before_init);
  }
  // A host that is short of CPUs stretches MPI_Init, and that is a finding of its own.
  const double in_init = std::max(0.0, in_all - before_init) * cpu_share(model);
  const double scale = sequential_share(model);
  if ((before_init + in_init) * scale < threshold::slow_startup) return;
  const bool is_before = before_init > in_init;
  const auto member = is_before ? &ProcessTime::before_init : &ProcessTime::startup;
  const std::uint32_t slowest = costliest_process(
      model, [&](const ProcessTime& rank) { return static_cast<double>((rank.*member).value_or(0)); });
  if (!workers.processes[slowest].before_init) return;
  propose(proposals, SlowStartup{slowest, is_before},
          {.time = (is_before ? before_init : in_init) * scale,
           .basis = is_before ? SavingBasis::measured : SavingBasis::estimated,
           .least_share = threshold::worth_fixing_if_usual,
           .includes_cpu_wait = true});
}

}  // namespace ov::analysis
