// How many workers each host has for its CPUs, and where they are bound to too few of them.
#include <set>

#include "analysis/metrics/workers/workers.h"

namespace ov::analysis {
namespace {

// A CPU whose core is not known is taken for a core.
std::uint64_t core_of(const profile::Cpu& cpu) {
  return cpu.core == none ? std::uint64_t{none} + cpu.cpu : cpu.core;
}

void find_crowded_cpus(const Model& model, std::uint32_t number, std::vector<CrowdedCpus>& crowded) {
  const Host& host = model.hosts[number];
  std::vector<std::vector<Interval>> lives(host.affinities.size());
  std::vector<std::set<std::uint32_t>> processes(host.affinities.size());
  for (const Thread& thread : host.threads.of(model.threads)) {
    const Process& process = model.processes[thread.process];
    if (thread.affinity == none || !thread.worker || !thread.activity.is_busy(process.lifetime)) continue;
    lives[thread.affinity].push_back(
        {process.offset + thread.activity.start, process.offset + process.lifetime - thread.activity.end});
    processes[thread.affinity].insert(thread.process);
  }
  for (std::uint32_t affinity = 0; affinity < lives.size(); ++affinity) {
    const std::vector<std::uint32_t>& mask = host.affinities[affinity];
    const auto workers = static_cast<std::uint32_t>(overlap_of(lives[affinity]).peak);
    if (workers < 2) continue;
    std::set<std::uint64_t> own, taken, idle;
    for (const CpuLoad& cpu : host.cpus) {
      const bool is_own = std::ranges::find(mask, cpu.hardware.cpu) != mask.end();
      if (is_own) own.insert(core_of(cpu.hardware));
      if (is_own || reaches(cpu.time, threshold::busy, host.activity.time))
        taken.insert(core_of(cpu.hardware));
      if (cpu.hardware.allowed) idle.insert(core_of(cpu.hardware));
    }
    std::erase_if(idle, [&](std::uint64_t core) { return taken.contains(core); });
    if (own.empty() || workers <= own.size() || idle.empty()) continue;
    crowded.push_back({number,
                       affinity,
                       workers,
                       static_cast<std::uint32_t>(idle.size()),
                       workers > mask.size(),
                       {processes[affinity].begin(), processes[affinity].end()}});
  }
}

HostLoad host_load(const Model& model, const Host& host) {
  std::vector<Interval> lives;
  for (const Process& process : host.processes.of(model.processes)) {
    // Not a shell, or a parent that only waits.
    if (process.rank || process.activity.is_busy(process.activity.elapsed))
      lives.push_back({process.offset, process.offset + process.lifetime, process.workers});
  }
  HostLoad load{std::max<std::uint32_t>(overlap_of(lives).peak, 1)};
  const auto cpus = std::ranges::count_if(host.cpus, [](const CpuLoad& cpu) { return cpu.hardware.allowed; });
  if (cpus > 0) load.cpus = cpus;
  return load;
}

}  // namespace

void measure_host_loads(const Model& model, Workers& workers) {
  // A narrower scope hides the processes that use the other cores.
  const bool sees_hosts = model.level == Level::cluster || model.level == Level::host;
  for (std::uint32_t host = 0; host < model.hosts.size(); ++host) {
    workers.hosts.push_back(host_load(model, model.hosts[host]));
    if (sees_hosts) find_crowded_cpus(model, host, workers.crowded);
  }
}

}  // namespace ov::analysis
