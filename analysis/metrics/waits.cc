// Blocked time that is no fault: a parent that waits for its children, or a pool's member that reads its
// next task from a pipe, waits for a process that computes. Faster storage or shorter locks would gain
// nothing.
#include <set>

#include "analysis/draft.h"

namespace ov::analysis {
namespace {

Micros runnable_time(const Process& process) {
  return process.activity.time + process.activity.preempted.value_or(0);
}

bool hardly_waits(const Process& process) {
  return 5 * runnable_time(process) >= 4 * process.activity.elapsed;
}

// Leaves them in order, with no two that overlap.
void unite(std::vector<Interval>& intervals) {
  std::ranges::sort(intervals, {}, &Interval::begin);
  std::vector<Interval> united;
  for (const Interval& next : intervals) {
    if (united.empty() || united.back().end < next.begin) united.push_back(next);
    united.back().end = std::max(united.back().end, next.end);
  }
  intervals = std::move(united);
}

Micros time_within(const std::vector<Interval>& united, Micros begin, Micros end) {
  Micros time = 0;
  for (auto at = std::ranges::upper_bound(united, begin, {}, &Interval::end);
       at != united.end() && at->begin < end; ++at) {
    time += std::min(at->end, end) - std::max(at->begin, begin);
  }
  return time;
}

// A parent and its pool can take turns, so that none of them is busy for most of its life.
void find_turns(Draft& draft) {
  const Model& model = draft.model;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Team*> teams;  // By host and pid.
  for (Launch& launch : draft.launches) {
    const Process& process = model.processes[launch.teams[0].process];
    if (!process.rank) teams[{process.host, process.pid}] = launch.teams.data();
  }
  for (const auto& [key, child] : teams) {
    const auto found = teams.find({key.first, draft.processes[child->process]->identity.parent_pid});
    if (found == teams.end()) continue;
    Team& parent = *found->second;
    const Occupation& above = parent.workers[0]->window;
    const Micros parent_sleeps = above.asleep + above.unplaced;
    if (above.blocked_io > parent_sleeps) continue;
    const Micros child_runs = std::min(runnable_time(model.processes[child->process]), child->window);
    const Micros parent_runs = std::min(runnable_time(model.processes[parent.process]),
                                        excess(child->window, parent_sleeps + above.blocked_io));
    if (hardly_waits(model.processes[child->process])) continue;
    if (5 * parent_runs < 4 * (child->window - child_runs) || 2 * child_runs < parent_sleeps) continue;
    child->beside_busy = child->window;
    parent.beside_busy = std::max(parent.beside_busy, child_runs);
    parent.has_busy_child = true;
  }
}

}  // namespace

void find_busy_neighbours(Draft& draft) {
  const Model& model = draft.model;
  std::map<std::uint32_t, std::vector<Interval>> busy;  // By the rank that they are under.
  std::map<std::uint32_t, Micros> busy_groups;          // Short processes, whose single lives are not kept.
  std::set<std::pair<std::uint32_t, std::uint32_t>> parents;
  for (std::uint32_t i = 0; i < model.processes.size(); ++i) {
    const Process& process = model.processes[i];
    if (process.rank || !hardly_waits(process)) continue;
    std::vector<Interval>& lives = busy[process.under];
    if (draft.processes[i]->status.merged_processes) {
      busy_groups[process.under] += process.activity.elapsed;
    } else {
      lives.push_back({process.offset, process.offset + process.lifetime});
    }
    parents.emplace(process.host, draft.processes[i]->identity.parent_pid);
  }
  for (auto& [rank, lives] : busy) unite(lives);
  for (Launch& launch : draft.launches) {
    for (Team& team : launch.teams) {
      const Process& process = model.processes[team.process];
      const auto lives = busy.find(process.rank ? team.process : none);
      if (lives == busy.end() || hardly_waits(process)) continue;
      const Micros begin = process.offset + process.startup.value_or(0);
      const Micros in_groups = busy_groups[lives->first];
      team.beside_busy =
          std::min(team.window, time_within(lives->second, begin, begin + team.window) + in_groups);
      team.has_busy_child = in_groups > 0 || parents.contains({process.host, process.pid});
      // What runs under a rank is that rank's work.
      if (process.rank) {
        team.useful = std::min(team.useful + std::min(team.beside_busy, team.workers[0]->window.asleep),
                               team.size * team.outside_mpi);
      }
    }
  }
  find_turns(draft);
}

Waits Draft::waits_of(const Team& team, const ThreadSums& worker) const {
  const Occupation& window = worker.window;
  // OpenMP's own sleep has no known call.
  const bool in_team =
      processes[team.process]->in_regions > 0 || (model.level == "thread" && worker.facts.in_openmp);
  const Micros asleep =
      excess(window.asleep + (in_team ? 0 : window.unplaced), &worker == team.workers[0] ? team.joined : 0);
  const Micros io = std::min(window.blocked_io, excess(team.window, team.beside_busy));
  const Micros excused = std::min(asleep, excess(team.beside_busy, window.blocked_io - io));
  return {io, asleep - excused, team.beside_busy == 0 ? 0 : window.blocked_io - io + excused};
}

}  // namespace ov::analysis
