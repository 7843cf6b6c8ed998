#include "analysis/compare/run_timing.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "analysis/compare/figures.h"
#include "analysis/thresholds.h"

namespace ov::analysis {
namespace {

using FaultKind = RunFault::Kind;

// A shell's status for a process that a signal ended is 128 plus the signal.
constexpr std::uint32_t last_signal_status = 128 + 64;

const Process& busiest_process(const Model& model) {
  return *std::ranges::max_element(model.processes, {},
                                   [](const Process& each) { return each.activity.time; });
}

RunFault process_fault(FaultKind kind, const Process& process) {
  RunFault fault{kind, process.pid, {}, std::string(base_name(process.executable))};
  if (process.rank) fault.ranks = {*process.rank};
  return fault;
}

// A script can hide its program's death, and may kill a helper on purpose. So the exit status is not enough,
// and only the processes that did the work count. fault_against() has the others.
std::optional<RunFault> fault_of(const Model& model) {
  const std::optional<std::uint32_t> status = model.run.manifest.exit_status;
  if (status > 128U && status <= last_signal_status)
    return RunFault{FaultKind::signal, status.value_or(0) - 128};
  if (status > 0U) return RunFault{FaultKind::exit_status, status.value_or(0)};
  if (model.processes.empty()) return RunFault{FaultKind::no_samples};
  if (!model.quality.missing_ranks.empty())
    return RunFault{FaultKind::missing_ranks, 0, model.quality.missing_ranks};
  const Process& busiest = busiest_process(model);
  for (const Process& process : model.processes) {
    if (!process.rank && &process != &busiest) continue;
    if (process.state == profile::ProcessState::died)
      return process_fault(FaultKind::process_killed, process);
    if (process.state == profile::ProcessState::running)
      return process_fault(FaultKind::process_running, process);
    if (!status && process.startup && !process.shutdown)
      return process_fault(FaultKind::no_mpi_finalize, process);
  }
  return std::nullopt;
}

void add_programs(RunTiming& timing, const Model& model) {
  for (const Process& process : model.processes) {
    RunTiming::Program& program = timing.programs[std::string(base_name(process.executable))];
    program.time += process.activity.time;
    if (program.suspect_end) continue;
    if (process.state == profile::ProcessState::died) {
      program.suspect_end = process_fault(FaultKind::process_killed, process);
    } else if (process.rank && process.startup && !process.shutdown) {
      program.suspect_end = process_fault(FaultKind::no_mpi_finalize, process);
    }
  }
  for (const Module& module : model.modules) timing.builds[module.path] = module.build_id;
}

// Such as "[other programs]".
bool is_group(std::string_view program) {
  return program.starts_with('[');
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

}  // namespace

RunTiming timing_of(const Model& model) {
  RunTiming timing{fault_of(model)};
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
      timing.work_variance = on_cpu * sample_weight(model, thread.activity.time, thread.samples) *
                             (1 - percent(on_cpu, cpu) / 100);
    }
  }
  timing.work = std::max(timing.work,
                         cpu_work / std::max(1.0, std::min<double>(model.run.workers, usable_cpus(model))));
  const auto window = static_cast<double>(model.run.window);
  timing.has_several_workers = model.run.workers > 1;
  timing.is_idle = longest_wait <= threshold::idle_machine * window;
  timing.likely_window = window - longest_wait;
  timing.least_window = std::max(0.0, window - (timing.is_idle ? longest_wait : preempted) -
                                          (model.run.ranks == 0 ? threshold::longest_start : 0));
  timing.most_window =
      model.run.workers == 1 && model.run.ranks == 0 ? std::max(timing.least_window, timing.work) : window;
  timing.lifetime = static_cast<double>(model.run.wall) - split_wall_time(model).outside;
  const double other_programs = time_beside_ranks(model);
  for (double* time : {&timing.work, &timing.least_window, &timing.likely_window, &timing.most_window})
    *time += other_programs;
  return timing;
}

// Some programs never call MPI_Finalize, so only the reference can tell whether that is a fault. A program
// that did next to nothing in the reference, such as `cat` before a pipe, may end as it likes.
std::optional<RunFault> fault_against(const RunTiming& reference, const RunTiming& timing) {
  if (timing.fault) return timing.fault;
  const auto main_program =
      std::ranges::max_element(reference.programs, {}, [](const auto& each) { return each.second.time; });
  const Micros busiest = main_program->second.time;
  bool has_main_program = timing.programs.contains(main_program->first) || is_group(main_program->first);
  for (const auto& [name, program] : timing.programs) {
    const auto same = reference.programs.find(name);
    has_main_program |= same == reference.programs.end() && !is_group(name);  // Under another name.
    const bool may_end_so =
        same != reference.programs.end() &&
        (same->second.suspect_end || !reaches(same->second.time, threshold::real_work, busiest));
    if (program.suspect_end && !may_end_so) return program.suspect_end;
  }
  if (has_main_program) return std::nullopt;
  // A process that dies at once leaves no record of its own.
  return RunFault{.kind = FaultKind::program_absent, .name = main_program->first};
}

}  // namespace ov::analysis
