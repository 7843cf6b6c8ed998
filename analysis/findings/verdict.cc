// What bounds the run, and which findings are worth the user's time.
#include <fmt/format.h>

#include "analysis/aggregate/process_aggregator.h"
#include "analysis/findings/findings.h"

namespace ov::analysis {
namespace {

constexpr std::size_t most_findings = 5;
constexpr double least_saving = 50'000;
constexpr double least_judged = 1000;

struct Bound {
  std::string_view id;
  std::string_view headline;
  std::string_view activity;
  double time = 0;  // Of all workers.
};

// The workers' time, split so that the parts add up to Σn × W. Largest first.
std::vector<Bound> split_time(const Draft& draft) {
  Bound compute{"compute", "is compute-bound", "computing"},
      mpi{"mpi", "is bound by waiting in MPI", "waiting on MPI"},
      idle{"openmp", "is bound by idle threads", "waiting for other threads"},
      io{"io", "is I/O-bound", "in I/O"}, kernel{"kernel", "is bound by the kernel", "in the kernel"},
      preempted{"cpu_contention", "is short of CPUs", "waiting for a CPU"},
      asleep{"sleep", "is mostly asleep", "asleep"},
      outrun{"processes", "is bound by its busiest process", "blocked while another process computes"};
  for (const Launch& launch : draft.launches) {
    for (const Team& team : launch.teams) {
      const auto outside =
          static_cast<double>(team.size * (launch.uses_mpi ? team.outside_mpi : launch.window));
      const bool has_regions = draft.processes[team.process]->in_regions > 0;
      const Micros shared = shared_sleep(draft, team);
      Bound left_out;  // A parent's wait for children, which count by themselves.
      Bound& for_process = launch.world != none ? compute : team.has_busy_child ? left_out : outrun;
      double rest = outside;
      const double in_mpi = static_cast<double>(team.size * launch.window) - outside;
      double preempted_waiting = 0;
      const auto take = [&](Bound& bound, double time) {
        time = std::min(time, rest);
        bound.time += time;
        rest -= time;
      };
      for (const ThreadSums* thread : team.workers) {
        const Occupation& window = thread->window;
        const double running = 1 / slowdown_of(thread->facts);
        take(compute, running * static_cast<double>(window.compute + window.lost));
        take(kernel, running * static_cast<double>(window.kernel + window.unattributed));
        const Waits waits = draft.waits_of(team, *thread);
        take(io, running * static_cast<double>(window.io) + static_cast<double>(waits.io));
        take(for_process, static_cast<double>(waits.for_process));
        const double preempted_useful =
            (1 - running) * static_cast<double>(window.useful() - window.blocked_io);
        take(preempted, preempted_useful);
        preempted_waiting += std::max(0.0, static_cast<double>(window.preempted) - preempted_useful);
        take(asleep, static_cast<double>(has_regions ? waits.asleep : std::min(waits.asleep, shared)));
      }
      // A thread that spins or yields with no CPU is short of a CPU, whatever it waits for.
      const double waits_kept = 1 - std::min(1.0, percent(preempted_waiting, rest + in_mpi) / 100);
      preempted.time += (1 - waits_kept) * (rest + in_mpi);
      const bool has_peers = team.size > 1 || launch.teams.size() > 1 ||
                             (draft.model.level == "thread" && team.workers[0]->facts.in_openmp);
      (has_peers ? idle : asleep).time += waits_kept * rest;
      mpi.time += waits_kept * in_mpi;
    }
  }
  std::vector<Bound> bounds{compute, mpi, idle, io, kernel, preempted, asleep, outrun};
  std::ranges::stable_sort(bounds, std::greater(), &Bound::time);
  return bounds;
}

void state_bound(const Draft& draft, Verdict& verdict) {
  const std::vector<Bound> bounds = split_time(draft);
  double total = 0;
  for (const Bound& bound : bounds) total += bound.time;
  const bool by_samples = bounds[0].id != "io" && bounds[0].id != "sleep";
  if (total < least_judged || (by_samples && draft.model.quality.samples < least_samples / 5)) {
    verdict.bound = "unknown";
    verdict.text = draft.model.processes.empty()
                       ? "No process left any samples, so what bounds this run is unknown."
                       : "This run is too short to tell what bounds it.";
    return;
  }
  // Computing is what the job is for, so anything else that takes 30% of the time is the news.
  const Bound& chief = bounds[0].id == "compute" && bounds[1].time >= 0.3 * total ? bounds[1] : bounds[0];
  std::vector<std::string> parts;
  for (const Bound& bound : bounds) {
    if (bound.time < 0.05 * total) break;
    parts.push_back(fmt::format("{:.0f}% {}{}", percent(bound.time, total),
                                parts.empty() ? "of their time " : "", bound.activity));
  }
  const std::string last = parts.back();
  parts.pop_back();
  verdict.bound = chief.id;
  verdict.text = fmt::format("This run {}: its workers spend {}{}{}.", chief.headline, fmt::join(parts, ", "),
                             parts.empty() ? "" : " and ", last);
  if (chief.id == "sleep" && chief.time < total / 2)
    verdict.text.replace(0, verdict.text.find(':'), "This run is held up by sleep");
  const Run& run = draft.model.run;
  const Micros outside = excess(run.wall, run.window + draft.model.quality.paused);
  if (outside > std::max<Micros>(run.window / 2, 1'000'000) && draft.model.level == "cluster") {
    verdict.text += fmt::format(" That covers only {} of the run's {}: the rest is {}.",
                                duration_text(run.window), duration_text(run.wall),
                                run.ranks > 0 ? "before MPI_Init returns or after MPI_Finalize"
                                              : "in processes that use little CPU time, or were not sampled");
  }
}

void put_startup_first(const Model& model, Verdict& verdict) {
  const auto startup = std::ranges::find(verdict.findings, FindingKind::slow_startup, &Finding::kind);
  if (startup == verdict.findings.end() || startup->saving.value_or(0) <= model.run.window) return;
  verdict.bound = "startup";
  verdict.text = fmt::format(
      "This run is bound by its start-up: {} pass before MPI_Init returns, and {} from there to "
      "MPI_Finalize.",
      duration_text(model.processes[startup->process].startup.value_or(0)), duration_text(model.run.window));
}

bool is_stretched(FindingKind kind) {
  using enum FindingKind;
  return kind == rank_imbalance || kind == mpi_wait || kind == serial_section || kind == thread_imbalance ||
         kind == kernel_time;
}

std::vector<Finding> choose_findings(const Draft& draft) {
  const Model& model = draft.model;
  Suspicions found;
  suspect_code(draft, found);
  suspect_placement(draft, found);
  suspect_waiting(draft, found);
  const double uncontended = uncontended_share(draft);
  std::erase_if(found, [&](const Suspicion& suspicion) {
    const FindingKind kind = suspicion.finding.kind;
    const bool holds_contention = is_stretched(kind) || kind == FindingKind::shared_cores ||
                                  kind == FindingKind::oversubscribed || kind == FindingKind::slow_startup;
    const double window = static_cast<double>(model.run.window) * (holds_contention ? 1 : uncontended);
    const double least = std::max(least_saving, suspicion.least_share * window);
    const bool dwarfed = is_stretched(kind) && suspicion.saving * uncontended < 0.005 * window;
    return suspicion.least_share > 0 && (suspicion.saving < least || dwarfed);
  });
  for (Suspicion& suspicion : found) {
    const FindingKind kind = suspicion.finding.kind;
    if (!is_stretched(kind)) continue;
    suspicion.saving *= uncontended;
    if (uncontended < 0.8 && kind != FindingKind::serial_section && kind != FindingKind::kernel_time) {
      suspicion.finding.advice =
          "First give every thread a CPU: they may only be waiting for one that has none.";
    }
  }
  std::ranges::stable_sort(found, std::greater(), &Suspicion::saving);

  std::vector<Finding> findings;
  for (Suspicion& suspicion : found) {
    Finding& finding = findings.emplace_back(std::move(suspicion.finding));
    if (suspicion.saving < 1) continue;
    finding.saving = std::min(static_cast<Micros>(suspicion.saving), model.run.wall);
    finding.saving_pct = percent(*finding.saving, model.run.wall);
  }
  const bool too_few = model.quality.samples < least_samples;
  findings.resize(std::min(findings.size(), most_findings - too_few));
  if (too_few) {
    findings.push_back(
        {.kind = FindingKind::few_samples,
         .title = "There are too few samples to tell where the CPU time goes",
         .evidence = fmt::format("Samples taken: {}. It takes {} to know a share to within 10 points.",
                                 model.quality.samples, least_samples),
         .advice = model.processes.empty() && model.run.wall > 1'000'000
                       ? "The work may have run in a static program, without LD_PRELOAD, or on another host."
                   : model.quality.paused > model.run.window
                       ? "Sampling was off for most of the run: lower --delay, or pause less."
                       : "Profile a longer run, or raise --rate."});
  }
  return findings;
}

}  // namespace

double uncontended_share(const Draft& draft) {
  Micros cpu = 0, preempted = 0;
  for (const Launch& launch : draft.launches) {
    for (const Team& team : launch.teams) {
      for (const ThreadSums* thread : team.workers)
        cpu += thread->window.cpu, preempted += thread->window.preempted;
    }
  }
  return cpu == 0 ? 1 : percent(cpu, cpu + preempted) / 100;
}

double sequential_share(const Draft& draft) {
  Micros windows = 0;
  for (const Launch& launch : draft.launches) windows += launch.window;
  return windows == 0 ? 1 : percent(draft.model.run.window, windows) / 100;
}

double saving_of(const Draft& draft, const std::function<double(const Team&)>& cost, Micros Team::*span) {
  double saving = 0;
  for (const Launch& launch : draft.launches) {
    double before = 0;
    double after = 0;
    for (const Team& team : launch.teams) {
      before = std::max(before, static_cast<double>(team.*span));
      after = std::max(after, static_cast<double>(team.*span) - cost(team));
    }
    saving += before - after;
  }
  return saving * sequential_share(draft);
}

double longest(const Team& team, Micros Occupation::*member) {
  Micros most = 0;
  for (const ThreadSums* thread : team.workers) most = std::max(most, thread->window.*member);
  return static_cast<double>(most);
}

Micros shared_sleep(const Draft& draft, const Team& team) {
  const Micros main = draft.waits_of(team, *team.workers[0]).asleep;
  if (draft.processes[team.process]->in_regions > 0 || team.workers.size() == 1) return main;
  Micros others = team.window;
  for (const ThreadSums* thread : std::span(team.workers).subspan(1))
    others = std::min(others, draft.waits_of(team, *thread).asleep);
  return team.joined > 0 ? main + others : std::min(main, others);
}

std::string process_text(const Model& model, std::uint32_t number) {
  const Process& process = model.processes[number];
  if (!process.rank) return fmt::format("process {}", process.pid);
  return fmt::format("rank {}{}", *process.rank,
                     model.worlds.size() > 1 ? fmt::format(" of launch {}", process.world + 1) : "");
}

std::string place_text(const Model& model, const SourceLocation& place) {
  constexpr std::size_t longest_name = 60;
  std::string text = place.function == none ? "[unknown]" : model.functions[place.function].name;
  if (text.size() > longest_name && text.ends_with(')')) text = text.substr(0, text.find('(', 1)) + "(...)";
  if (place.file == none || place.line == 0) return text;
  return fmt::format("{} ({}:{})", text, file_name(model.files[place.file]), place.line);
}

void build_verdict(Draft& draft) {
  Verdict& verdict = draft.model.verdict;
  state_bound(draft, verdict);
  // A part of a team can't show what the team waits for.
  if (draft.model.level != "thread") verdict.findings = choose_findings(draft);
  put_startup_first(draft.model, verdict);
}

}  // namespace ov::analysis
