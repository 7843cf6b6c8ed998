// Wall times on a shared machine differ by more than any useful limit, so the gate judges a run's own time:
// what it would take if no worker had to wait for a CPU.
//
// For one worker that is its CPU time plus its blocked time. With several, one that waits for a CPU also
// holds up the others, for a time that is unknown but no longer than its own wait. So the own time has
// bounds: the window, and the window less all the workers' waits for a CPU. On an idle machine the bounds
// meet, and the slowdown is that of the window. Where they leave room, it is that of the busiest worker's
// work.
#include "analysis/compare/gate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "analysis/compare/figures.h"

namespace ov::analysis {
namespace {

// Starting and ending a process varies by this much.
constexpr double least_noise = 10'000;
// On a busy machine, a process can be blocked this long before it is sampled, as the collector starts. Only
// with MPI is that outside the window.
constexpr double longest_start = 100'000;

// A script can hide its program's death, and may kill a helper on purpose. So the exit status is not enough,
// and only the processes that did the work count.
std::string fault_of(const Model& model) {
  const std::optional<std::uint32_t> status = model.run.manifest.exit_status;
  if (status > 128U) return fmt::format("was killed by signal {}", status.value_or(0) - 128);
  if (status > 0U) return fmt::format("failed with exit status {}", status.value_or(0));
  if (model.processes.empty()) return "has no samples";
  if (!model.quality.missing_ranks.empty())
    return "has no data from rank " + number_list(model.quality.missing_ranks, 4);
  const Process& busiest =
      *std::ranges::max_element(model.processes, {}, [](const Process& each) { return each.activity.time; });
  for (const Process& process : model.processes) {
    if (!process.rank && &process != &busiest) continue;
    const std::string name =
        process.rank ? fmt::format("rank {}", *process.rank) : fmt::format("process {}", process.pid);
    if (process.state == profile::ProcessState::died)
      return fmt::format("did not end well: {} was killed", name);
    if (process.state == profile::ProcessState::running)
      return fmt::format("did not end: {} still runs, or was killed", name);
    if (!status && process.startup && !process.shutdown)
      return fmt::format("did not end well: {} ended before MPI_Finalize", name);
  }
  return {};
}

double preempted_in(std::span<const Thread> threads) {
  double sum = 0;
  for (const Thread& thread : threads) sum += static_cast<double>(thread.activity.preempted.value_or(0));
  return sum;
}

// Its time on a CPU and blocked, less that in which it waits for other threads and ranks. Blocked time in no
// known call is such waiting too: it is how the OpenMP runtime sleeps.
Micros work_of(const Thread& thread) {
  const CategoryTimes& times = thread.categories;
  return std::accumulate(times.begin(), times.end(), Micros{0}) - times[index(Category::mpi)] -
         times[index(Category::omp)] - times[index(Category::pthread)] -
         std::min(times[index(Category::others)], thread.activity.blocked.value_or(0));
}

// More workers than this can't all run at once.
double usable_cpus(const Model& model) {
  std::size_t count = 0;
  for (const Host& host : model.hosts) {
    std::set<std::uint32_t> cpus;
    for (const std::vector<std::uint32_t>& mask : host.affinities) cpus.insert(mask.begin(), mask.end());
    count += cpus.empty() ? model.run.workers : cpus.size();
  }
  return static_cast<double>(count);
}

std::vector<double> sorted_figures(const TimedRun& run, const auto& get) {
  std::vector<double> figures;
  for (const RunTiming& repeat : run.repeats) figures.push_back(std::invoke(get, repeat));
  std::ranges::sort(figures);
  return figures;
}

double median_of(const TimedRun& run, const auto& get) {
  return sorted_figures(run, get)[(run.repeats.size() - 1) / 2];
}

double time_of_run(const RunTiming& timing) {
  return std::max(timing.work, timing.least_window);
}

std::string first_fault(const TimedRun& run) {
  const auto faulty =
      std::ranges::find_if(run.repeats, [](const RunTiming& each) { return !each.fault.empty(); });
  return faulty == run.repeats.end() ? "" : run.name + ' ' + faulty->fault;
}

}  // namespace

RunTiming timing_of(const Model& model) {
  RunTiming timing{fault_of(model), static_cast<double>(model.run.wall)};
  double preempted = 0, cpu_work = 0;
  for (const Process& process : model.processes) {
    if (does_the_work(model, process)) preempted += preempted_in(process.threads.of(model.threads));
  }
  for (const Process& process : model.processes) {
    if (!does_the_work(model, process)) continue;
    const std::span<const Thread> threads = process.threads.of(model.threads);
    // A shell, or the reader of a pipe, is blocked while another process waits for a CPU.
    const double held_up = process.rank ? 0 : preempted - preempted_in(threads);
    for (const Thread& thread : threads) {
      if (!thread.worker) continue;
      const auto cpu = static_cast<double>(thread.activity.time);
      const auto blocked = static_cast<double>(thread.activity.blocked.value_or(0));
      const double work = static_cast<double>(work_of(thread)) - std::min(blocked, held_up);
      const double on_cpu = std::clamp(work, 0.0, cpu);
      cpu_work += on_cpu;
      if (work <= timing.work) continue;
      timing.work = work;
      // The thread's total comes from its clock, and samples only divide it between work and waiting.
      timing.work_variance = on_cpu * sample_weight(model) * (1 - percent(on_cpu, cpu) / 100);
    }
  }
  timing.work = std::max(timing.work,
                         cpu_work / std::max(1.0, std::min<double>(model.run.workers, usable_cpus(model))));
  const auto window = static_cast<double>(model.run.window);
  timing.least_window = std::max(0.0, window - preempted - (model.run.ranks == 0 ? longest_start : 0));
  timing.most_window =
      model.run.workers == 1 && model.run.ranks == 0 ? std::max(timing.least_window, timing.work) : window;
  timing.lifetime = timing.wall - split_wall_time(model).outside;
  return timing;
}

Gate judge_slowdown(const TimedRun& before, const TimedRun& after, double limit_pct) {
  if (const std::string fault = first_fault(before); !fault.empty())
    throw profile::Error(fault + ", so it can't be the reference of --fail-if-slower. Run it again");
  Gate gate{limit_pct};
  if (const std::string fault = first_fault(after); !fault.empty()) {
    gate.reason = fault + '.';
    return gate;
  }
  const double reference = median_of(before, time_of_run);
  const double at_least =
      median_of(after, &RunTiming::least_window) - median_of(before, &RunTiming::most_window);
  const double at_most = median_of(after, &RunTiming::lifetime) - reference;
  const double more_work = median_of(after, &RunTiming::work) - median_of(before, &RunTiming::work);
  const double slowdown = std::max(at_least, std::min(more_work, at_most));

  const double variance =
      median_of(before, &RunTiming::work_variance) + median_of(after, &RunTiming::work_variance);
  const std::optional<double> spread = change_between(repeats_of(sorted_figures(before, time_of_run)),
                                                      repeats_of(sorted_figures(after, time_of_run)))
                                           .error;
  const double noise = std::max(least_noise, spread.value_or(change_of(0, 0, variance).error.value_or(0)));
  const double slowdown_pct = percent(slowdown, reference), noise_pct = percent(noise, reference);
  const bool is_over = slowdown_pct > limit_pct;
  gate.slowdown_pct = slowdown_pct;
  gate.noise_pct = noise_pct;
  gate.passed = !is_over || slowdown <= noise;
  gate.reason = fmt::format(
      "{} is {:.1f}% {} than {}, {} the limit of {:g}%{}. Without start-up and waiting for a CPU, the time "
      "went "
      "from {} to {}, and the noise is {:.1f}%.",
      after.name, std::abs(slowdown_pct), slowdown < 0 ? "faster" : "slower", before.name,
      is_over ? "over" : "within", limit_pct, is_over && gate.passed ? " but within the noise" : "",
      duration_text(reference), duration_text(reference + slowdown), noise_pct);
  if (noise_pct > limit_pct)
    gate.reason += " To detect a slowdown as small as the limit, use longer runs or more repeats.";
  return gate;
}

}  // namespace ov::analysis
