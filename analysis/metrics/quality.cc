// How far the figures can be trusted.
#include <cmath>
#include <numeric>
#include <set>

#include "analysis/metrics/unseen_regions.h"
#include "analysis/steps.h"

namespace ov::analysis {
namespace {

using LossCounts = std::array<std::uint64_t, loss_kinds.size()>;

// The warning for user time that is [unknown] because its samples never arrived. Nothing counts those, and
// the timer engine can't tell a signal that the program took away from ticks that missed the thread.
std::optional<Warning> missing_samples_warning(const Inputs& in, const LossCounts& losses, Micros cpu,
                                               bool has_timer_engine) {
  const auto happened = [&](Loss loss) { return losses[static_cast<std::size_t>(loss)] > 0; };
  // These have warnings of their own.
  if (happened(Loss::log_full) || happened(Loss::damaged) || happened(Loss::thread_unsampled)) return {};
  Micros missing = in.aggregate.sums.amount(PathSums::root, Metric::user);
  for (const ProcessSums* process : in.processes) {
    for (const ThreadSums& thread : process->threads) {
      if (thread.facts.engine == Engine::none) missing = excess(missing, thread.facts.cpu);
    }
  }
  const bool matters =
      missing >= threshold::least_missing_samples && reaches(missing, threshold::warned_missing_samples, cpu);
  if (!matters && !happened(Loss::ticks_unfair)) return {};
  return warning::MissingSamples{percent(missing, cpu), has_timer_engine || happened(Loss::ticks_unfair)};
}

void rate_sampling(const Inputs& in, Quality& quality) {
  Micros cpu = 0;
  std::uint64_t complete = 0;
  for (std::size_t i = 0; i < in.aggregate.sums.paths.size(); ++i) {
    const PathSums& path = in.aggregate.sums.paths[i];
    cpu += in.aggregate.sums.time(i, Clock::cpu);
    quality.samples += path.samples;
    if (in.aggregate.attributions[i].complete) complete += path.samples;
  }
  if (cpu > 0)
    quality.unattributed_pct = percent(in.aggregate.sums.amount(PathSums::unattributed, Metric::kernel), cpu);
  if (quality.samples > 0) {
    quality.complete_stacks_pct = percent(complete, quality.samples);
    if (cpu > 0) quality.rate_hz = 1e6 * static_cast<double>(quality.samples) / static_cast<double>(cpu);
  }

  std::set<Engine, std::greater<>> engines;
  LossCounts losses{};
  std::uint64_t handler_ns = 0;
  for (const ProcessSums* process : in.processes) {
    handler_ns += process->status.handler_ns;
    // A thread that took no sample may have ended before it left the timer for a perf event.
    for (const ThreadSums& thread : process->threads) {
      if (thread.samples > 0 || quality.samples == 0) engines.insert(thread.facts.engine);
    }
    for (std::size_t i = 0; i < std::min(losses.size(), process->status.losses.size()); ++i)
      losses[i] += process->status.losses[i];
    quality.paused = std::max(quality.paused, process->status.paused);
  }
  constexpr std::array<std::string_view, 4> engine_names{"", "timer", "perf-async", "perf"};
  for (const Engine engine : engines) {
    const std::string_view name = engine_names[static_cast<std::size_t>(engine)];
    if (!name.empty()) quality.engine.append(quality.engine.empty() ? "" : "+").append(name);
  }
  const auto missing_samples = missing_samples_warning(in, losses, cpu, engines.contains(Engine::timer));
  if (missing_samples) quality.warnings.push_back(*missing_samples);
  for (std::size_t i = 0; i < losses.size(); ++i) {
    if (losses[i] == 0) continue;
    const LossKind& kind = loss_kinds[i];
    quality.losses.push_back({static_cast<Loss>(i), losses[i]});
    if (kind.counts_samples) quality.lost_samples += losses[i];
    if (missing_samples && static_cast<Loss>(i) == Loss::ticks_unfair) continue;
    quality.warnings.emplace_back(warning::Lost{static_cast<Loss>(i), losses[i]});
  }

  const std::vector<std::uint64_t>& histogram = in.aggregate.sums.handler_histogram;
  const std::uint64_t calls = std::accumulate(histogram.begin(), histogram.end(), std::uint64_t{0});
  if (calls == 0) return;
  quality.handler_mean_ns = static_cast<double>(handler_ns) / static_cast<double>(calls);
  std::size_t bucket = 0;
  for (std::uint64_t below = histogram[0]; below < calls - below; below += histogram[bucket]) ++bucket;
  quality.handler_median_ns = std::exp2((static_cast<double>(bucket) + 0.5) / 4);
}

void find_missing(const Model& model, const Inputs& in, Quality& quality) {
  std::set<std::uint32_t> missing;
  for (std::uint32_t i = 0; i < model.worlds.size(); ++i) {
    const std::vector<std::uint32_t>& ranks = model.worlds[i].missing_ranks;
    missing.insert(ranks.begin(), ranks.end());
    if (!ranks.empty()) quality.warnings.emplace_back(warning::MissingRanks{i});
  }
  quality.missing_ranks.assign(missing.begin(), missing.end());

  std::vector<bool> has_data(in.experiment.hosts.size());
  std::set<std::uint32_t> unsampled;
  for (const ProcessSums& process : in.aggregate.sums.processes) {
    has_data[in.experiment.files[process.file].host] = true;
    if (process.identity.rank && !process.identity.sampled) unsampled.insert(*process.identity.rank);
  }
  quality.unsampled_ranks.assign(unsampled.begin(), unsampled.end());
  for (std::size_t i = 0; i < has_data.size(); ++i) {
    const HostRecords& host = in.experiment.hosts[i];
    // A collector that ended well, with nothing to write, only saw processes too short for a sample.
    if (has_data[i] || (!host.collections.empty() && missing.empty())) continue;
    const std::string folder = host.folder.filename();
    quality.missing_hosts.push_back(host.topology.host.empty() ? folder.substr(folder.find('-') + 1)
                                                               : host.topology.host);
  }
  if (!quality.missing_hosts.empty()) quality.warnings.emplace_back(warning::MissingHosts{});
}

void note_processes(const Model& model, const Inputs& in, Quality& quality) {
  using Kind = warning::EarlyEnd::Kind;
  warning::EarlyEnd unfinished{Kind::unfinished}, unfinalized{Kind::before_mpi_finalize},
      killed{Kind::killed};
  Micros cpu = 0, not_sampled = 0;
  for (std::uint32_t i = 0; i < model.processes.size(); ++i) {
    const profile::ProcessState state = model.processes[i].state;
    const profile::Status& status = in.processes[i]->status;
    cpu += in.processes[i]->cpu;
    if (status.merged_processes == 0U) not_sampled += in.processes[i]->cpu;
    if (state == profile::ProcessState::running) {
      unfinished.processes.push_back(i);
    } else if (status.mpi_init && !status.mpi_finalize) {
      unfinalized.processes.push_back(i);
    } else if (state == profile::ProcessState::died) {
      killed.processes.push_back(i);
    }
  }
  quality.unfinished_processes = unfinished.processes.size();
  for (const warning::EarlyEnd* end : {&unfinished, &unfinalized, &killed}) {
    if (!end->processes.empty()) quality.warnings.emplace_back(*end);
  }
  if (share_of(not_sampled, std::max<Micros>(cpu, 1)) >= threshold::warned_not_sampled)
    quality.warnings.emplace_back(warning::UnsampledProcesses{percent(not_sampled, cpu)});
}

void note_binaries(const Model& model, Quality& quality) {
  for (const profile::BinaryState state : {profile::BinaryState::missing, profile::BinaryState::changed}) {
    warning::UnreadBinaries unread{state == profile::BinaryState::changed};
    for (const Module& module : model.modules) {
      if (module.state == state) unread.paths.push_back(module.path);
    }
    if (!unread.paths.empty()) quality.warnings.emplace_back(std::move(unread));
  }
}

void note_unnamed_python(const Inputs& in, Quality& quality) {
  std::vector<warning::UnnamedPython> noted;
  for (const ProcessSums* process : in.processes) {
    const auto [state, version] = process->status.python;
    if (state < PythonState::unknown_version) continue;
    const warning::UnnamedPython python{state == PythonState::unreadable, version >> 24, version >> 16 & 0xff,
                                        (version & 0xf0) < 0xc0};
    if (std::ranges::count(noted, python) == 0) quality.warnings.emplace_back(noted.emplace_back(python));
  }
}

// Many hosts say the same, and many files are damaged in the same way.
void add_file_warnings(const Inputs& in, Quality& quality) {
  std::set<std::string> distinct(in.experiment.warnings.begin(), in.experiment.warnings.end());
  distinct.insert(in.aggregate.sums.warnings.begin(), in.aggregate.sums.warnings.end());
  for (const HostRecords& host : in.experiment.hosts) {
    for (const profile::Collection& collection : host.collections)
      distinct.insert(collection.warnings.begin(), collection.warnings.end());
  }
  constexpr std::size_t most_shown = 16;
  const std::size_t shown = std::min(distinct.size(), most_shown);
  std::for_each_n(distinct.begin(), shown, [&](const std::string& text) {
    quality.warnings.emplace_back(warning::FileMessage{text});
  });
  if (shown < distinct.size())
    quality.warnings.emplace_back(warning::MoreFileMessages{distinct.size() - shown});
  if (in.experiment.unused_merged_file) quality.warnings.emplace_back(*in.experiment.unused_merged_file);
}

}  // namespace

Quality describe_quality(const Model& model, const Inputs& in) {
  Quality quality;
  add_file_warnings(in, quality);
  if (const auto unseen = find_unseen_regions(in.aggregate)) quality.warnings.emplace_back(*unseen);
  find_missing(model, in, quality);
  note_processes(model, in, quality);
  note_binaries(model, quality);
  note_unnamed_python(in, quality);
  rate_sampling(in, quality);
  // A full call tree also cuts stacks short, and has a warning of its own.
  const bool is_tree_full =
      std::ranges::any_of(quality.losses, [](const auto& loss) { return loss.kind == Loss::tree_full; });
  if (quality.complete_stacks_pct && *quality.complete_stacks_pct < 100 * threshold::complete_stacks &&
      !is_tree_full) {
    quality.warnings.emplace_back(warning::TruncatedStacks{100 - *quality.complete_stacks_pct});
  }
  if (std::ranges::any_of(in.launches, &Launch::lacks_mpi_start))
    quality.warnings.emplace_back(warning::UnseenMpiStart{});
  for (const MetricTotal& event : model.events()) {
    if (event.partial) quality.warnings.emplace_back(warning::PartialEvent{event.name});
  }
  return quality;
}

}  // namespace ov::analysis
