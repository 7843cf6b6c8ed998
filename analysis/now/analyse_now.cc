#include "analysis/now/analyse_now.h"

#include <set>

#include "analysis/analyse.h"
#include "analysis/now/describe_now.h"
#include "base/text.h"

namespace ov::analysis {
namespace {

constexpr std::size_t most_files_read_whole = 256;

// A process's file is named KIND-PID-HASH.
std::optional<std::uint32_t> pid_in_name(const std::filesystem::path& file) {
  const std::string stem = file.stem();
  std::string_view name = stem;
  take_until(name, '-');
  return parse_integer<std::uint32_t>(take_until(name, '-'));
}

// The records stand in for the files of their processes. The other files tell which processes have exited.
Sums sum_present_and_ended(Experiment& experiment, const NowRecords& now, const Options& options) {
  std::map<std::filesystem::path, std::uint32_t> hosts;
  for (const HostRecords& host : experiment.hosts) hosts.emplace(host.folder.filename(), hosts.size());
  std::vector<std::pair<std::uint32_t, const profile::NowProcess*>> present;
  std::set<std::pair<std::uint32_t, std::uint32_t>> pids;
  for (const profile::Now& record : now.records) {
    for (const profile::NowProcess& process : record.processes) {
      const std::uint32_t host = hosts[profile::host_folder({}, process.identity.host)];
      present.emplace_back(host, &process);
      pids.emplace(host, process.identity.pid);
    }
  }
  std::erase_if(experiment.files, [&](const ProcessFile& file) {
    return pids.contains({file.host, pid_in_name(file.path).value_or(0)});
  });
  Sums sums = sum_files(experiment, 0, experiment.files.size(), options);
  for (const auto& [host, process] : present) {
    sums.processes.push_back(
        {.file = static_cast<std::uint32_t>(experiment.files.size()),
         .identity = process->identity,
         .status = {.state = process->state, .end = process->seen, .mpi_init = process->mpi_init},
         .uses_mpi = process->mpi_init.has_value(),
         .threads = std::vector<ThreadSums>(1)});
    experiment.files.push_back({{}, host});
  }
  return sums;
}

void count_present(Model& model) {
  std::set<std::uint32_t> processes;
  std::set<std::pair<std::uint64_t, std::uint32_t>> ranks;
  std::set<std::string> hosts;
  for (const NowThread& thread : model.now.threads) {
    if (!thread.is_in_scope) continue;
    const NowProcess& process = model.now.processes[thread.process];
    ++model.run.threads;
    if (!processes.insert(thread.process).second) continue;
    if (process.rank) ranks.emplace(process.world, *process.rank);
    if (hosts.insert(process.host).second) model.hosts.push_back({process.host});
  }
  model.run.processes = processes.size();
  model.run.ranks = ranks.size();
}

}  // namespace

Model analyse_now(const std::filesystem::path& folder, const Options& options) {
  if (options.scope.is_excerpt()) return analyse(folder, options);
  std::size_t files = 0, records = 0;
  for (const profile::HostFiles& host : profile::list_experiment(folder).hosts) {
    files += host.processes.size();
    records += host.now.size();
  }
  if (files <= most_files_read_whole || records == 0) return analyse(folder, options);

  Experiment experiment(folder, options);
  const NowRecords now = read_now_records(experiment);
  const Sums sums = sum_present_and_ended(experiment, now, options);
  const ProcessList list = list_processes(experiment, sums);
  Model model;
  model.clock = options.clock;
  model.scope = options.scope;
  model.level = level_of(options.scope);
  model.worlds = list.worlds;
  model.run = {.name = run_name(experiment),
               .folder = experiment.folder,
               .manifest = experiment.manifest,
               .wall = experiment.manifest.wall.value_or(list.index.span)};
  for (const std::string& text : experiment.warnings)
    model.quality.warnings.emplace_back(warning::FileMessage{text});
  model.now = describe_now(now, {experiment, sums, options.scope, list.worlds, list.processes, list.index});
  model.now.is_alone = true;
  count_present(model);
  // The whole analysis explains a scope that holds nothing.
  if (model.run.threads == 0) return analyse(folder, options);
  if (!list.worlds.empty() && !list.worlds.back().missing_ranks.empty()) {
    model.quality.warnings.emplace_back(
        warning::MissingRanks{static_cast<std::uint32_t>(list.worlds.size() - 1)});
  }
  return model;
}

}  // namespace ov::analysis
