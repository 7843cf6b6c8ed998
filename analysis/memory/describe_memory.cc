// The memory of each process and host: over time, against its limit, and how it ended.
#include "analysis/memory/sites.h"
#include "analysis/memory/thresholds.h"

namespace ov::analysis {
namespace {

constexpr std::size_t most_host_points = 128;

MemoryEnding ending_of(const Process& process, const MemorySums& memory) {
  if (!memory.limit || memory.readings.empty()) return MemoryEnding::usual;
  if (memory.limit->has_killed) return MemoryEnding::killed;
  const profile::MemoryReading& last = memory.readings.back();
  const auto is_near = [](std::uint64_t bytes, std::uint64_t limit) {
    return limit > 0 && reaches(bytes, threshold::at_limit, limit);
  };
  // The kernel can drop the pages of mapped files, so those run a process out of nothing.
  if (2 * last.mapped < last.resident) return MemoryEnding::usual;
  const bool is_cut_short =
      process.state == profile::ProcessState::died || process.state == profile::ProcessState::running;
  return is_cut_short &&
                 (is_near(last.highest, memory.limit->bytes) || is_near(last.host, memory.limit->host_bytes))
             ? MemoryEnding::at_limit
             : MemoryEnding::usual;
}

Growth describe_growth(const MemorySums& memory, const MemorySites& sites) {
  Growth growth{memory.growth->bytes_per_s, memory.growth->bytes};
  if (!memory.holders_show_growth) return growth;
  const auto [keeper, kept] = leading_site(sites, memory, kept_bytes);
  // An array that grows by being copied is all new, and then it is the largest.
  const auto [largest, bytes] = leading_site(
      sites, memory, [](const profile::MemoryHolder& holder) { return holder.bytes - holder.early_bytes; });
  if (reaches(kept, threshold::names_growth, growth.bytes)) {
    growth.site = keeper;
  } else if (2 * bytes > static_cast<double>(memory.peak_bytes.value_or(0))) {
    growth.site = largest;
  }
  return growth;
}

ProcessMemory describe_process_memory(const Model& model, const Process& process, const MemorySums& memory,
                                      const MemorySites& sites) {
  ProcessMemory result;
  result.peak_bytes = memory.peak_bytes;
  if (memory.limit && memory.limit->bytes > 0) {
    result.limit_bytes = memory.limit->bytes;
    result.is_control_group = memory.limit->is_control_group;
  }
  for (const profile::MemoryReading& reading : memory.readings)
    result.series.push_back({process.offset + std::min(reading.time, process.lifetime), reading.highest});
  result.largest_site = leading_site(sites, memory, &profile::MemoryHolder::bytes).first;
  result.ending = ending_of(process, memory);
  if (memory.growth) result.growth = describe_growth(memory, sites);
  result.placement = find_placement(model, process, memory, sites);
  return result;
}

// Each process's readings have the total of its host, so they only need to be put on one axis.
MemoryUse describe_host_memory(const Model& model, const Inputs& in, const Host& host) {
  MemoryUse use;
  std::map<Micros, MemoryPoint> by_slice;
  const Micros slice = in.span / most_host_points + 1;
  for (std::uint32_t i = host.processes.first; i < host.processes.first + host.processes.count; ++i) {
    const MemorySums& memory = in.processes[i]->memory;
    if (memory.limit && memory.limit->host_bytes > use.limit_bytes.value_or(0)) {
      use.limit_bytes = memory.limit->host_bytes;
      use.is_control_group = memory.limit->is_control_group;
    }
    for (const profile::MemoryReading& reading : memory.readings) {
      const Micros time = model.processes[i].offset + std::min(reading.time, model.processes[i].lifetime);
      MemoryPoint& point = by_slice[time / slice];
      point = {std::max(point.time, time), std::max(point.bytes, reading.host)};
      use.peak_bytes = std::max({use.peak_bytes.value_or(0), reading.host, memory.peak_bytes.value_or(0)});
    }
  }
  for (const auto& [number, point] : by_slice) use.series.push_back(point);
  return use;
}

// A process reaches its own limit or, together with the others that grow, that of its host.
void add_limit_times(const Model& model, const Host& host, const MemoryUse& use, Memory& memory) {
  const auto processes = std::span(memory.processes).subspan(host.processes.first, host.processes.count);
  // Of those that were still running near that one's end.
  const auto host_rate = [&](const Process& beside) {
    double rate = 0;
    for (std::size_t i = 0; i < processes.size(); ++i) {
      const Process& other = model.processes[host.processes.first + i];
      const bool is_beside = other.offset <= beside.offset + beside.lifetime &&
                             reaches(excess(other.offset + other.lifetime, beside.offset),
                                     threshold::growth_lasts_until, beside.lifetime);
      if (processes[i].growth && is_beside) rate += processes[i].growth->bytes_per_s;
    }
    return rate;
  };
  const auto time_left = [](const MemoryUse& of, double bytes_per_s) {
    constexpr double never = 1e15;
    return of.limit_bytes && of.peak_bytes
               ? std::min(never,
                          1e6 * static_cast<double>(excess(*of.limit_bytes, *of.peak_bytes)) / bytes_per_s)
               : never;
  };
  for (std::size_t i = 0; i < processes.size(); ++i) {
    ProcessMemory& process = processes[i];
    if (!process.growth || !process.limit_bytes) continue;
    const double left = std::min(time_left(process, process.growth->bytes_per_s),
                                 time_left(use, host_rate(model.processes[host.processes.first + i])));
    process.growth->limit_time = model.processes[host.processes.first + i].lifetime +
                                 (process.ending == MemoryEnding::killed ? 0 : static_cast<Micros>(left));
  }
}

}  // namespace

Memory describe_memory(const Model& model, const Inputs& in) {
  MemorySites sites = gather_memory_sites(model, in);
  Memory memory;
  for (std::size_t i = 0; i < model.processes.size(); ++i)
    memory.processes.push_back(
        describe_process_memory(model, model.processes[i], in.processes[i]->memory, sites));
  for (const Host& host : model.hosts)
    add_limit_times(model, host, memory.hosts.emplace_back(describe_host_memory(model, in, host)), memory);
  const auto worst = std::ranges::max_element(memory.processes, {}, [](const ProcessMemory& process) {
    return std::pair(process.ending, process.peak_bytes);
  });
  if (worst != memory.processes.end() && worst->ending != MemoryEnding::usual)
    memory.ended_at_limit = worst - memory.processes.begin();
  memory.sites = std::move(sites.sites);
  return memory;
}

}  // namespace ov::analysis
