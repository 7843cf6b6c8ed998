// The lines under which one worker was in the kernel, or blocked. The sums have only all threads together,
// where a child that waits for the worker could outweigh it, so this reads the worker's own file again.
#include "analysis/aggregate/scale_to_clocks.h"
#include "analysis/metrics/workers/workers.h"
#include "profile/file.h"

namespace ov::analysis {
namespace {

constexpr double least_listed_pct = 1;  // Of the window. Less is not worth reading a file for.

struct PathTime {
  std::uint32_t path = 0;
  Micros time = 0;
  std::optional<WaitedFile> file;
};

// One thread's kernel or blocked time in its window, by path and file.
std::vector<PathTime> thread_time_by_path(const Inputs& in, const Thread& wanted, Metric metric) {
  std::vector<PathTime> times;
  profile::Process process;
  try {
    process =
        profile::read_file<profile::Process>(in.experiment.files[in.processes[wanted.process]->file].path)
            .record;
  } catch (const profile::Error&) {
    return times;  // It was removed since the first reading.
  }
  scale_to_clocks(process);
  const std::vector<std::uint32_t> paths = in.aggregate.find_paths(process);
  const Phase window = process.status.mpi_init ? Phase::main : Phase::startup;
  for (const profile::Thread& thread : process.threads) {
    if (thread.tid != wanted.tid || thread.start != wanted.activity.start) continue;
    // The part of a long wait that the collector counted in advance has a context of its own. So a file's
    // waits are taken from all the time that the same line has in the same function.
    const auto call_at = [&](std::uint32_t context) {
      const PathAttribution& attribution = in.aggregate.attributions[paths[context]];
      return std::pair(attribution.own_site, attribution.function);
    };
    std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<std::size_t>> times_of_call;
    for (const profile::Cell& cell : thread.cells) {
      if (cell.phase != window || cell.metric != metric) continue;
      times_of_call[call_at(cell.context)].push_back(times.size());
      times.push_back({paths[cell.context], cell.amount});
    }
    for (const profile::IoWait& wait : waits_of_thread(process.io, thread.serial)) {
      if (metric != Metric::blocked || wait.phase != window) continue;
      std::vector<std::size_t>& sources = times_of_call[call_at(wait.context)];
      Micros taken = 0;
      while (taken < wait.time && !sources.empty()) {
        Micros& rest = times[sources.back()].time;
        const Micros part = std::min(rest, wait.time - taken);
        taken += part, rest -= part;
        if (rest == 0) sources.pop_back();
      }
      const profile::FilePattern& file = process.io.files[wait.file];
      times.push_back(
          {paths[wait.context], taken, WaitedFile{file.folded_path(), file.kind, wait.operation}});
    }
  }
  return times;
}

// For each path that ends in a library: the first named function that the application called there.
std::vector<std::uint32_t> library_entries(const Model& model, const Inputs& in) {
  const ProfileAggregate& aggregate = in.aggregate;
  std::vector<std::uint32_t> entries(aggregate.attributions.size(), none);
  for (std::size_t i = 1; i < entries.size(); ++i) {
    const PathAttribution& attribution = aggregate.attributions[i];
    if (attribution.site == attribution.own_site) continue;
    const std::uint32_t above = entries[aggregate.sums.paths[i].key.parent];
    const bool has_name = above != none && model.functions[above].kind != profile::FunctionKind::unnamed;
    entries[i] = !has_name && !attribution.starting ? in.function_at[attribution.function] : above;
  }
  return entries;
}

KernelEntries list_entries(const Model& model, const Inputs& in, const Workers& workers, std::uint32_t thread,
                           Metric metric, const std::function<bool(Category)>& is_wanted) {
  KernelEntries list{thread};
  if (thread == none) return list;
  const std::vector<PathTime> times =
      thread_time_by_path(in, model.threads[workers.threads[thread].thread], metric);
  const std::vector<std::uint32_t> callees = library_entries(model, in);
  std::map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t, std::uint32_t, std::string>, KernelEntry>
      entries;
  Micros total = 0;
  for (const auto& [i, time, file] : times) {
    const PathAttribution& attribution = in.aggregate.attributions[i];
    const Category category = attribution.kernel_category;
    if (i == PathSums::root || time == 0 || category == Category::mpi || category == Category::omp ||
        !is_wanted(category))
      continue;
    if (metric == Metric::blocked &&
        in.aggregate.code.functions[attribution.function].code_class.pause == Pause::yields)
      continue;
    const SourceLocation location = in.location_of(attribution.own_site);
    const bool touches_memory = callees[i] == none || category == Category::memory ||
                                attribution.category == Category::string ||
                                attribution.category == Category::math;
    entries
        .try_emplace({location.function, location.line, location.file, callees[i], file ? file->path : ""},
                     KernelEntry{location, callees[i], category, touches_memory, 0, 0, file})
        .first->second.time += time;
    total += time;
  }
  for (const auto& [key, entry] : entries) list.entries.emplace_back(entry).pct = percent(entry.time, total);
  std::ranges::stable_sort(list.entries, std::greater(), &KernelEntry::time);
  return list;
}

// The worker with most of some time, in the process that loses most to it. `loss` is a function of both.
std::uint32_t worst_worker(const Workers& workers, Micros ThreadTime::*time, const auto& loss) {
  std::uint32_t worst = none;
  Micros most = 0;
  for (const ProcessTime& process : workers.processes) {
    const auto own = process.workers.of(workers.threads);
    const auto worker = std::ranges::max_element(own, {}, time);
    const Micros lost = loss(process, *worker);
    if (lost > most && percent(lost, process.window) >= least_listed_pct)
      most = lost, worst = process.workers.first + (worker - own.begin());
  }
  return worst;
}

// A list of blocked calls includes the wait for a process that computes, which ThreadTime::asleep leaves out.
// If the first entry may be mostly that wait, the list doesn't show where the worker slept.
bool explains_sleep(const KernelEntries& list, Micros asleep) {
  Micros listed = 0;
  for (const KernelEntry& entry : list.entries) listed += entry.time;
  const Micros other_wait = excess(listed, asleep);
  return 10 * other_wait <= asleep || 2 * excess(list.entries.front().time, other_wait) > asleep;
}

}  // namespace

void find_kernel_entries(const Model& model, const Inputs& in, Workers& workers) {
  const auto with_most = [&](Micros ThreadTime::*time) {
    return worst_worker(workers, time,
                        [=](const ProcessTime&, const ThreadTime& worker) { return worker.*time; });
  };
  workers.in_kernel = list_entries(model, in, workers, with_most(&ThreadTime::kernel), Metric::kernel,
                                   [](Category) { return true; });
  workers.in_io = list_entries(model, in, workers, with_most(&ThreadTime::blocked_io), Metric::blocked,
                               [](Category category) { return category == Category::io; });
  const std::uint32_t sleeper =
      worst_worker(workers, &ThreadTime::asleep,
                   [](const ProcessTime& process, const ThreadTime&) { return process.shared_sleep; });
  // Such a thread's time in pthread_join is the other workers' life, and no sleep of its own.
  const bool joins = std::ranges::any_of(workers.processes, [&](const ProcessTime& process) {
    return process.main_joins && process.workers.first == sleeper;
  });
  workers.asleep = list_entries(model, in, workers, sleeper, Metric::blocked, [&](Category category) {
    return category != Category::io && !(joins && category == Category::pthread);
  });
  if (sleeper != none && !explains_sleep(workers.asleep, workers.threads[sleeper].asleep))
    workers.asleep.entries.clear();
}

}  // namespace ov::analysis
