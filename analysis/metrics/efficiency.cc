// POP's hybrid model. Each launch has its own window; the job's figures are ratios of sums over launches.
#include "analysis/draft.h"

namespace ov::analysis {
namespace {

constexpr double shortest_rated = 1000;  // Less is what rounding leaves of a run that was paused throughout.

// In worker-microseconds.
struct EfficiencyTerms {
  double useful = 0;
  double unattributed = 0;
  double outside_mpi = 0;  // Σ(n × O)
  double longest = 0;      // Σn × max O
  double capacity = 0;     // Σn × W
  bool uses_mpi = false;

  void add(const Launch& launch) {
    const Micros max_outside = std::ranges::max_element(launch.teams, {}, &Team::outside_mpi)->outside_mpi;
    uses_mpi |= launch.uses_mpi;
    for (const Team& team : launch.teams) {
      const double size = team.size;
      useful += static_cast<double>(team.useful);
      unattributed += static_cast<double>(team.unattributed);
      outside_mpi += size * static_cast<double>(launch.uses_mpi ? team.outside_mpi : launch.window);
      longest += size * static_cast<double>(launch.uses_mpi ? max_outside : launch.window);
      capacity += size * static_cast<double>(launch.window);
    }
  }

  Efficiency ratios() const {
    if (capacity < shortest_rated) return {};
    const auto ratio = [](double part, double whole) {
      return whole > 0 ? std::optional(part / whole) : std::nullopt;
    };
    Efficiency efficiency{.parallel = ratio(useful, capacity), .thread_balance = ratio(useful, outside_mpi)};
    if (uses_mpi) {
      efficiency.rank_balance = ratio(outside_mpi, longest);
      efficiency.communication = ratio(longest, capacity);
    }
    if (unattributed >= 0.02 * capacity) {
      efficiency.parallel_at_least = std::max(0.0, useful - unattributed) / capacity;
    }
    return efficiency;
  }
};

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
  return 10 * std::min(main.window.asleep, in_pthread) >= 9 * others ? others : 0;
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

// The ranks. With no ranks, the processes that did a real share of the work, as opposed to a script's
// `mkdir`.
void gather_launches(Draft& draft) {
  Model& model = draft.model;
  Micros busiest = 0;
  for (const ProcessSums* sums : draft.processes) busiest = std::max(busiest, sums->cpu);
  Micros in_pthread = 0;
  for (std::size_t i = 0; i < draft.aggregate.attributions.size(); ++i) {
    if (draft.aggregate.attributions[i].kernel_category == Category::pthread)
      in_pthread += draft.aggregate.sums.amount(i, Metric::blocked);
  }
  std::vector<std::uint32_t> launch_of_world(model.worlds.size(), none);
  for (std::uint32_t i = 0; i < model.processes.size(); ++i) {
    const ProcessSums& sums = *draft.processes[i];
    Process& process = model.processes[i];
    Team team = form_team(i, sums, in_pthread);
    process.workers = team.size;
    if (model.run.ranks > 0 ? !process.rank : 20 * sums.cpu < busiest) continue;
    if (sums.uses_mpi) process.outside_mpi = team.outside_mpi;

    std::uint32_t at = process.rank ? launch_of_world[process.world] : none;
    const Micros begin = process.offset + sums.status.mpi_init.value_or(0);
    if (at == none) {
      at = draft.launches.size();
      draft.launches.push_back({.world = process.rank ? process.world : none, .begin = begin});
      if (process.rank) launch_of_world[process.world] = at;
    }
    Launch& launch = draft.launches[at];
    launch.uses_mpi |= sums.uses_mpi;
    launch.begin = std::min(launch.begin, begin);
    launch.window = std::max(launch.window, team.window);
    launch.teams.push_back(std::move(team));
  }
}

void describe_launch(Model& model, const Launch& launch, std::uint32_t workers, bool rated) {
  World& world = model.worlds[launch.world];
  world.ranks = launch.teams.size();
  world.workers = workers;
  world.window = launch.window;
  for (const Team& team : launch.teams) {
    world.startup = std::max(world.startup, model.processes[team.process].startup);
    world.shutdown = std::max(world.shutdown, model.processes[team.process].shutdown);
  }
  EfficiencyTerms terms;
  terms.add(launch);
  if (rated) world.efficiency = terms.ratios();
}

// The work can outlast the command, as when that is killed or leaves it in the background.
void extend_wall(Model& model, const Launch& launch) {
  constexpr Micros start_error = 50'000;  // The kernel gives a process's start in hundredths of a second.
  for (const Team& team : launch.teams) {
    const Process& process = model.processes[team.process];
    // Hosts' clocks may disagree.
    const Micros end = (model.hosts.size() == 1 ? process.offset : 0) + process.lifetime;
    if (end > model.run.wall + start_error) model.run.wall = end;
  }
}

}  // namespace

Overlap overlap_of(const std::vector<Interval>& intervals) {
  std::vector<std::pair<Micros, std::int64_t>> changes;
  for (const Interval& interval : intervals) {
    changes.emplace_back(interval.begin, interval.weight);
    changes.emplace_back(interval.end, -static_cast<std::int64_t>(interval.weight));
  }
  std::ranges::sort(changes);
  Overlap overlap;
  std::int64_t weight = 0;
  Micros previous = 0;
  for (const auto& [moment, change] : changes) {
    if (weight > 0) overlap.covered += moment - previous;
    weight += change;
    previous = moment;
    overlap.peak = std::max<std::int64_t>(static_cast<std::int64_t>(overlap.peak), weight);
  }
  return overlap;
}

void build_efficiency(Draft& draft) {
  Model& model = draft.model;
  gather_launches(draft);
  find_busy_neighbours(draft);
  const bool rated = model.level != "thread";
  EfficiencyTerms terms;
  std::vector<Interval> windows, workers, teams;
  for (const Launch& launch : draft.launches) {
    std::uint32_t size = 0;
    for (const Team& team : launch.teams) size += team.size;
    if (launch.world != none) describe_launch(model, launch, size, rated);
    terms.add(launch);
    extend_wall(model, launch);
    const profile::Status& first = draft.processes[launch.teams[0].process]->status;
    const Micros length = first.merged_processes ? first.end : launch.window;
    const Micros end = launch.begin + std::max<Micros>(length, 1);
    windows.push_back({launch.begin, launch.begin + length});
    workers.push_back({launch.begin, end, size});
    teams.push_back({launch.begin, end, launch.teams.size()});
  }
  if (rated) model.efficiency = terms.ratios();
  // One rank of several can't tell waiting for their work from communication.
  for (World& world : model.worlds) {
    if ((model.level != "rank" && model.level != "process") || world.ranks == 0 || world.size.value_or(1) < 2)
      continue;
    for (Efficiency* each : {&world.efficiency, &model.efficiency})
      each->rank_balance = each->communication = std::nullopt;
  }
  model.run.window = overlap_of(windows).covered;
  model.run.workers = overlap_of(workers).peak;
  draft.concurrent_teams = std::max<std::uint64_t>(overlap_of(teams).peak, 1);
}

}  // namespace ov::analysis
