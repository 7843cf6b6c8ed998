#include "analysis/aggregate/mpi/cpu_wait_split.h"

#include <set>

namespace ov::analysis {
namespace {

struct SampledTime {
  Micros all = 0, in_calls = 0, cpu_in_calls = 0;
};

bool waited_for_cpu(const profile::Thread& thread) {
  return 100 * thread.preempted.value_or(0) > thread.cpu;
}

// A call is counted as it returns, so a rank that never reached MPI's end may be in one still.
bool has_whole_counts(const profile::Process& process) {
  const std::vector<std::uint64_t>& losses = process.status.losses;
  const auto uncounted = static_cast<std::size_t>(Loss::mpi_uncounted);
  return !process.mpi.calls.empty() && process.status.mpi_init && process.status.mpi_finalize &&
         (uncounted >= losses.size() || losses[uncounted] == 0);
}

}  // namespace

std::vector<std::optional<CpuWaitSplit>> split_cpu_waits(const profile::Process& process,
                                                         const ProfileAggregate& aggregate,
                                                         const std::vector<std::uint32_t>& paths) {
  std::vector<std::optional<CpuWaitSplit>> splits(process.threads.size());
  if (!has_whole_counts(process) || std::ranges::none_of(process.threads, waited_for_cpu)) return splits;
  const auto call_of = [&](const auto& row) { return aggregate.attributions[paths[row.context]].mpi_call; };
  std::set<std::uint32_t> counted;
  double wall = 0;
  for (const profile::MpiCalls& row : process.mpi.calls) {
    if (call_of(row) == none) continue;
    counted.insert(call_of(row));
    wall += static_cast<double>(row.nanos) / 1000;
  }
  std::vector<SampledTime> sampled(process.threads.size());
  Micros in_calls = 0;
  for (std::size_t i = 0; i < sampled.size(); ++i) {
    for (const profile::Cell& cell : process.threads[i].cells) {
      if (!is_time(cell.metric) || cell.phase != Phase::main) continue;
      sampled[i].all += cell.amount;
      if (!counted.contains(call_of(cell))) continue;
      in_calls += cell.amount;
      sampled[i].in_calls += cell.amount;
      if (is_cpu_time(cell.metric)) sampled[i].cpu_in_calls += cell.amount;
    }
  }
  const profile::Status& status = process.status;
  for (std::size_t i = 0; i < sampled.size(); ++i) {
    const profile::Thread& thread = process.threads[i];
    if (sampled[i].cpu_in_calls == 0 || !waited_for_cpu(thread)) continue;
    const Micros life = excess(std::min(thread.end, status.mpi_finalize.value_or(0)),
                               std::max(thread.start, status.mpi_init.value_or(0)) + status.paused_in_main);
    const Micros waited = std::min(thread.preempted.value_or(0), excess(life, sampled[i].all));
    // Where several threads call MPI, only the samples tell whose the calls are.
    const auto own_wall = static_cast<Micros>(wall * share_of(sampled[i].in_calls, in_calls));
    const Micros inside = std::min(waited, excess(own_wall, sampled[i].in_calls));
    splits[i] = {sampled[i].cpu_in_calls, inside, waited - inside};
  }
  return splits;
}

}  // namespace ov::analysis
