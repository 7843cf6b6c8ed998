// How far the figures can be trusted.
#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <set>

#include "analysis/metrics/unseen_regions.h"
#include "analysis/python/warning.h"
#include "analysis/steps.h"

namespace ov::analysis {
namespace {

constexpr std::size_t most_listed = 8;

// "a, b, c and 5 more".
std::string short_list(const std::vector<std::string>& items) {
  const std::size_t shown = std::min(items.size(), most_listed);
  const std::string text = fmt::format("{}", fmt::join(items.begin(), items.begin() + shown, ", "));
  return shown == items.size() ? text : fmt::format("{} and {} more", text, items.size() - shown);
}

using LossCounts = std::array<std::uint64_t, loss_kinds.size()>;

// The warning for user time that is [unknown] because its samples never arrived. Nothing counts those, and
// the timer engine can't tell a signal that the program took away from ticks that missed the thread.
std::optional<std::string> missing_samples_warning(const Inputs& in, const LossCounts& losses, Micros cpu,
                                                   bool has_timer_engine) {
  constexpr Micros least_time = 100'000;
  constexpr double least_pct = 10;
  const auto happened = [&](Loss loss) { return losses[static_cast<std::size_t>(loss)] > 0; };
  // These have warnings of their own.
  if (happened(Loss::log_full) || happened(Loss::damaged) || happened(Loss::thread_unsampled)) return {};
  Micros missing = in.aggregate.sums.amount(PathSums::root, Metric::user);
  for (const ProcessSums* process : in.processes) {
    for (const ThreadSums& thread : process->threads) {
      if (thread.facts.engine == Engine::none) missing = excess(missing, thread.facts.cpu);
    }
  }
  const double pct = percent(missing, cpu);
  if (!happened(Loss::ticks_unfair) && (missing < least_time || pct < least_pct)) return {};
  return fmt::format(
      "{} of the CPU time is shown as [unknown], because its samples did not arrive; {}the program may have "
      "reset or blocked SIGURG with a raw system call, or from a library loaded with RTLD_DEEPBIND",
      pct < 1 ? "some" : fmt::format("{:.0f}%", pct),
      has_timer_engine || happened(Loss::ticks_unfair)
          ? "threads may have run between the kernel ticks at which the timer engine samples (use a host "
            "that "
            "allows perf events, or give each thread a CPU of its own), or "
          : "");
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
    quality.warnings.push_back(fmt::format("{} {}; {}", losses[i], kind.cause, kind.remedy));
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
  for (const World& world : model.worlds) {
    if (world.missing_ranks.empty()) continue;
    missing.insert(world.missing_ranks.begin(), world.missing_ranks.end());
    quality.warnings.push_back(
        fmt::format("no data from {} of {} ranks{} ({}), so the figures leave them out; if hosts share no "
                    "file system, copy "
                    "their host-* folders into the experiment",
                    world.missing_ranks.size(), *world.size,
                    model.worlds.size() > 1 ? fmt::format(" of launch {}", world.number) : "",
                    number_list(world.missing_ranks, most_listed)));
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
  if (!quality.missing_hosts.empty())
    quality.warnings.push_back("no profile was found for these hosts: " + short_list(quality.missing_hosts));
}

void note_processes(const Model& model, const Inputs& in, Quality& quality) {
  std::vector<std::string> unfinished, killed, unfinalized;
  Micros cpu = 0, not_sampled = 0;
  for (std::size_t i = 0; i < model.processes.size(); ++i) {
    const Process& process = model.processes[i];
    const profile::Status& status = in.processes[i]->status;
    cpu += in.processes[i]->cpu;
    if (status.merged_processes == 0U) not_sampled += in.processes[i]->cpu;
    const auto name = [&] {
      return fmt::format("{}process {} on {}", process.rank ? fmt::format("rank {} as ", *process.rank) : "",
                         process.pid, model.hosts[process.host].name);
    };
    if (process.state == profile::ProcessState::running) {
      unfinished.push_back(name());
    } else if (status.mpi_init && !status.mpi_finalize) {
      unfinalized.push_back(name());
    } else if (process.state == profile::ProcessState::died) {
      killed.push_back(name());
    }
  }
  quality.unfinished_processes = unfinished.size();
  const auto warn = [&](const std::vector<std::string>& names, const char* text) {
    if (!names.empty()) quality.warnings.push_back(text + short_list(names));
  };
  warn(unfinished,
       "unfinished processes, which still run or were killed with their collector, are measured up to their "
       "last checkpoint: ");
  warn(unfinalized, "ended before MPI_Finalize, so the profile is of a job that was cut short: ");
  warn(killed, "killed by a signal, or ended by a raw system call; their profiles are complete: ");
  if (share_of(not_sampled, std::max<Micros>(cpu, 1)) >= threshold::warned_not_sampled) {
    quality.warnings.push_back(
        fmt::format("{:.0f}% of the CPU time is in processes that could not be sampled, and stands under "
                    "[not sampled]; they "
                    "were static, setuid, started without LD_PRELOAD, or ran while the collector was stopped",
                    percent(not_sampled, cpu)));
  }
}

void note_binaries(const Model& model, Quality& quality) {
  std::vector<std::string> missing, changed;
  for (const Module& module : model.modules) {
    if (module.state == profile::BinaryState::missing) missing.push_back(module.path);
    if (module.state == profile::BinaryState::changed) changed.push_back(module.path);
  }
  constexpr std::string_view remedy =
      "so addresses are shown instead of function names; restore the binary that was profiled, and report "
      "again";
  if (!missing.empty())
    quality.warnings.push_back(fmt::format("cannot read {}, {}", short_list(missing), remedy));
  if (!changed.empty()) {
    quality.warnings.push_back(fmt::format("{} changed since the run, {}", short_list(changed), remedy));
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
  std::vector<std::string>& warnings = quality.warnings;
  const std::size_t shown = std::min(distinct.size(), 2 * most_listed);
  std::copy_n(distinct.begin(), shown, std::back_inserter(warnings));
  if (shown < distinct.size())
    warnings.push_back(fmt::format("{} more warnings like those are left out", distinct.size() - shown));
}

}  // namespace

Quality describe_quality(const Model& model, const Inputs& in) {
  Quality quality;
  add_file_warnings(in, quality);
  if (const auto warning = unseen_regions_warning(in.aggregate)) quality.warnings.push_back(*warning);
  find_missing(model, in, quality);
  note_processes(model, in, quality);
  note_binaries(model, quality);
  for (const std::string& warning : python_warnings(in.processes)) quality.warnings.push_back(warning);
  rate_sampling(in, quality);
  // A full call tree also cuts stacks short, and has a warning of its own.
  const bool is_tree_full =
      std::ranges::any_of(quality.losses, [](const auto& loss) { return loss.kind == Loss::tree_full; });
  if (quality.complete_stacks_pct && *quality.complete_stacks_pct < 100 * threshold::complete_stacks &&
      !is_tree_full) {
    quality.warnings.push_back(
        fmt::format("{:.0f}% of stacks could not be followed to their root, and stand under [truncated]; "
                    "they pass through code that has neither unwind tables nor frame pointers",
                    100 - *quality.complete_stacks_pct));
  }
  if (std::ranges::any_of(in.launches, &Launch::lacks_mpi_start)) {
    quality.warnings.emplace_back(
        "the end of MPI_Init was not seen, so the efficiencies are unknown; if MPI is linked statically, "
        "keep the "
        "executable's symbols");
  }
  for (const MetricTotal& event : model.events()) {
    if (event.partial)
      quality.warnings.push_back(event.name + " was not counted in every process, so its counts are too low");
  }
  return quality;
}

}  // namespace ov::analysis
