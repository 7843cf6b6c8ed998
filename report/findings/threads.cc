#include <fmt/format.h>

#include "report/findings/wording.h"
#include "report/text.h"

namespace ov::report {

using analysis::Model;

Wording word(const Model& model, const analysis::SerialSection&) {
  const analysis::OpenMp& openmp = model.openmp;
  const analysis::SerialFunction& hottest = openmp.serial_functions[0];
  return {"One thread works while the others idle",
          fmt::format("{} ({} of the run) is outside OpenMP regions and MPI. The function with most CPU time "
                      "there is {}, with {}.",
                      seconds_text(openmp.serial), percent_text(openmp.serial_pct),
                      location_text(model, {hottest.function}), seconds_text(hottest.time)),
          model.run.ranks > 0 ? "Parallelise that code, or run more ranks with fewer threads each."
                              : "Parallelise that code.",
          {"openmp", {}, "#parallel?at=openmp"},
          hottest.function};
}

Wording word(const Model& model, const analysis::SerialMainThread& found) {
  const analysis::ThreadTime& main = model.workers.threads[found.thread];
  return {"One thread works alone",
          fmt::format("{} works for {} while none of the threads that it starts is running.",
                      capitalised(worker_text(model, found.thread)), seconds_text(main.working())),
          fmt::format("Parallelise its code, which --view functions --tid {} lists.",
                      model.threads[main.thread].tid),
          link_to_workers(model, {found.thread}, {"working_s"})};
}

Wording word(const Model& model, const analysis::RegionImbalance& found) {
  constexpr double longest_short_run = 100;  // Microseconds.
  const analysis::Region& region = model.openmp.regions[found.region];
  Wording words{.link = link_to_region(found.region), .function = region.location.function};
  words.evidence =
      fmt::format("In {}, threads wait for {} of the time", region.name, percent_text(region.waiting_pct));
  if (region.imbalanced && region.most_uneven) {
    const analysis::UnevenTeam& team = *region.most_uneven;
    words.title = "Threads have unequal work";
    words.evidence += fmt::format(". In {}, OpenMP thread {} is busy for {}, and thread {} for {}.",
                                  process_text(model, team.process), team.busiest.omp_thread,
                                  seconds_text(team.busiest.work), team.least_busy.omp_thread,
                                  seconds_text(team.least_busy.work));
    words.advice =
        "Divide the iterations by their cost. If the schedule is static, try schedule(dynamic) or "
        "schedule(guided).";
  } else {
    words.title = "Threads wait inside OpenMP regions";
    constexpr double about_equal = 0.8;  // The least busy thread's work, as a share of the busiest one's.
    const auto& team = region.most_uneven;
    const bool is_equal =
        team && analysis::share_of(team->least_busy.work, team->busiest.work) >= about_equal;
    words.evidence +=
        fmt::format("{}. Each run of the region takes {} us.",
                    is_equal ? ", though their work is about equal overall"
                             : ". There are too few samples to tell whether their work is equal",
                    cell_text(region.each_run, Unit::microseconds));
    words.advice = region.each_run < longest_short_run
                       ? "Merge short regions into longer ones: starting and ending one takes microseconds."
                       : "Look for critical sections, locks and barriers, and for steps in which a different "
                         "thread is slowest each time.";
  }
  return words;
}

Wording word(const Model& model, const analysis::ThreadImbalance& found) {
  const analysis::ThreadTime& least = model.workers.threads[found.least_busy];
  return {
      "Threads have unequal work",
      fmt::format("{} works for {}, and thread {} for {}.", capitalised(worker_text(model, found.busiest)),
                  seconds_text(model.workers.threads[found.busiest].working()),
                  model.threads[least.thread].tid, seconds_text(least.working())),
      "Divide the work more evenly, or hand it out in smaller pieces.",
      link_to_workers(model, {found.busiest, found.least_busy}, {"working_s"})};
}

}  // namespace ov::report
