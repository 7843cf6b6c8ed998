// Findings about where threads run, and what they compete with there.
#include <fmt/format.h>

#include <set>

#include "analysis/findings/findings.h"

namespace ov::analysis {
namespace {

// Guesses, which docs/metrics.md states: refilling a core's caches, and the cost of sharing its pipelines.
constexpr double migration_cost = 100;
constexpr double sibling_slowdown = 0.3;

bool is_busy_worker(const Thread& thread, Micros window) {
  return thread.worker && 4 * (thread.activity.time + thread.activity.preempted.value_or(0)) >= window;
}

// Busy workers that are bound to fewer cores than they number, on a host that has cores to spare.
struct Crowd {
  std::uint32_t host = 0;
  std::uint32_t affinity = 0;
  std::uint32_t process = 0;
  std::uint64_t workers = 0;
  std::size_t idle_cores = 0;
  bool share_cpus = false;  // Else each has a hardware thread, but they share cores.
};

// A CPU whose core is not known is taken for a core.
std::uint64_t core_of(const profile::Cpu& cpu) {
  return cpu.core == none ? std::uint64_t{none} + cpu.cpu : cpu.core;
}

void find_crowds(const Model& model, std::uint32_t number, std::map<std::uint32_t, Crowd>& by_process) {
  const Host& host = model.hosts[number];
  std::vector<std::vector<Interval>> lives(host.affinities.size());
  std::vector<std::set<std::uint32_t>> processes(host.affinities.size());
  for (const Thread& thread : host.threads.of(model.threads)) {
    const Process& process = model.processes[thread.process];
    if (thread.affinity == none || !is_busy_worker(thread, process.lifetime)) continue;
    lives[thread.affinity].push_back(
        {process.offset + thread.activity.start, process.offset + process.lifetime - thread.activity.end});
    processes[thread.affinity].insert(thread.process);
  }
  for (std::uint32_t affinity = 0; affinity < lives.size(); ++affinity) {
    const std::vector<std::uint32_t>& mask = host.affinities[affinity];
    const std::uint64_t workers = overlap_of(lives[affinity]).peak;
    if (workers < 2) continue;
    std::set<std::uint64_t> own, taken, idle;
    for (const CpuLoad& cpu : host.cpus) {
      const bool is_own = std::ranges::find(mask, cpu.place.cpu) != mask.end();
      if (is_own) own.insert(core_of(cpu.place));
      if (is_own || 4 * cpu.time >= host.activity.time) taken.insert(core_of(cpu.place));
      if (cpu.place.allowed) idle.insert(core_of(cpu.place));
    }
    std::erase_if(idle, [&](std::uint64_t core) { return taken.contains(core); });
    if (own.empty() || workers <= own.size() || idle.empty()) continue;
    for (const std::uint32_t process : processes[affinity]) {
      by_process.try_emplace(process,
                             Crowd{number, affinity, process, workers, idle.size(), workers > mask.size()});
    }
  }
}

// Of the worker that has most. Its preempted time is spread over start-up too, so it is only an estimate.
double time_without_cpu(const Team& team) {
  Micros most = 0;
  for (const ThreadSums* thread : team.workers)
    most = std::max(most, std::min(thread->window.preempted, excess(team.window, thread->window.cpu)));
  return static_cast<double>(most);
}

// A thread that wants a CPU for a fifth of the window, but does none of the work.
const ThreadSums* busy_helper(const Team& team) {
  const auto helper =
      std::ranges::max_element(team.helpers, {}, [](const ThreadSums* thread) { return thread->window.cpu; });
  if (helper == team.helpers.end()) return nullptr;
  // On a full host, even a thread that hardly runs waits long for a CPU.
  const Occupation& window = (*helper)->window;
  const bool runs = 20 * static_cast<double>(window.cpu) >= longest(team, &Occupation::cpu);
  return runs && 5 * (window.cpu + window.preempted) >= team.window ? *helper : nullptr;
}

// The workers' wait for a CPU that the helper explains.
double helper_cost(const Team& team) {
  const ThreadSums* helper = busy_helper(team);
  return helper ? std::min(static_cast<double>(helper->window.cpu), time_without_cpu(team)) : 0;
}

void suspect_helpers(const Draft& draft, Suspicions& found) {
  const Team* worst = nullptr;
  const double saving = saving_of(draft, [&](const Team& team) {
    if (busy_helper(team) && (!worst || busy_helper(team)->window.cpu > busy_helper(*worst)->window.cpu))
      worst = &team;
    return helper_cost(team);
  });
  if (!worst || worst->window < 200'000) return;
  const ThreadSums& helper = *busy_helper(*worst);
  const std::size_t category = std::ranges::max_element(helper.categories) - helper.categories.begin();
  found.push_back(
      {{.kind = FindingKind::busy_helper,
        .title = "A helper thread keeps a CPU busy",
        .evidence = fmt::format(
            "Thread {} ({}) of {} is no worker, yet runs for {} of {}, mostly in {}. Workers there wait up "
            "to {} for a CPU.",
            helper.facts.tid, helper.facts.name, process_text(draft.model, worst->process),
            duration_text(helper.window.cpu), duration_text(worst->window),
            draft.model.categories[category].name, duration_text(time_without_cpu(*worst))),
        .advice = "Make it sleep rather than poll, turn off MPI's asynchronous progress, or give it a core "
                  "of its own.",
        .process = worst->process},
       saving,
       0});
}

void suspect_contention(const Draft& draft, Suspicions& found) {
  const Model& model = draft.model;
  std::map<std::uint32_t, Crowd> crowds;
  // A narrower scope hides the processes that use the other cores.
  const bool sees_hosts = model.level == "cluster" || model.level == "host";
  for (std::uint32_t host = 0; sees_hosts && host < model.hosts.size(); ++host)
    find_crowds(model, host, crowds);
  const auto preempted = [](const Team& team) { return time_without_cpu(team) - helper_cost(team); };

  const double shared = saving_of(
      draft,
      [&](const Team& team) {
        const auto crowd = crowds.find(team.process);
        if (crowd == crowds.end()) return 0.0;
        return crowd->second.share_cpus ? preempted(team)
                                        : sibling_slowdown * longest(team, &Occupation::cpu);
      },
      &Team::window);
  if (!crowds.empty()) {
    const Crowd& crowd = crowds.begin()->second;
    const Host& host = model.hosts[crowd.host];
    const std::vector<std::uint32_t>& mask = host.affinities[crowd.affinity];
    found.push_back(
        {{.kind = FindingKind::shared_cores,
          .title = "Threads share a core while others are idle",
          .evidence = fmt::format("On {}, {} busy threads are bound to CPU {} ({}), among them those of {}. "
                                  "Idle cores there: {}.",
                                  host.name, crowd.workers, number_list(mask, 4), place_text(host, mask),
                                  process_text(model, crowd.process), crowd.idle_cores),
          .advice = "Give each rank a core for each thread: mpirun --map-by slot:PE=$OMP_NUM_THREADS or "
                    "--bind-to none, "
                    "or srun --cpus-per-task. Check OMP_PLACES too.",
          .process = crowd.process},
         shared});
  }

  const Team* worst = nullptr;
  const double crowded = saving_of(
      draft,
      [&](const Team& team) {
        if (crowds.contains(team.process)) return 0.0;
        if (!worst || preempted(team) > preempted(*worst)) worst = &team;
        return preempted(team);
      },
      &Team::window);
  if (!worst) return;
  const Host& host = model.hosts[model.processes[worst->process].host];
  const auto cpus = std::ranges::count_if(host.cpus, [](const CpuLoad& cpu) { return cpu.place.allowed; });
  std::vector<Interval> lives;
  for (const Process& process : host.processes.of(model.processes)) {
    // Not a shell, or a parent that only waits.
    const Activity& activity = process.activity;
    if (process.rank || 4 * (activity.time + activity.preempted.value_or(0)) >= activity.elapsed ||
        &process == &model.processes[worst->process])
      lives.push_back({process.offset, process.offset + process.lifetime, process.workers});
  }
  const std::uint64_t workers = overlap_of(lives).peak;
  const bool too_many = cpus > 0 && workers > static_cast<std::uint64_t>(cpus);
  found.push_back(
      {{.kind = FindingKind::oversubscribed,
        .title = "Threads wait for a CPU",
        .evidence = fmt::format(
            "A worker of {} was ready to run but had no CPU for {} of {}. Workers on {}: {}, for {} CPUs.",
            process_text(model, worst->process), duration_text(time_without_cpu(*worst)),
            duration_text(worst->window), host.name, workers, cpus),
        .advice = too_many
                      ? "Run fewer ranks or threads on each host, or ask for more CPUs."
                      : "Look for other programs on the host, and for a CPU quota on the job's container.",
        .process = worst->process},
       crowded,
       0.1});
}

void suspect_migrations(const Draft& draft, Suspicions& found) {
  const auto moves = [](const ThreadSums* thread) { return thread->facts.migrations.value_or(0); };
  const ThreadSums* worst = nullptr;
  std::uint32_t process = none;
  const double saving = saving_of(draft, [&](const Team& team) {
    const ThreadSums* thread = std::ranges::max(team.workers, {}, moves);
    // At least 100 times, and once in every 20 ms of its life.
    if (moves(thread) < std::max<std::uint64_t>(100, thread->facts.elapsed() / 20'000)) return 0.0;
    if (!worst || moves(thread) > moves(worst)) worst = thread, process = team.process;
    return std::min(migration_cost * static_cast<double>(moves(thread)),
                    static_cast<double>(thread->window.cpu) / 2);
  });
  if (!worst) return;
  found.push_back(
      {{.kind = FindingKind::migrations,
        .title = "Threads keep moving between CPUs",
        .evidence = fmt::format("Thread {} of {} moved {} times in {}, and left its caches behind each time.",
                                worst->facts.tid, process_text(draft.model, process), moves(worst),
                                duration_text(worst->facts.elapsed())),
        .advice = "Bind the threads: OMP_PROC_BIND=true with OMP_PLACES=cores, mpirun --bind-to core, or "
                  "srun --cpu-bind=cores.",
        .process = process},
       saving,
       0});
}

}  // namespace

void suspect_placement(const Draft& draft, Suspicions& found) {
  suspect_contention(draft, found);
  suspect_helpers(draft, found);
  suspect_migrations(draft, found);
}

}  // namespace ov::analysis
