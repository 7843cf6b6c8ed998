// Splits the workers' time into parts that add up to workers times window. What no sample or clock explains
// in a team of several is its threads' wait for one another.
#include <numeric>

#include "analysis/aggregate/process_aggregator.h"
#include "analysis/metrics/workers/workers.h"

namespace ov::analysis {
namespace {

using PartTimes = std::array<double, time_part_count>;

void add_team_parts(const Model& model, const Inputs& in, const Launch& launch, const Team& team,
                    PartTimes& times) {
  using enum TimePart;
  const auto add = [&](TimePart part, double time) { times[static_cast<std::size_t>(part)] += time; };
  double rest = static_cast<double>(team.size * (launch.uses_mpi ? team.outside_mpi : launch.window));
  const double in_mpi = static_cast<double>(team.size * launch.window) - rest;
  const auto take = [&](std::optional<TimePart> part, double time) {
    time = std::min(time, rest);
    if (part) add(*part, time);
    rest -= time;
  };
  const bool has_regions = in.processes[team.process]->in_regions > 0;
  const Micros shared =
      shared_sleep(in, team, [&](const ThreadSums& worker) { return in.waits_of(team, worker).asleep; });
  // A rank's children do its work. Any other parent's wait is left out, since its children count by
  // themselves.
  const std::optional<TimePart> for_process = launch.world != none       ? std::optional(compute)
                                              : team.has_computing_child ? std::nullopt
                                                                         : std::optional(other_process);
  double preempted_waiting = 0;
  for (const ThreadSums* thread : team.workers) {
    const Occupation& window = thread->window;
    const Waits waits = in.waits_of(team, *thread);
    const double running = 1 / slowdown_of(*thread);
    take(compute, running * static_cast<double>(window.compute));
    take(kernel, running * static_cast<double>(excess(window.kernel, window.start_and_exit)));
    take(process_start, running * static_cast<double>(window.start_and_exit));
    take(unplaced_cpu, running * static_cast<double>(window.lost + window.unattributed));
    take(io, running * static_cast<double>(window.io) + static_cast<double>(waits.io));
    take(for_process, static_cast<double>(waits.for_process));
    const double preempted_useful = (1 - running) * static_cast<double>(window.useful() - window.blocked_io);
    take(without_cpu, preempted_useful);
    preempted_waiting += std::max(0.0, static_cast<double>(window.preempted) - preempted_useful);
    const auto asleep = static_cast<double>(has_regions ? waits.asleep : std::min(waits.asleep, shared));
    const double known = asleep * percent(sleep_in_known_calls(in, team, *thread), waits.asleep) / 100;
    take(sleep, known);
    take(unplaced_blocked, asleep - known);
  }
  // A thread that spins or yields with no CPU is short of a CPU, whatever it waits for.
  const double waits_kept = 1 - std::min(1.0, percent(preempted_waiting, rest + in_mpi) / 100);
  add(without_cpu, (1 - waits_kept) * (rest + in_mpi));
  const bool has_peers = team.size > 1 || launch.teams.size() > 1 ||
                         (model.level == Level::thread && team.workers[0]->facts.in_openmp);
  // What is left of a lone worker's window is from before it was first measured.
  if (has_peers) add(other_threads, waits_kept * rest);
  add(mpi, waits_kept * in_mpi);
}

}  // namespace

void split_time(const Model& model, const Inputs& in, Workers& workers) {
  PartTimes times{};
  for (const Launch& launch : in.launches) {
    for (const Team& team : launch.teams) add_team_parts(model, in, launch, team, times);
  }
  workers.total = std::accumulate(times.begin(), times.end(), 0.0);
  for (std::size_t i = 0; i < times.size(); ++i) workers.parts_pct[i] = percent(times[i], workers.total);
}

}  // namespace ov::analysis
