#include <algorithm>
#include <map>

#include "analysis/findings/kinds.h"

namespace ov::analysis {
namespace {

// Guesses that only rank a finding: the time to refill a core's caches, and the cost of sharing its
// pipelines.
constexpr double migration_cost = 100;
constexpr double sibling_slowdown = 0.3;

// The thread of a range with the largest `figure`, as an index into Workers::threads.
std::uint32_t thread_with_most(const Model& model, Range range, const auto& figure) {
  const auto threads = range.of(model.workers.threads);
  return range.first + (std::ranges::max_element(threads, {}, figure) - threads.begin());
}

// A thread that wants a CPU for a fifth of the window, but does none of the work.
std::uint32_t busy_helper(const Model& model, const ProcessTime& process) {
  if (process.helpers.count == 0) return none;
  const std::uint32_t busiest = thread_with_most(model, process.helpers, &ThreadTime::cpu);
  const ThreadTime& helper = model.workers.threads[busiest];
  // On a full host, even a thread that hardly runs waits long for a CPU.
  const bool runs = reaches(helper.cpu, threshold::real_work, longest(model, process, &ThreadTime::cpu));
  // Had its time been placed, it might have been a worker.
  const bool is_placed = 2 * std::min(helper.unplaced, helper.cpu) < helper.cpu;
  return runs && is_placed &&
                 reaches(helper.cpu + helper.without_cpu(), threshold::helper_wants_cpu, process.window)
             ? busiest
             : none;
}

// The workers' wait for a CPU that a helper explains.
double wait_for_helper(const Model& model, const ProcessTime& process) {
  const std::uint32_t helper = busy_helper(model, process);
  if (helper == none) return 0;
  return std::min(static_cast<double>(model.workers.threads[helper].cpu),
                  longest(model, process, &ThreadTime::without_cpu));
}

double other_cpu_wait(const Model& model, const ProcessTime& process) {
  return longest(model, process, &ThreadTime::without_cpu) - wait_for_helper(model, process);
}

// Into Workers::crowded, by process.
std::map<std::uint32_t, std::uint32_t> crowded_processes(const Model& model) {
  std::map<std::uint32_t, std::uint32_t> found;
  for (std::uint32_t i = 0; i < model.workers.crowded.size(); ++i) {
    for (const std::uint32_t process : model.workers.crowded[i].processes) found.try_emplace(process, i);
  }
  return found;
}

}  // namespace

void SharedCores::find(const Model& model, Proposals& proposals) {
  const auto crowded = crowded_processes(model);
  const auto cost = [&](const ProcessTime& process) {
    const auto found = crowded.find(process.process);
    if (found == crowded.end()) return 0.0;
    return model.workers.crowded[found->second].share_cpus
               ? other_cpu_wait(model, process)
               : sibling_slowdown * longest(model, process, &ThreadTime::cpu);
  };
  const std::uint32_t worst = costliest_process(model, cost);
  if (worst == none) return;
  const bool measured = std::ranges::all_of(model.workers.crowded, &CrowdedCpus::share_cpus);
  propose(proposals, SharedCores{crowded.at(model.workers.processes[worst].process)},
          {.time = saving_of(model, cost, &ProcessTime::window),
           .basis = measured ? std::optional(SavingBasis::measured) : std::nullopt,
           .includes_cpu_wait = true});
}

void Oversubscribed::find(const Model& model, Proposals& proposals) {
  const auto crowded = crowded_processes(model);
  const auto cost = [&](const ProcessTime& process) {
    return crowded.contains(process.process) ? 0 : other_cpu_wait(model, process);
  };
  const std::uint32_t worst = costliest_process(model, cost);
  if (worst == none) return;
  propose(proposals,
          Oversubscribed{
              thread_with_most(model, model.workers.processes[worst].workers, &ThreadTime::without_cpu)},
          {.time = saving_of(model, cost, &ProcessTime::window),
           .basis = SavingBasis::measured,
           .least_share = threshold::worth_fixing_if_usual,
           .includes_cpu_wait = true});
}

void BusyHelper::find(const Model& model, Proposals& proposals) {
  const std::uint32_t worst = costliest_process(model, [&](const ProcessTime& process) {
    const std::uint32_t helper =
        process.window < threshold::window_with_helper ? none : busy_helper(model, process);
    return helper == none ? 0 : static_cast<double>(model.workers.threads[helper].cpu);
  });
  if (worst == none) return;
  const ProcessTime& process = model.workers.processes[worst];
  const double saving = saving_of(
      model, [&](const ProcessTime& each) { return wait_for_helper(model, each); }, &ProcessTime::window);
  // The workers may have lost their CPU to something else.
  propose(proposals,
          BusyHelper{busy_helper(model, process),
                     thread_with_most(model, process.workers, &ThreadTime::without_cpu)},
          {saving, SavingBasis::estimated, 0});
}

void Migrations::find(const Model& model, Proposals& proposals) {
  const auto moves = [&](const ThreadTime& time) {
    return model.threads[time.thread].activity.migrations.value_or(0);
  };
  const auto cost = [&](const ProcessTime& process) {
    const ThreadTime& worker = model.workers.threads[thread_with_most(model, process.workers, moves)];
    if (moves(worker) < std::max<std::uint64_t>(
                            threshold::many_migrations,
                            model.threads[worker.thread].activity.elapsed / threshold::between_migrations))
      return 0.0;
    return std::min(migration_cost * static_cast<double>(moves(worker)), static_cast<double>(worker.cpu) / 2);
  };
  const std::uint32_t worst = costliest_process(model, cost);
  if (worst == none) return;
  propose(proposals, Migrations{thread_with_most(model, model.workers.processes[worst].workers, moves)},
          {.time = saving_of(model, cost), .least_share = 0});
}

}  // namespace ov::analysis
