#include <algorithm>

#include "analysis/aggregate/process_aggregator.h"
#include "analysis/findings/kinds.h"
#include "analysis/metrics/sample_weight.h"

namespace ov::analysis {
namespace {

// What sharing serial work among a process's workers would save.
double gain_from_sharing(const ProcessTime& process, Micros serial) {
  return static_cast<double>(serial) * (1 - 1.0 / process.size);
}

// The workers that run side by side.
Range parallel_workers(const ProcessTime& process) {
  const std::uint32_t skipped = process.main_joins ? 1 : 0;
  return {process.workers.first + skipped, process.workers.count - skipped};
}

// How long the busiest worker works beyond the mean, or 0 if sampling could explain that. It rests on CPU
// time, so a thread that merely waits for a CPU is not taken for a busy one.
double work_beyond_mean(const Model& model, const ProcessTime& process, Micros period) {
  if (process.size < 2) return 0;
  const auto workers = parallel_workers(process).of(model.workers.threads);
  double sum = 0;
  double most = 0;
  for (const ThreadTime& worker : workers) {
    const auto work =
        static_cast<double>(excess(worker.working(), &worker == workers.data() ? process.serial : 0));
    // Time that could not be placed may have been work.
    const Micros may_be_work =
        std::min(worker.unplaced, excess(worker.cpu, worker.computing + worker.kernel + worker.io));
    sum += work + static_cast<double>(may_be_work);
    most = std::max(most, work);
  }
  const double mean = sum / process.size;
  return most - mean > chance_excess(mean, period, process.size) ? most - mean : 0;
}

// Whether regions end more often than the scheduler switches threads. A team then stands still for as long as
// any of its threads has no CPU, even one that was only waiting.
bool has_short_regions(const Model& model, const ProcessTime& process) {
  double runs = 0;
  for (const Region& region : model.openmp.regions) runs += share_of(region.count, region.processes);
  return longest(model, process, &ThreadTime::working) < runs * threshold::longest_tick;
}

}  // namespace

void SerialSection::find(const Model& model, Proposals& proposals) {
  if (model.openmp.serial_functions.empty()) return;
  const double saving =
      saving_of(model, [](const ProcessTime& process) { return gain_from_sharing(process, process.serial); });
  propose(proposals, SerialSection{}, {saving, SavingBasis::estimated});
}

void SerialMainThread::find(const Model& model, Proposals& proposals) {
  const auto cost = [&](const ProcessTime& process) {
    return process.main_joins
               ? gain_from_sharing(process, model.workers.threads[process.workers.first].working())
               : 0;
  };
  const std::uint32_t worst = costliest_process(model, cost);
  if (worst == none) return;
  propose(proposals, SerialMainThread{model.workers.processes[worst].workers.first},
          {saving_of(model, cost), SavingBasis::estimated});
}

void RegionImbalance::find(const Model& model, Proposals& proposals) {
  const auto region = std::ranges::max_element(model.openmp.regions, {}, &Region::waiting);
  if (region == model.openmp.regions.end() || region->max_team < 2) return;
  const double with_cpu = cpu_share(model);
  const auto period = static_cast<Micros>(heaviest_sample_weight(model));
  const double saving = saving_of(model, [&](const ProcessTime& process) {
    const auto waiting = static_cast<double>(process.region_waiting);
    if (process.size < 2 || waiting <= chance_excess(waiting, period, 1)) return 0.0;
    const double cpu_wait = longest(model, process, &ThreadTime::without_cpu);
    // With short regions, a thread's own wait for a CPU and its peer's both lengthen its waiting.
    const double remaining = has_short_regions(model, process)
                                 ? waiting * with_cpu - cpu_wait
                                 : wait_beyond_contention(waiting, cpu_wait, with_cpu);
    return std::max(std::min(waiting, work_beyond_mean(model, process, period)), remaining);
  });
  propose(proposals, RegionImbalance{static_cast<std::uint32_t>(region - model.openmp.regions.begin())},
          {saving, SavingBasis::estimated});
}

void ThreadImbalance::find(const Model& model, Proposals& proposals) {
  const auto period = static_cast<Micros>(heaviest_sample_weight(model));
  const auto cost = [&](const ProcessTime& process) {
    return process.in_regions > 0 ? 0 : work_beyond_mean(model, process, period);
  };
  const std::uint32_t worst = costliest_process(model, cost);
  if (worst == none) return;
  const std::vector<ThreadTime>& threads = model.workers.threads;
  const auto workers = parallel_workers(model.workers.processes[worst]).of(threads);
  const auto [least, most] = std::ranges::minmax_element(workers, {}, &ThreadTime::working);
  propose(proposals,
          ThreadImbalance{static_cast<std::uint32_t>(&*most - threads.data()),
                          static_cast<std::uint32_t>(&*least - threads.data())},
          {saving_of(model, cost), SavingBasis::estimated});
}

}  // namespace ov::analysis
