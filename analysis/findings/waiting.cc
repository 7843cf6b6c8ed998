// Findings about ranks and threads that wait for one another.
#include <fmt/format.h>

#include "analysis/aggregate/process_aggregator.h"
#include "analysis/findings/findings.h"

namespace ov::analysis {
namespace {

// Names the MPI call that the ranks spend most in between MPI_Init and MPI_Finalize.
std::string blame_mpi_call(const Model& model, Finding& finding) {
  const auto call = std::ranges::find_if(model.mpi.calls, is_exchange);
  if (call == model.mpi.calls.end()) return "MPI";
  finding.mpi_call = call - model.mpi.calls.begin();
  return call->sites.empty() ? call->name
                             : call->name + ", called from " + place_text(model, call->sites[0].place);
}

// The function whose longest thread is furthest above that of the mean rank.
std::uint32_t uneven_function(const Model& model, double least) {
  std::uint32_t found = none;
  for (std::uint32_t i = 0; i < model.functions.size(); ++i) {
    const Metrics& metrics = model.functions[i].metrics;
    const Micros waiting =
        metrics.categories[index(Category::mpi)] + metrics.categories[index(Category::omp)];
    const double above = static_cast<double>(metrics.max_inclusive) - metrics.scaling_time;
    if (2 * (waiting + metrics.amount(Metric::blocked)) < metrics.time && above > least)
      found = i, least = above;
  }
  return found;
}

double mean_outside_mpi(const Launch& launch) {
  double sum = 0;
  double workers = 0;
  for (const Team& team : launch.teams)
    sum += static_cast<double>(team.size * team.outside_mpi), workers += team.size;
  return sum / workers;
}

void suspect_ranks(const Draft& draft, Suspicions& found) {
  const Model& model = draft.model;
  double imbalance = 0, waiting = 0, worst = 0;
  const Launch* worst_launch = nullptr;
  for (const Launch& launch : draft.launches) {
    if (launch.world == none) continue;
    const auto slowest =
        static_cast<double>(std::ranges::max_element(launch.teams, {}, &Team::outside_mpi)->outside_mpi);
    const auto window = static_cast<double>(launch.window);
    const double mean = mean_outside_mpi(launch);
    if (launch.uses_mpi) waiting += window - slowest;
    // O is the window less a sampled time, whose error is that of the smaller of the two parts.
    const double by_chance = chance_excess(std::min(mean, window - mean), draft.period, launch.teams.size());
    if (slowest - mean <= by_chance) continue;
    imbalance += slowest - mean;
    if (slowest - mean > worst) worst = slowest - mean, worst_launch = &launch;
  }
  if (worst_launch) {
    const auto [fastest, slowest] = std::ranges::minmax_element(worst_launch->teams, {}, &Team::outside_mpi);
    Finding finding{
        .kind = FindingKind::rank_imbalance, .title = "Ranks have unequal work", .process = slowest->process};
    finding.evidence = fmt::format(
        "Outside MPI, {} spends {}, the mean rank {}, and {} only {}.", process_text(model, slowest->process),
        duration_text(slowest->outside_mpi), duration_text(mean_outside_mpi(*worst_launch)),
        process_text(model, fastest->process), duration_text(fastest->outside_mpi));
    finding.function = uneven_function(model, worst / 4);
    if (finding.function != none)
      finding.evidence += " The largest difference is in " + place_text(model, {finding.function}) + ".";
    if (worst_launch->uses_mpi) {
      const bool ends_early =
          2 * excess(slowest->window, fastest->window) > slowest->outside_mpi - fastest->outside_mpi;
      finding.evidence += ends_early ? " The others reach MPI_Finalize early."
                                     : " The others wait in " + blame_mpi_call(model, finding) + ".";
    }
    finding.advice = "Divide the work more evenly among the ranks; a faster network would not help.";
    found.push_back({std::move(finding), imbalance * sequential_share(draft)});
  }
  if (waiting > chance_excess(waiting, draft.period, 2)) {
    Finding finding{.kind = FindingKind::mpi_wait, .title = "Every rank waits in MPI"};
    waiting *= sequential_share(draft);
    finding.evidence =
        fmt::format("Even the busiest rank spends {} of {} in MPI. Most MPI time is in {}.",
                    duration_text(waiting), duration_text(model.run.window), blame_mpi_call(model, finding));
    finding.advice =
        "Send fewer, larger messages, or overlap them with computing. If ranks take turns to be the slowest, "
        "balance each step, or synchronise less often.";
    if (std::ranges::any_of(model.worlds,
                            [](const World& world) { return world.ranks > 0 && world.ranks < world.size; })) {
      finding.title = model.run.ranks == 1 ? "This rank waits in MPI" : "These ranks wait in MPI";
      if (model.run.ranks == 1) finding.evidence.replace(0, finding.evidence.find(" spends"), "It");
      finding.advice = "The ranks that these figures leave out may have more work. If not: " + finding.advice;
    }
    found.push_back({std::move(finding), waiting, 0.1});
  }
}

void suspect_serial(const Draft& draft, Suspicions& found) {
  const Model& model = draft.model;
  const double saving = saving_of(draft, [&](const Team& team) {
    const ProcessSums& process = *draft.processes[team.process];
    if (process.in_regions == 0) return 0.0;
    const Micros serial = std::min(process.threads[0].window.serial, excess(team.window, process.in_regions));
    return static_cast<double>(serial) * (1 - 1.0 / team.size);
  });
  if (model.openmp.serial_functions.empty()) return;
  const SerialFunction& hottest = model.openmp.serial_functions[0];
  const Function& function = model.functions[hottest.function];
  found.push_back(
      {{.kind = FindingKind::serial_section,
        .title = "One thread works while the others idle",
        .evidence = fmt::format(
            "{} ({:.0f}% of the run) is outside OpenMP regions and MPI. The largest part is in {}.",
            duration_text(model.openmp.serial), model.openmp.serial_pct,
            place_text(model, {hottest.function, function.file, function.line})),
        .advice = "Parallelise that code, or run more ranks with fewer threads each.",
        .function = hottest.function},
       saving});
}

void suspect_regions(const Draft& draft, Suspicions& found) {
  const Model& model = draft.model;
  const double saving = saving_of(draft, [&](const Team& team) {
    const ProcessSums& process = *draft.processes[team.process];
    // Time in which the main thread is in MPI or asleep has findings of its own.
    const auto waiting = static_cast<double>(
        std::min(process.region_waiting,
                 excess(team.outside_mpi, team.useful / team.size + process.threads[0].window.asleep)));
    return team.size > 1 && waiting > chance_excess(waiting, draft.period, 1) ? waiting : 0;
  });
  const auto region = std::ranges::max_element(model.openmp.regions, {}, &Region::waiting);
  if (region == model.openmp.regions.end() || region->threads.empty()) return;
  const auto [least, most] = std::ranges::minmax_element(region->threads, {}, &RegionThread::work);
  const double each = static_cast<double>(region->wall) * region->processes /
                      static_cast<double>(std::max<std::uint64_t>(region->count, 1));
  Finding finding{.kind = FindingKind::thread_imbalance,
                  .title = "Threads wait inside OpenMP regions",
                  .function = region->place.function,
                  .region = static_cast<std::uint32_t>(region - model.openmp.regions.begin())};
  finding.evidence =
      fmt::format("In {}, threads wait for {:.0f}% of the time", region->name, region->waiting_pct);
  if (region->imbalanced) {
    finding.title = "Threads have unequal work";
    finding.evidence += fmt::format(": thread {} works for {}, and thread {} for {}.", most->omp_thread,
                                    duration_text(most->work), least->omp_thread, duration_text(least->work));
    finding.advice = "Divide the iterations by their cost, or try schedule(dynamic) or schedule(guided).";
  } else {
    finding.evidence += fmt::format(", though their work is about equal overall. Each run of it takes {}.",
                                    duration_text(each));
    finding.advice =
        each < 100
            ? "Merge short regions into longer ones: starting and ending one takes microseconds."
            : "Look for critical sections, locks and barriers, and for steps that are uneven by turns.";
  }
  found.push_back({std::move(finding), saving});
}

// The work of a main thread that sleeps while the other workers live.
double work_alone(const Team& team) {
  return team.joined > 0 ? static_cast<double>(std::min(team.workers[0]->window.useful(), team.useful)) : 0;
}

void suspect_joining_thread(const Draft& draft, Suspicions& found) {
  const Team* worst = nullptr;
  const double saving = saving_of(draft, [&](const Team& team) {
    if (team.size > 1 && work_alone(team) > (worst ? work_alone(*worst) : 0)) worst = &team;
    return work_alone(team) * (1 - 1.0 / team.size);
  });
  if (!worst) return;
  found.push_back(
      {{.kind = FindingKind::serial_section,
        .title = "One thread works alone",
        .evidence = fmt::format("In {}, the main thread works for {} while none of its {} workers runs.",
                                process_text(draft.model, worst->process), duration_text(work_alone(*worst)),
                                worst->size),
        .advice = fmt::format("Parallelise that code: --tid {} shows it.", worst->workers[0]->facts.tid),
        .process = worst->process},
       saving});
}

// Threads outside OpenMP have no regions to tell serial time from imbalance.
void suspect_plain_threads(const Draft& draft, Suspicions& found) {
  const auto busiest = [](const Team& team) {
    return std::ranges::max(std::span(team.workers).subspan(team.joined > 0 ? 1 : 0), {},
                            [](const ThreadSums* thread) { return thread->window.useful(); });
  };
  const auto mean = [](const Team& team) {
    return (static_cast<double>(team.useful) - work_alone(team)) / team.size;
  };
  const Team* worst = nullptr;
  double worst_cost = 0;
  const double saving = saving_of(draft, [&](const Team& team) {
    if (draft.processes[team.process]->in_regions > 0) return 0.0;
    const double cost = static_cast<double>(busiest(team)->window.useful()) - mean(team);
    if (cost > worst_cost) worst = &team, worst_cost = cost;
    return team.size > 1 ? std::max(cost, 0.0) : 0;
  });
  if (!worst) return;
  found.push_back(
      {{.kind = FindingKind::thread_imbalance,
        .title = "Threads have unequal work",
        .evidence = fmt::format("In {}, thread {} works for {}, and the mean of its {} workers is {}.",
                                process_text(draft.model, worst->process), busiest(*worst)->facts.tid,
                                duration_text(busiest(*worst)->window.useful()), worst->size,
                                duration_text(mean(*worst))),
        .advice = "Divide the work more evenly, or hand it out in smaller pieces.",
        .process = worst->process},
       saving});
}

}  // namespace

bool is_exchange(const MpiCall& call) {
  return call.name.starts_with("MPI_") && !call.name.starts_with("MPI_Init") && call.name != "MPI_Finalize";
}

void suspect_waiting(const Draft& draft, Suspicions& found) {
  suspect_ranks(draft, found);
  suspect_serial(draft, found);
  suspect_regions(draft, found);
  suspect_joining_thread(draft, found);
  suspect_plain_threads(draft, found);
}

}  // namespace ov::analysis
