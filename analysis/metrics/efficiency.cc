// POP's hybrid model. Each launch has its own window; the job's figures are ratios of sums over launches.
#include "analysis/steps.h"

namespace ov::analysis {
namespace {

// Each is summed over workers. docs/metrics.md has a worked example.
struct EfficiencyTerms {
  double useful = 0;
  double unattributed = 0;
  double outside_mpi = 0;  // The time of each worker's rank outside MPI.
  double longest = 0;      // The largest such time in its launch.
  double capacity = 0;     // Its launch's window.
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
    if (capacity < threshold::shortest_rated) return {};
    const auto ratio = [](double part, double whole) {
      return whole > 0 ? std::optional(part / whole) : std::nullopt;
    };
    Efficiency efficiency{.parallel = ratio(useful, capacity), .thread_balance = ratio(useful, outside_mpi)};
    if (uses_mpi) {
      efficiency.rank_balance = ratio(outside_mpi, longest);
      efficiency.communication = ratio(longest, capacity);
    }
    if (reaches(unattributed, threshold::efficiency_in_doubt, capacity)) {
      efficiency.parallel_at_least = std::max(0.0, useful - unattributed) / capacity;
    }
    return efficiency;
  }
};

// One rank of several can't tell waiting for the others' work from communication.
bool is_part_of_world(const World& world, Level level) {
  return (level == Level::rank || level == Level::process) && world.ranks > 0 && world.size.value_or(1) > 1;
}

Efficiency rate_launches(std::span<const Launch> launches, Level level, bool lacks_ranks) {
  if (level == Level::thread || std::ranges::any_of(launches, &Launch::lacks_mpi_start)) return {};
  EfficiencyTerms terms;
  for (const Launch& launch : launches) terms.add(launch);
  Efficiency efficiency = terms.ratios();
  if (lacks_ranks) efficiency.rank_balance = efficiency.communication = std::nullopt;
  return efficiency;
}

}  // namespace

Job with_launch_figures(Job job, const Launches& launches, const ProcessIndex& index, Level level) {
  for (std::size_t i = 0; i < job.processes.size(); ++i)
    job.processes[i].workers = launches.workers_of_process[i];
  for (const Launch& launch : launches.all) {
    for (const Team& team : launch.teams) {
      if (index.processes[team.process]->uses_mpi) job.processes[team.process].outside_mpi = team.outside_mpi;
    }
    if (launch.world == none) continue;
    World& world = job.worlds[launch.world];
    world.ranks = launch.teams.size();
    world.window = launch.window;
    for (const Team& team : launch.teams) {
      world.workers += team.size;
      world.startup = std::max(world.startup, job.processes[team.process].startup);
      world.shutdown = std::max(world.shutdown, job.processes[team.process].shutdown);
    }
    world.efficiency = rate_launches({&launch, 1}, level, is_part_of_world(world, level));
  }
  return job;
}

Efficiency rate_job(const Job& job, const Launches& launches, Level level) {
  const auto lacks_ranks = [&](const World& world) { return is_part_of_world(world, level); };
  return rate_launches(launches.all, level, std::ranges::any_of(job.worlds, lacks_ranks));
}

}  // namespace ov::analysis
