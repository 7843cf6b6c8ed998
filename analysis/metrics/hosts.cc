// The software topology: hosts, their processes' threads, the CPUs that those ran on, and the phase timings.
#include <numeric>

#include <cmath>

#include "analysis/aggregate/process_aggregator.h"
#include "analysis/steps.h"

namespace ov::analysis {
namespace {

std::optional<double> active_pct(const Activity& activity) {
  if (activity.elapsed == 0) return std::nullopt;
  return std::min(100.0, percent(activity.time, activity.elapsed));
}

Activity thread_activity(const profile::Thread& thread, Micros lifetime) {
  Activity activity{.time = thread.cpu,
                    .elapsed = thread.elapsed(),
                    .start = thread.start,
                    .end = excess(lifetime, thread.end),
                    .max_same_cpu = thread.max_same_cpu,
                    .max_between_switches = thread.max_between_switches,
                    .migrations = thread.migrations};
  activity.active_pct = active_pct(activity);
  if (thread.preempted) {
    const Micros off_cpu = excess(activity.elapsed, activity.time);
    activity.preempted = std::min(*thread.preempted, off_cpu);
    activity.blocked = off_cpu - *activity.preempted;
  }
  return activity;
}

Micros useful_without_cpu_wait(const ThreadSums& thread) {
  const Occupation& window = thread.window;
  return window.blocked_io +
         std::llround(static_cast<double>(window.useful() - window.blocked_io) / slowdown_of(thread));
}

Activity joint_activity(std::span<const Thread> threads) {
  // Every MPI library has helpers that sleep all their life, which says nothing about the process.
  const bool has_workers = std::ranges::any_of(threads, &Thread::worker);
  Activity joint = threads.front().activity;
  joint.blocked.reset();
  for (const Thread& thread : threads) {
    const Activity& more = thread.activity;
    joint.time = std::max(joint.time, more.time);
    joint.elapsed = std::max(joint.elapsed, more.elapsed);
    joint.start = std::min(joint.start, more.start);
    joint.end = std::min(joint.end, more.end);
    if (thread.worker || !has_workers) joint.blocked = std::max(joint.blocked, more.blocked);
    for (const auto member : {&Activity::preempted, &Activity::max_same_cpu, &Activity::max_between_switches,
                              &Activity::migrations}) {
      joint.*member = std::max(joint.*member, more.*member);
    }
  }
  joint.active_pct = active_pct(joint);
  return joint;
}

// Adds the process's events to Model::metrics. Returns the index there of each of ThreadSums::amounts.
std::vector<std::uint32_t> note_metrics(Job& job, const ProcessSums& sums) {
  const profile::Identity& identity = sums.identity;
  const auto has_loss = [&](Loss kind) {
    const auto index = static_cast<std::size_t>(kind);
    return index < sums.status.losses.size() && sums.status.losses[index] > 0;
  };
  const bool has_gaps = has_loss(Loss::event_unopened) || has_loss(Loss::event_throttled);
  std::vector<std::uint32_t> numbers(metric_kinds.size());
  std::iota(numbers.begin(), numbers.end(), 0);
  for (const profile::Event& event : identity.events) {
    auto metric = std::ranges::find(job.metrics, event.name, &MetricTotal::name);
    if (metric == job.metrics.end())
      metric = job.metrics.insert(metric, {.name = event.name, .role = event.role, .weight = event.weight});
    metric->period = std::max(metric->period, event.period);
    if (event.counted) metric->total = metric->total.value_or(0);
    metric->partial |= !event.counted || has_gaps;
    numbers.push_back(metric - job.metrics.begin());
  }
  return numbers;
}

void add_process_threads(Job& job, Host& host, std::uint32_t number, const ProcessSums& sums) {
  Process& process = job.processes[number];
  process.host = job.hosts.size() - 1;
  process.threads = {static_cast<std::uint32_t>(job.threads.size()),
                     static_cast<std::uint32_t>(sums.threads.size())};
  const std::vector<std::uint32_t> metrics = note_metrics(job, sums);
  std::uint32_t affinity = none;
  for (const ThreadSums& source : sums.threads) {
    const profile::Thread& facts = source.facts;
    if (!source.same_affinity) {
      affinity = std::ranges::find(host.affinities, facts.affinity) - host.affinities.begin();
      if (facts.affinity.empty()) affinity = none;
      if (affinity == host.affinities.size()) host.affinities.push_back(facts.affinity);
    }
    Thread thread{number,
                  facts.tid,
                  facts.name,
                  facts.omp_thread,
                  source.worker,
                  thread_activity(facts, process.lifetime),
                  useful_without_cpu_wait(source),
                  source.samples,
                  source.categories,
                  Amounts(job.metrics.size()),
                  affinity,
                  facts.cpus};
    sort_hottest_first(thread.cpus, &profile::CpuUse::time, &profile::CpuUse::cpu);
    for (std::size_t i = 0; i < source.amounts.size(); ++i) {
      std::optional<std::uint64_t>& total = job.metrics[metrics[i]].total;
      thread.amounts[metrics[i]] += source.amounts[i];
      if (source.amounts[i] > 0) total = total.value_or(0) + source.amounts[i];
    }
    add_each(process.categories, thread.categories);
    job.threads.push_back(std::move(thread));
  }
  std::stable_sort(job.threads.begin() + process.threads.first, job.threads.end(),
                   [](const Thread& a, const Thread& b) {
                     return a.omp_thread.value_or(none) < b.omp_thread.value_or(none);
                   });
  process.activity = joint_activity(process.threads.of(job.threads));
  add_each(host.categories, process.categories);
  ++host.processes.count;
  host.threads.count += process.threads.count;
}

void load_cpus(const Job& job, Host& host, const profile::Topology& topology) {
  std::map<std::uint32_t, CpuLoad> loads;
  std::map<std::uint32_t, std::vector<Interval>> contenders;
  for (const profile::Cpu& cpu : topology.cpus) loads[cpu.cpu].hardware = cpu;
  for (std::uint32_t i = host.threads.first; i < host.threads.first + host.threads.count; ++i) {
    const Thread& thread = job.threads[i];
    for (const profile::CpuUse& use : thread.cpus) {
      loads[use.cpu].hardware.cpu = use.cpu;
      loads[use.cpu].time += use.time;
    }
    if (thread.cpus.empty()) continue;
    loads[thread.cpus[0].cpu].threads.push_back(i);
    const Activity& activity = thread.activity;
    const bool kept_waiting =
        !activity.preempted || reaches(*activity.preempted, threshold::shares_cpu, activity.elapsed);
    if (thread.worker && kept_waiting && activity.is_busy(activity.elapsed)) {
      const Micros begin = job.processes[thread.process].offset + activity.start;
      contenders[thread.cpus[0].cpu].push_back({begin, begin + activity.elapsed});
    }
  }
  for (auto& [cpu, load] : loads) {
    load.shared = overlap_of(contenders[cpu]).peak > 1;
    host.cpus.push_back(std::move(load));
  }
}

// `longest` is the largest sum of steps so far.
void add_timings(HostTimings& host, Micros& longest, const std::vector<profile::Timing>& timings,
                 std::uint32_t pid) {
  Micros sum = 0;
  for (const profile::Timing& timing : timings) {
    auto known = std::ranges::find(host.slowest, timing.id, &profile::Timing::id);
    if (known == host.slowest.end()) known = host.slowest.insert(known, timing);
    known->time = std::max(known->time, timing.time);
    sum += timing.time;
  }
  if (sum > longest || host.pid == 0) longest = sum, host.pid = pid;
}

void finish_host(const Experiment& experiment, const ProcessIndex& index, const Job& job, Host& host) {
  const HostRecords& records =
      experiment.hosts[experiment.files[index.processes[host.processes.first]->file].host];
  host.architecture = records.topology.architecture;
  host.kernel = records.topology.kernel;
  host.cpu_model = records.topology.cpu_model;
  host.memory_bytes = records.topology.memory_bytes;
  host.activity = joint_activity(host.threads.of(job.threads));
  load_cpus(job, host, records.topology);
  Micros in_process = 0, in_collector = 0;
  for (const ProcessSums* process : host.processes.of(index.processes))
    add_timings(host.process_timings, in_process, process->status.timings, process->identity.pid);
  for (const profile::Collection& collection : records.collections)
    add_timings(host.collector_timings, in_collector, collection.timings, collection.pid);
}

void summarise_timings(Job& job) {
  std::map<profile::TimingId, std::vector<std::pair<Micros, std::uint32_t>>> times;  // With each one's host.
  for (std::uint32_t host = 0; host < job.hosts.size(); ++host) {
    for (const HostTimings* part : {&job.hosts[host].process_timings, &job.hosts[host].collector_timings}) {
      for (const auto& [id, time] : part->slowest) times[id].emplace_back(time, host);
    }
  }
  for (auto& [id, all] : times) {
    const auto [longest, host] = std::ranges::max(all, {}, &std::pair<Micros, std::uint32_t>::first);
    std::ranges::sort(all);
    const Micros median = (all[(all.size() - 1) / 2].first + all[all.size() / 2].first) / 2;
    job.timings.push_back({id, all.front().first, median, longest, host});
  }
}

void add_up_totals(Job& job) {
  for (const Host& host : job.hosts) {
    for (std::size_t i = 0; i < job.categories.size(); ++i) job.categories[i].time += host.categories[i];
  }
  for (const CategoryTotal& category : job.categories) job.total += category.time;
  for (CategoryTotal& category : job.categories) category.pct = percent(category.time, job.total);
  for (Thread& thread : job.threads) thread.amounts.resize(job.metrics.size());
  for (MetricTotal& event : job.metrics) {
    if (event.partial && event.total == 0U) event.total.reset();  // It may never have been opened.
    event.partial &= event.total.has_value();
  }
}

}  // namespace

Job describe_job(const Experiment& experiment, const Options& options, std::vector<World> worlds,
                 std::vector<Process> processes, const ProcessIndex& index) {
  Job job{.worlds = std::move(worlds), .processes = std::move(processes)};
  for (std::string& name : all_category_names(options.categories))
    job.categories.push_back({std::move(name)});
  for (const MetricKind& kind : metric_kinds) job.metrics.push_back({std::string(kind.key)});
  for (std::uint32_t i = 0; i < job.processes.size(); ++i) {
    const std::string& name = index.processes[i]->identity.host;
    if (job.hosts.empty() || job.hosts.back().name != name) {
      job.hosts.push_back(
          {.name = name, .processes = {i}, .threads = {static_cast<std::uint32_t>(job.threads.size())}});
    }
    add_process_threads(job, job.hosts.back(), i, *index.processes[i]);
  }
  for (Host& host : job.hosts) finish_host(experiment, index, job, host);
  summarise_timings(job);
  add_up_totals(job);
  return job;
}

}  // namespace ov::analysis
