#include "analysis/steps.h"

namespace ov::analysis {
namespace {

Micros window_of(const profile::Status& status) {
  if (!status.mpi_init) return excess(status.end, status.paused);
  return excess(status.mpi_finalize.value_or(status.end), *status.mpi_init + status.paused_in_main);
}

// A main thread that starts the other workers and sleeps until they end takes turns with them. `in_pthread`
// is the whole job's sleep in such calls as pthread_join.
Micros time_joined(const Team& team, const std::vector<Interval>& lives, Micros in_pthread) {
  const ThreadSums& main = *team.workers[0];
  if (lives.size() < 2 || main.facts.serial != 0 || main.facts.in_openmp) return 0;
  const Micros others = overlap_of({lives.begin() + 1, lives.end()}).covered;
  return reaches(std::min(main.window.asleep, in_pthread), threshold::only_joins, others) ? others : 0;
}

Team form_team(std::uint32_t process, const ProcessSums& sums, Micros in_pthread) {
  // The one thread of a group of short processes is all their lives, end to end.
  Team team{
      .process = process,
      .window = sums.status.merged_processes ? sums.threads[0].facts.elapsed() : window_of(sums.status)};
  std::vector<Interval> lives;
  Micros in_mpi = 0;
  Micros longest_useful = 0;
  for (const ThreadSums& thread : sums.threads) {
    (thread.worker ? team.workers : team.helpers).push_back(&thread);
    if (!thread.worker) continue;
    lives.push_back({thread.facts.start, thread.facts.end + 1});
    const Micros useful = std::min(thread.window.useful(), team.window);
    team.useful += useful;
    team.unattributed += thread.window.unattributed + thread.window.lost;
    longest_useful = std::max(longest_useful, useful);
    in_mpi = std::max(in_mpi, thread.window.mpi);
  }
  team.joined = time_joined(team, lives, in_pthread);
  if (team.joined > 0) lives.erase(lives.begin());
  team.size = overlap_of(lives).peak;
  // A rank is outside MPI while any of its workers does useful work, as when one computes and another sends.
  team.outside_mpi = std::max(excess(team.window, in_mpi), longest_useful);
  team.useful = std::min(team.useful, team.size * team.outside_mpi);
  return team;
}

// The ranks count. In a job with no ranks, so does each process that did a real share of the work, unlike a
// script's `mkdir`.
Launches gather_launches(const Job& job, const ProcessIndex& index, const ProfileAggregate& aggregate) {
  Launches launches;
  const bool has_ranks =
      std::ranges::any_of(job.processes, [](const Process& process) { return process.rank.has_value(); });
  Micros busiest = 0;
  for (const ProcessSums* sums : index.processes) busiest = std::max(busiest, sums->cpu);
  Micros in_pthread = 0;
  for (std::size_t i = 0; i < aggregate.attributions.size(); ++i) {
    if (aggregate.attributions[i].kernel_category == Category::pthread)
      in_pthread += aggregate.sums.amount(i, Metric::blocked);
  }
  std::vector<std::uint32_t> launch_of_world(job.worlds.size(), none);
  for (std::uint32_t i = 0; i < job.processes.size(); ++i) {
    const ProcessSums& sums = *index.processes[i];
    const Process& process = job.processes[i];
    Team team = form_team(i, sums, in_pthread);
    launches.workers_of_process.push_back(team.size);
    if (has_ranks ? !process.rank : !reaches(sums.cpu, threshold::real_work, busiest)) continue;

    std::uint32_t at = process.rank ? launch_of_world[process.world] : none;
    const Micros begin = process.offset + sums.status.mpi_init.value_or(0);
    if (at == none) {
      at = launches.all.size();
      launches.all.push_back({.world = process.rank ? process.world : none, .begin = begin});
      if (process.rank) launch_of_world[process.world] = at;
    }
    Launch& launch = launches.all[at];
    launch.uses_mpi |= sums.uses_mpi;
    launch.lacks_mpi_start |= sums.lacks_mpi_start;
    launch.begin = std::min(launch.begin, begin);
    launch.window = std::max(launch.window, team.window);
    launch.teams.push_back(std::move(team));
  }
  return launches;
}

}  // namespace

Launches form_launches(const Job& job, const ProcessIndex& index, const ProfileAggregate& aggregate) {
  Launches launches = gather_launches(job, index, aggregate);
  launches.all = with_waits_for_processes(std::move(launches.all), job, index);
  std::vector<Interval> windows, workers, teams;
  for (const Launch& launch : launches.all) {
    std::uint32_t size = 0;
    for (const Team& team : launch.teams) size += team.size;
    const profile::Status& first = index.processes[launch.teams[0].process]->status;
    const Micros length = first.merged_processes ? first.end : launch.window;
    const Micros end = launch.begin + std::max<Micros>(length, 1);
    windows.push_back({launch.begin, launch.begin + length});
    workers.push_back({launch.begin, end, size});
    teams.push_back({launch.begin, end, launch.teams.size()});
  }
  launches.window = overlap_of(windows).covered;
  launches.most_workers = overlap_of(workers).peak;
  launches.most_teams = std::max<std::uint64_t>(overlap_of(teams).peak, 1);
  return launches;
}

}  // namespace ov::analysis
