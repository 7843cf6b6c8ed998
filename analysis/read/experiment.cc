#include "analysis/read/experiment.h"

#include <unistd.h>

#include <deque>
#include <mutex>
#include <thread>
#include <utility>

#include "analysis/aggregate/process_aggregator.h"
#include "base/share_jobs.h"
#include "profile/file.h"
#include "symbols/resolve.h"

namespace ov::analysis {
namespace {

// Where a report stores the names that no collector did.
std::filesystem::path late_names_path(const HostRecords& host) {
  return host.folder / (std::string("names") + profile::collection_extension);
}

template <class Record>
std::optional<Record> read_or_warn(
    const std::filesystem::path& path, std::vector<std::string>& warnings,
    profile::Loaded<Record> (*read)(const std::filesystem::path&) = profile::read_file<Record>) try {
  profile::Loaded<Record> loaded = read(path);
  if (!loaded.warning.empty()) warnings.push_back(std::move(loaded.warning));
  return std::move(loaded.record);
} catch (const profile::Error& error) {
  warnings.emplace_back(error.what());
  return std::nullopt;
}

HostRecords read_host_records(const profile::HostFiles& files, std::vector<std::string>& warnings) {
  HostRecords host{.folder = files.folder, .now = files.now};
  if (!files.topology.empty()) {
    host.topology = read_or_warn<profile::Topology>(files.topology, warnings).value_or(profile::Topology{});
  }
  for (const std::filesystem::path& path : files.collections) {
    if (auto collection = read_or_warn<profile::Collection>(path, warnings)) {
      host.collections.push_back(std::move(*collection));
    }
  }
  return host;
}

void store_names(const HostRecords& host, std::vector<profile::ModuleNames> names) try {
  std::erase_if(names, [](const profile::ModuleNames& module) { return module.sites.empty(); });
  if (names.empty()) return;
  std::vector<std::string> ignored;
  auto stored =
      read_or_warn<profile::Collection>(late_names_path(host), ignored).value_or(profile::Collection{});
  std::ranges::move(names, std::back_inserter(stored.names));
  profile::write_file(late_names_path(host), stored);
} catch (const profile::Error&) {
  // Someone else's experiment, or a read-only copy: the next report resolves them again.
}

}  // namespace

unsigned worker_count(std::size_t jobs, const Options& options) {
  // Each worker has its own sums, which have to be merged; a few files are not worth that.
  constexpr std::size_t least_jobs = 8;
  constexpr unsigned most_workers = 64;
  if (options.threads > 0) return std::clamp<std::size_t>(jobs, 1, options.threads);
  if (jobs < 2 * least_jobs) return 1;
  return std::min<std::size_t>(jobs / least_jobs,
                               std::clamp(std::thread::hardware_concurrency(), 1U, most_workers));
}

Experiment::Experiment(const std::filesystem::path& path, const Options& options,
                       const NamesListener& on_new_names)
    : folder(path), code(options.categories) {
  const profile::ExperimentFiles listed = profile::list_experiment(folder);
  manifest = read_or_warn<profile::Manifest>(listed.manifest, warnings).value_or(profile::Manifest{});
  hosts.resize(listed.hosts.size());
  // Hosts repeat one another's names, so only a batch of them is in memory at once.
  constexpr std::size_t batch_size = 128;
  for (std::size_t first = 0; first < hosts.size(); first += batch_size) {
    const std::size_t count = std::min(batch_size, hosts.size() - first);
    std::vector<std::vector<std::string>> troubles(count);
    share_jobs(count, worker_count(count, options), [&](unsigned, std::size_t i) {
      hosts[first + i] = read_host_records(listed.hosts[first + i], troubles[i]);
    });
    for (std::uint32_t host = first; host < first + count; ++host) {
      std::ranges::move(troubles[host - first], std::back_inserter(warnings));
      for (const std::filesystem::path& file : listed.hosts[host].processes) files.push_back({file, host});
      for (profile::Collection& collection : hosts[host].collections) {
        for (const profile::ModuleNames& names : std::exchange(collection.names, {})) {
          if (code.add(names) && on_new_names) on_new_names(names);
        }
      }
    }
  }
}

Sums sum_files(const Experiment& experiment, std::size_t first, std::size_t last, const Options& options) {
  std::deque<ProcessAggregator> aggregators;
  for (unsigned n = worker_count(last - first, options); n > 0; --n)
    aggregators.emplace_back(experiment.code, options, experiment.excerpt ? &*experiment.excerpt : nullptr);
  // Only an excerpt is summed from the timeline.
  const auto read = experiment.excerpt ? profile::read_file<profile::Process> : profile::read_totals;
  std::mutex progress_lock;
  std::size_t done = 0;
  share_jobs(last - first, aggregators.size(), [&](unsigned worker, std::size_t job) {
    ProcessAggregator& aggregator = aggregators[worker];
    auto process = read_or_warn<profile::Process>(experiment.files[first + job].path,
                                                  aggregator.aggregate.sums.warnings, read);
    if (process) {
      const bool in_world = !options.scope.world || experiment.only_world == process->identity.world;
      const bool wanted = in_world && in_scope(options.scope, process->identity);
      aggregator.add(std::move(*process), first + job, wanted);
    } else if (::access(experiment.files[first + job].path.c_str(), R_OK) != 0) {
      ++aggregator.aggregate.sums.unread;
    }
    const std::lock_guard lock(progress_lock);
    if (options.progress) options.progress(++done, last - first);
  });
  for (; aggregators.size() > 1; aggregators.pop_back())
    aggregators.front().aggregate.merge(std::move(aggregators.back().aggregate.sums));
  return std::move(aggregators.front().aggregate.sums);
}

Naming find_names(const Unnamed& unnamed) {
  std::vector<symbols::Request> requests;
  for (const ModuleAddresses& module : unnamed.modules)
    requests.push_back({.module = module.module, .addresses = module.addresses});
  Naming naming{{.names = symbols::resolve(std::move(requests))}, unnamed.modules};
  std::ranges::move(names_of(unnamed.named_lines), std::back_inserter(naming.found.names));
  return naming;
}

void add_naming(CodeTable& code, const Naming& naming) {
  for (const profile::ModuleNames& module : naming.found.names) code.add(module);
  for (const ModuleAddresses& module : naming.wanted) code.add_bare(module.module, module.addresses);
}

void add_names(Experiment& experiment, const Unnamed& unnamed) {
  Naming naming = find_names(unnamed);
  add_naming(experiment.code, naming);
  store_names(experiment.hosts.back(), std::move(naming.found.names));
}

}  // namespace ov::analysis
