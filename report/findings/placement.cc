#include <fmt/format.h>

#include "report/findings/wording.h"
#include "report/strings.h"
#include "report/views/workers_tables.h"

namespace ov::report {
namespace {

using analysis::Model;

// "was preempted for 1.000 s".
std::string cpu_wait_text(const analysis::ThreadTime& time) {
  const std::string preempted = "was preempted for " + seconds_text(time.preempted);
  if (10 * time.yielded < time.without_cpu()) return preempted;
  return fmt::format("{}, and yielded its CPU for {}", preempted, seconds_text(time.yielded));
}

const analysis::ProcessTime& process_of_worker(const Model& model, std::uint32_t thread) {
  const std::uint32_t process = model.threads[model.workers.threads[thread].thread].process;
  return *std::ranges::find(model.workers.processes, process, &analysis::ProcessTime::process);
}

}  // namespace

Wording word(const Model& model, const analysis::SharedCores& found) {
  const analysis::CrowdedCpus& crowded = model.workers.crowded[found.crowded];
  const analysis::Host& host = model.hosts[crowded.host];
  const std::vector<std::uint32_t>& cpus = host.affinities[crowded.affinity];
  const bool has_places = environment_value(model, "OMP_PLACES") ||
                          environment_value(model, "GOMP_CPU_AFFINITY") ||
                          environment_value(model, "KMP_AFFINITY");
  return {
      "Threads share a core while others are idle",
      fmt::format(
          "On {}, {} busy threads are bound to {} {}, among them those of {}. The job leaves {} there idle.",
          host.name, with_commas(crowded.workers), cpus.size() > 1 ? "CPUs" : "CPU",
          analysis::number_list(cpus), process_text(model, crowded.processes.front()),
          counted(crowded.idle_cores, "core")),
      fmt::format("{}{}",
                  model.run.ranks > 0
                      ? "Give each rank a core for each thread: mpirun --map-by slot:PE=$OMP_NUM_THREADS, or "
                        "srun --cpus-per-task."
                      : "Widen the binding, so that each thread has a core.",
                  has_places ? " Check the OpenMP affinity variables that this job sets." : ""),
      {"workers",
       {"--depth", "1"},
       fmt::format("#workers?crowded={}&at=crowded-cpus", found.crowded),
       crowded.processes.front()}};
}

Wording word(const Model& model, const analysis::Oversubscribed& found) {
  const analysis::ProcessTime& process = process_of_worker(model, found.thread);
  const std::uint32_t host = model.processes[process.process].host;
  const analysis::HostLoad& load = model.workers.hosts[host];
  std::string evidence =
      fmt::format("Within {}, {} {}.", seconds_text(process.window), worker_text(model, found.thread),
                  cpu_wait_text(model.workers.threads[found.thread]));
  // A narrower scope hides the other workers.
  const bool is_counted =
      load.cpus && (model.level == analysis::Level::cluster || model.level == analysis::Level::host);
  if (is_counted) {
    evidence += fmt::format(" On {}, the job has {} for {}.", model.hosts[host].name,
                            counted(load.workers, "worker"), counted(*load.cpus, "CPU"));
  }
  return {"Threads wait for a CPU", evidence,
          !is_counted ? "Give each worker a CPU of its own."
          : load.workers > *load.cpus
              ? "Ask for a CPU for each worker, or spread the ranks over more hosts."
              : "Look for other programs on the host, and for a CPU quota on the job's container.",
          link_to_workers(model, {found.thread}, {"preempted_s", "yielded_s", "workers", "cpus"})};
}

Wording word(const Model& model, const analysis::BusyHelper& found) {
  const analysis::ThreadTime& helper = model.workers.threads[found.helper];
  const analysis::ThreadTime& worker = model.workers.threads[found.worker];
  const std::string category = main_category(model, model.threads[helper.thread]);
  return {"A helper thread keeps a CPU busy",
          fmt::format("{} is no worker, yet runs for {} of {}{}. Thread {}, a worker, {}.",
                      capitalised(worker_text(model, found.helper)), seconds_text(helper.cpu),
                      seconds_text(process_of_worker(model, found.helper).window),
                      category.empty() ? "" : ", mostly in " + category, model.threads[worker.thread].tid,
                      cpu_wait_text(worker)),
          fmt::format("Make it sleep rather than poll, {}or give it a core of its own.",
                      category == "MPI" ? "turn off MPI's asynchronous progress, " : ""),
          link_to_workers(model, {found.helper, found.worker},
                          {"cpu_s", "mostly_in", "preempted_s", "yielded_s"})};
}

Wording word(const Model& model, const analysis::Migrations& found) {
  const analysis::Thread& thread = model.threads[model.workers.threads[found.thread].thread];
  const std::string* binding = environment_value(model, "OMP_PROC_BIND");
  const bool asked_to_bind = binding != nullptr && *binding != "false" && *binding != "FALSE";
  return {
      "Threads keep moving between CPUs",
      fmt::format("{} moved to another CPU {} times, and left its caches behind each time.",
                  capitalised(worker_text(model, found.thread)), with_commas(*thread.activity.migrations)),
      thread.omp_thread     ? (asked_to_bind ? "Bind each thread to a smaller place, such as one core."
                                             : "Bind the threads: OMP_PROC_BIND=true with OMP_PLACES=cores.")
      : model.run.ranks > 0 ? "Bind the ranks: mpirun --bind-to core, or srun --cpu-bind=cores."
                            : "Bind each thread to one core, with taskset or sched_setaffinity.",
      link_to_workers(model, {found.thread}, {"migrations"})};
}

}  // namespace ov::report
