// Wall times on a shared machine differ by more than any useful limit, so the gate judges a run's own time:
// what it would take if no worker had to wait for a CPU.
//
// For one worker that is its CPU time plus its blocked time. With several, one that waits for a CPU also
// holds up the others, for a time that is unknown but no longer than its own wait. So the own time has
// bounds: the window, and the window less all the workers' waits for a CPU. On an idle machine the bounds
// meet, and the slowdown is that of the window. Where they leave room, it is that of the busiest worker's
// work. Programs that a script runs before or after the ranks add their CPU time to all of these.
#include "analysis/compare/gate.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "analysis/compare/figures.h"
#include "analysis/thresholds.h"

namespace ov::analysis {
namespace {

// Starting and ending a process varies by this much.
constexpr double least_noise = 10'000;
// On a busy machine, a process can be blocked this long before it is sampled, as the collector starts. Only
// with MPI is that outside the window.
constexpr double longest_start = 100'000;
// A machine is idle if no worker waits for a CPU for more than this share of the window. Such waits are the
// operating system's own noise, which every run has.
constexpr double most_idle_wait = 0.02;
// A shell's status for a process that a signal ended is 128 plus the signal.
constexpr std::uint32_t last_signal_status = 128 + 64;

const Process& busiest_process(const Model& model) {
  return *std::ranges::max_element(model.processes, {},
                                   [](const Process& each) { return each.activity.time; });
}

std::string process_label(const Process& process) {
  return process.rank ? fmt::format("rank {}", *process.rank)
                      : fmt::format("{} (process {})", base_name(process.executable), process.pid);
}

// A script can hide its program's death, and may kill a helper on purpose. So the exit status is not enough,
// and only the processes that did the work count. fault_against() has the others.
std::string fault_of(const Model& model) {
  const std::optional<std::uint32_t> status = model.run.manifest.exit_status;
  if (status > 128U && status <= last_signal_status)
    return fmt::format("was killed by signal {}", status.value_or(0) - 128);
  if (status > 0U) return fmt::format("failed with exit status {}", status.value_or(0));
  if (model.processes.empty()) return "has no samples";
  if (!model.quality.missing_ranks.empty())
    return "has no data from rank " + number_list(model.quality.missing_ranks, 4);
  const Process& busiest = busiest_process(model);
  for (const Process& process : model.processes) {
    if (!process.rank && &process != &busiest) continue;
    const std::string name = process_label(process);
    if (process.state == profile::ProcessState::died)
      return fmt::format("did not end well: {} was killed", name);
    if (process.state == profile::ProcessState::running)
      return fmt::format("did not end: {} still runs, or was killed", name);
    if (!status && process.startup && !process.shutdown)
      return fmt::format("did not end well: {} ended before MPI_Finalize", name);
  }
  return {};
}

void add_programs(RunTiming& timing, const Model& model) {
  for (const Process& process : model.processes) {
    RunTiming::Program& program = timing.programs[std::string(base_name(process.executable))];
    program.time += process.activity.time;
    if (!program.suspect_end.empty()) continue;
    if (process.state == profile::ProcessState::died) {
      program.suspect_end = process_label(process) + " was killed";
    } else if (process.rank && process.startup && !process.shutdown) {
      program.suspect_end = process_label(process) + " ended before MPI_Finalize";
    }
  }
  for (const Module& module : model.modules) timing.builds[module.path] = module.build_id;
}

// Such as "[other programs]".
bool is_group(std::string_view program) {
  return program.starts_with('[');
}

// An end is a fault if the reference has none like it: some programs never call MPI_Finalize. A program that
// did next to nothing in the reference, such as `cat` before a pipe, may end as it likes.
std::string fault_against(const RunTiming& reference, const RunTiming& timing) {
  const auto main_program =
      std::ranges::max_element(reference.programs, {}, [](const auto& each) { return each.second.time; });
  const Micros busiest = main_program->second.time;
  bool has_main_program = timing.programs.contains(main_program->first) || is_group(main_program->first);
  for (const auto& [name, program] : timing.programs) {
    const auto same = reference.programs.find(name);
    has_main_program |= same == reference.programs.end() && !is_group(name);  // Under another name.
    const bool may_end_so =
        same != reference.programs.end() &&
        (!same->second.suspect_end.empty() || !reaches(same->second.time, threshold::real_work, busiest));
    if (!program.suspect_end.empty() && !may_end_so) return "did not end well: " + program.suspect_end;
  }
  // A process that dies at once leaves no record of its own.
  return has_main_program
             ? ""
             : fmt::format("did not end well: {} ended at once, or did not run", main_program->first);
}

// A study that was resumed after a rebuild has repeats of both builds.
void refuse_mixed_builds(const TimedRun& run) {
  std::map<std::string_view, std::string_view> builds;
  for (const RunTiming& repeat : run.repeats) {
    for (const auto& [path, build] : repeat.builds) {
      if (builds.try_emplace(path, build).first->second == build) continue;
      throw profile::Error(
          fmt::format("the repeats of {} used different builds of {}. Run the study again with --replace",
                      run.name, path));
    }
  }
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

std::string first_fault(const TimedRun& run, const RunTiming* reference = nullptr) {
  for (const RunTiming& repeat : run.repeats) {
    const std::string fault =
        repeat.fault.empty() && reference != nullptr ? fault_against(*reference, repeat) : repeat.fault;
    if (!fault.empty()) return run.name + ' ' + fault;
  }
  return {};
}

bool is_idle(const TimedRun& run) {
  return std::ranges::all_of(run.repeats, &RunTiming::is_idle);
}

// What a run that passed may still hide.
std::string doubt_text(const TimedRun& before, const TimedRun& after, const Gate& gate, double slowdown) {
  if (gate.noise_pct > gate.limit_pct) {
    return before.repeats.size() > 1 && after.repeats.size() > 1
               ? " To detect a slowdown as small as the limit, use longer runs or more repeats."
               : " To detect a slowdown as small as the limit, use longer runs, or sample faster with -F.";
  }
  if (!after.repeats.front().has_several_workers || (is_idle(before) && is_idle(after))) return {};
  const double first = median_of(before, &RunTiming::likely_window);
  const double growth = median_of(after, &RunTiming::likely_window) - first;
  if (growth <= slowdown || percent(growth, first) <= gate.limit_pct) return {};
  return fmt::format(
      " The workers also waited for one another, and with that the run is {:.1f}% slower. Other work on the "
      "machine can explain it, but so can slower communication: judge that on an idle machine.",
      percent(growth, first));
}

}  // namespace

RunTiming timing_of(const Model& model) {
  RunTiming timing{fault_of(model), static_cast<double>(model.run.wall)};
  add_programs(timing, model);
  double preempted = 0, longest_wait = 0, cpu_work = 0;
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
      longest_wait = std::max(longest_wait, preempted_in({&thread, 1}));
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
  timing.has_several_workers = model.run.workers > 1;
  timing.is_idle = longest_wait <= most_idle_wait * window;
  timing.likely_window = window - longest_wait;
  timing.least_window = std::max(
      0.0, window - (timing.is_idle ? longest_wait : preempted) - (model.run.ranks == 0 ? longest_start : 0));
  timing.most_window =
      model.run.workers == 1 && model.run.ranks == 0 ? std::max(timing.least_window, timing.work) : window;
  timing.lifetime = timing.wall - split_wall_time(model).outside;
  const double other_programs = time_beside_ranks(model);
  for (double* time : {&timing.work, &timing.least_window, &timing.likely_window, &timing.most_window})
    *time += other_programs;
  return timing;
}

Gate judge_slowdown(const TimedRun& before, const TimedRun& after, double limit_pct) {
  if (const std::string fault = first_fault(before); !fault.empty())
    throw profile::Error(fault + ", so it can't be the reference of --fail-if-slower. Run it again");
  refuse_mixed_builds(before);
  refuse_mixed_builds(after);
  Gate gate{limit_pct};
  if (const std::string fault = first_fault(after, &before.repeats.front()); !fault.empty()) {
    gate.reason = fault + '.';
    return gate;
  }
  const double reference = median_of(before, time_of_run);
  const double at_least =
      median_of(after, &RunTiming::least_window) - median_of(before, &RunTiming::most_window);
  // On a busy machine the first run's lifetime is too long, by an unknown amount.
  const double at_most = median_of(after, &RunTiming::lifetime) -
                         (is_idle(before) ? median_of(before, &RunTiming::lifetime) : reference);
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
      "went from {} to {}, and the noise is {:.1f}%.",
      after.name, std::abs(slowdown_pct), slowdown < 0 ? "faster" : "slower", before.name,
      is_over ? "over" : "within", limit_pct, is_over && gate.passed ? " but within the noise" : "",
      duration_text(reference), duration_text(reference + slowdown), noise_pct);
  if (gate.passed) gate.reason += doubt_text(before, after, gate, slowdown);
  return gate;
}

}  // namespace ov::analysis
