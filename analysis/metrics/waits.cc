// Finds the blocked time in which another process of the job computes: a parent waits for its children, or a
// pool's member for its next task. That time is no I/O problem, since faster storage would gain nothing.
#include <set>

#include "analysis/steps.h"

namespace ov::analysis {
namespace {

bool hardly_waits(const Process& process) {
  return reaches(process.activity.runnable(), threshold::hardly_waits, process.activity.elapsed);
}

// A parent and its pool can take turns, so that none of them runs for most of its life.
void find_turns(std::vector<Launch>& launches, const Job& job, const ProcessIndex& index) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, Team*> teams;  // By host and pid.
  for (Launch& launch : launches) {
    const Process& process = job.processes[launch.teams[0].process];
    if (!process.rank) teams[{process.host, process.pid}] = launch.teams.data();
  }
  for (const auto& [key, child] : teams) {
    const auto found = teams.find({key.first, index.processes[child->process]->identity.parent_pid});
    if (found == teams.end()) continue;
    Team& parent = *found->second;
    const Occupation& above = parent.workers[0]->window;
    const Micros parent_sleeps = above.asleep + above.unplaced;
    if (above.blocked_io > parent_sleeps) continue;
    const Micros child_runs = std::min(job.processes[child->process].activity.runnable(), child->window);
    const Micros parent_runs = std::min(job.processes[parent.process].activity.runnable(),
                                        excess(child->window, parent_sleeps + above.blocked_io));
    if (hardly_waits(job.processes[child->process])) continue;
    if (!reaches(parent_runs, threshold::parent_fills_turn, child->window - child_runs) ||
        !reaches(child_runs, threshold::child_fills_turn, parent_sleeps))
      continue;
    child->beside_computing = child->window;
    parent.beside_computing = std::max(parent.beside_computing, child_runs);
    parent.has_computing_child = true;
  }
}

}  // namespace

std::vector<Launch> with_waits_for_processes(std::vector<Launch> launches, const Job& job,
                                             const ProcessIndex& index) {
  std::map<std::uint32_t, std::vector<Interval>> computing;  // By the rank that they are under.
  std::map<std::uint32_t, Micros> computing_groups;  // Short processes, whose single lives are not kept.
  std::set<std::pair<std::uint32_t, std::uint32_t>> parents;
  for (std::uint32_t i = 0; i < job.processes.size(); ++i) {
    const Process& process = job.processes[i];
    if (process.rank || !hardly_waits(process)) continue;
    std::vector<Interval>& lives = computing[process.under];
    if (index.processes[i]->status.merged_processes) {
      computing_groups[process.under] += process.activity.elapsed;
    } else {
      lives.push_back({process.offset, process.offset + process.lifetime});
    }
    parents.emplace(process.host, index.processes[i]->identity.parent_pid);
  }
  for (auto& [rank, lives] : computing) unite(lives);
  for (Launch& launch : launches) {
    for (Team& team : launch.teams) {
      const Process& process = job.processes[team.process];
      const auto lives = computing.find(process.rank ? team.process : none);
      if (lives == computing.end() || hardly_waits(process)) continue;
      const Micros begin = process.offset + process.startup.value_or(0);
      const Micros in_groups = computing_groups[lives->first];
      team.beside_computing =
          std::min(team.window, time_within(lives->second, begin, begin + team.window) + in_groups);
      team.has_computing_child = in_groups > 0 || parents.contains({process.host, process.pid});
      // What runs under a rank is that rank's work.
      if (process.rank) {
        team.useful = std::min(team.useful + std::min(team.beside_computing, team.workers[0]->window.asleep),
                               team.size * team.outside_mpi);
      }
    }
  }
  find_turns(launches, job, index);
  return launches;
}

Waits Inputs::waits_of(const Team& team, const ThreadSums& worker) const {
  const Occupation& window = worker.window;
  // OpenMP's own sleep has no known call.
  const bool in_team = processes[team.process]->in_regions > 0 ||
                       (level_of(options.scope) == Level::thread && worker.facts.in_openmp);
  const Micros asleep =
      excess(window.asleep + (in_team ? 0 : window.unplaced), &worker == team.workers[0] ? team.joined : 0);
  // Only a wait on a pipe or a socket can be for another process.
  const Micros io = std::max(window.blocked_on_storage,
                             std::min(window.blocked_io, excess(team.window, team.beside_computing)));
  // A rank's wait for a child counts as its work, so there the child must be seen to compute.
  const Micros for_child = processes[team.process]->identity.rank ? 0 : window.awaiting_child;
  const Micros excused =
      std::min(asleep, std::max(for_child, excess(team.beside_computing, window.blocked_io - io)));
  return {io, asleep - excused, excused + (team.beside_computing == 0 ? 0 : window.blocked_io - io)};
}

}  // namespace ov::analysis
