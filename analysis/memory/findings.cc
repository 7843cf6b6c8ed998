#include "analysis/findings/kinds.h"
#include "analysis/memory/thresholds.h"

namespace ov::analysis {

// Growth costs no time, but a job that reaches its limit loses all of it.
void MemoryGrowth::find(const Model& model, Proposals& proposals) {
  const std::vector<ProcessMemory>& processes = model.memory.processes;
  const auto grown = [](const ProcessMemory& process) { return process.growth ? process.growth->bytes : 0; };
  const auto largest = std::ranges::max_element(processes, {}, grown);
  if (largest == processes.end() || !largest->growth) return;
  const Growth& growth = *largest->growth;
  const auto wall = static_cast<double>(model.run.wall);
  const bool is_urgent =
      reaches(growth.bytes, threshold::urgent_growth, largest->peak_bytes.value_or(0)) ||
      (growth.limit_time && !reaches(*growth.limit_time, threshold::urgent_runs_to_limit, wall));
  propose(proposals,
          MemoryGrowth{static_cast<std::uint32_t>(largest - processes.begin()),
                       std::ranges::count_if(processes, grown) > 1},
          {.time = is_urgent ? 2 * wall : threshold::worth_fixing * wall, .least_share = 0});
}

std::uint64_t remote_bytes_worth_moving(const ProcessMemory& process) {
  const std::optional<Placement>& placement = process.placement;
  const bool is_much = placement && placement->remote_pct >= 100 * threshold::remote_share &&
                       placement->remote_bytes >= threshold::least_remote_bytes;
  return is_much ? placement->remote_bytes : 0;
}

void RemoteMemory::find(const Model& model, Proposals& proposals) {
  const std::vector<ProcessMemory>& processes = model.memory.processes;
  const auto worst = std::ranges::max_element(processes, {}, remote_bytes_worth_moving);
  if (worst == processes.end() || remote_bytes_worth_moving(*worst) == 0) return;
  // Only for ranking: a remote access can take twice as long.
  const double guess = static_cast<double>(model.run.window) * worst->placement->remote_pct / 100 / 2;
  propose(proposals, RemoteMemory{static_cast<std::uint32_t>(worst - processes.begin())},
          {.time = guess, .least_share = 0});
}

}  // namespace ov::analysis
