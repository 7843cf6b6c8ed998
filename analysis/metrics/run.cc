// How the job was run, and how large it was.
#include <numeric>

#include "analysis/steps.h"

namespace ov::analysis {
namespace {

// The work can outlast the command, as when that is killed or leaves it in the background.
Micros wall_time(Micros of_command, const Job& job, const Launches& launches) {
  Micros wall = of_command;
  for (const Launch& launch : launches.all) {
    for (const Team& team : launch.teams) {
      const Process& process = job.processes[team.process];
      // Hosts' clocks may disagree.
      const Micros end = (job.hosts.size() == 1 ? process.offset : 0) + process.lifetime;
      if (end > wall + threshold::process_start_error) wall = end;
    }
  }
  return wall;
}

}  // namespace

std::string run_name(const Experiment& experiment) {
  if (!experiment.manifest.name.empty()) return experiment.manifest.name;
  const std::filesystem::path folder = std::filesystem::absolute(experiment.folder).lexically_normal();
  return (folder.has_filename() ? folder : folder.parent_path()).filename();
}

Run describe_run(const Experiment& experiment, const Job& job, const ProcessIndex& index,
                 const Launches& launches) {
  Run run{.name = run_name(experiment),
          .folder = experiment.folder,
          .manifest = experiment.manifest,
          .wall = wall_time(experiment.manifest.wall.value_or(index.span), job, launches),
          .window = launches.window,
          .processes = static_cast<std::uint32_t>(job.processes.size()),
          .threads = static_cast<std::uint32_t>(job.threads.size()),
          .workers = launches.most_workers};
  if (job.processes.empty()) return run;
  const auto [fewest, most] =
      std::ranges::minmax_element(job.hosts, {}, [](const Host& host) { return host.processes.count; });
  run.min_processes_per_host = fewest->processes.count;
  run.max_processes_per_host = most->processes.count;
  for (const Thread& thread : job.threads)
    run.longest_thread =
        std::max(run.longest_thread, std::reduce(thread.categories.begin(), thread.categories.end()));

  const auto precedence = [&](std::size_t i) {
    const Process& process = job.processes[i];
    return std::tuple(!process.rank, process.world, process.rank, ~index.processes[i]->cpu);
  };
  std::size_t first = 0;
  for (std::size_t i = 0; i < job.processes.size(); ++i) {
    run.ranks += job.processes[i].rank.has_value();
    if (precedence(i) < precedence(first)) first = i;
  }
  run.program = index.processes[first]->identity.command;
  run.environment = index.processes[first]->identity.environment;
  return run;
}

}  // namespace ov::analysis
