#include "report/study/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "report/warnings.h"

namespace ov::report {
namespace {

using analysis::duration_text;
using analysis::Limit;
using analysis::Study;
using analysis::StudyRun;

std::string from_to(double before, double after) {
  return fmt::format("from {} to {}", duration_text(before), duration_text(after));
}

double wall_of(const StudyRun& run) {
  return static_cast<double>(run.model.run.wall);
}

// Empty where CPU time is all that changed.
std::string split_change_text(const Study& study, const analysis::RunChange& change) {
  const analysis::TimeSplit &before = study.runs[0].split, &after = study.runs[1].split;
  std::vector<std::string> parts;
  if (change.of_preempted)
    parts.push_back("waiting for a CPU " +
                    from_to(before.preempted.value_or(0), after.preempted.value_or(0)));
  if (change.of_blocked) parts.push_back("blocked time " + from_to(before.blocked, after.blocked));
  if (change.of_outside) parts.push_back("start-up and shutdown " + from_to(before.outside, after.outside));
  if (parts.empty()) return {};
  parts.back() = "and " + parts.back();
  return fmt::format(
      " {} went {} ({:+.1f}%), {}.{}", study.runs[0].workers > 1 ? "A worker's CPU time" : "CPU time",
      from_to(before.cpu, after.cpu), analysis::percent(after.cpu - before.cpu, before.cpu),
      fmt::join(parts, ", "),
      change.of_preempted
          ? " Waiting for a CPU comes from other work on the machine or from the binding, not from the code."
          : "");
}

std::string function_change_text(const Study& study, const analysis::RunChange& change) {
  if (change.function == analysis::none) return "No function changed by more than the sampling error.";
  const analysis::StudyObject& function = study.functions[change.function];
  const analysis::InRun &before = function.runs[0], &after = function.runs[1];
  if (function.rebalanced) {
    return fmt::format("The slowest thread's time in {} changed most, {}.", function.name,
                       from_to(before.slowest, after.slowest));
  }
  return fmt::format("{} changed most, {}{}{}.", function.name, from_to(before.time, after.time),
                     change.function_blocks ? " of blocked time" : "",
                     change.inlined_cause.empty() ? "" : ", mostly in the inlined " + change.inlined_cause);
}

std::string change_verdict(const Study& study, const analysis::RunChange& change) {
  const StudyRun &before = study.runs[0], &after = study.runs[1];
  const analysis::Change wall = change.wall.value_or(analysis::Change{});
  return fmt::format("From {} to {} the wall time went {} ({:+.1f}%{}).{} {}", before.name, after.name,
                     from_to(wall_of(before), wall_of(after)), wall.pct.value_or(0),
                     wall.within_error() ? ", within the spread of the repeats" : "",
                     split_change_text(study, change), function_change_text(study, change));
}

std::string excerpt_verdict(const Study& study) {
  const StudyRun &first = study.runs.front(), &last = study.runs[study.largest_run];
  const analysis::Scope& scope = first.model.scope;
  const bool is_rest_of_run = !scope.to && !scope.has_frame();
  const auto time = [&](const StudyRun& run) {
    return is_rest_of_run ? wall_of(run) : static_cast<double>(run.model.run.longest_thread);
  };
  return fmt::format("From {} to {}, {} in this part of the run went {}. {}", first.name, last.name,
                     is_rest_of_run ? "the wall time" : "the busiest thread's time",
                     from_to(time(first), time(last)),
                     study.change ? function_change_text(study, *study.change)
                                  : "What limits scaling is known only for whole runs.");
}

std::string fastest_run_verdict(const Study& study) {
  const auto [fastest, slowest] = std::ranges::minmax_element(study.runs, {}, wall_of);
  const bool has_smaller = std::ranges::any_of(study.runs, [&](const StudyRun& run) {
    return run.workers > 0 && run.workers < study.runs[0].workers;
  });
  return fmt::format(
      "{} is the fastest run, at {}, and {} the slowest, at {}.{}", fastest->name,
      duration_text(wall_of(*fastest)), slowest->name, duration_text(wall_of(*slowest)),
      has_smaller ? " The first run is the reference: name the smallest first to see what limits scaling."
                  : "");
}

std::string scaling_verdict(const Study& study) {
  const StudyRun &first = study.runs.front(), &last = study.runs[study.largest_run];
  std::string text;
  if (last.speedup && last.efficiency) {
    text = fmt::format("From {} to {} workers {}, an efficiency of {:.2f}. ", first.workers, last.workers,
                       study.scaling == analysis::Scaling::weak
                           ? "the wall time goes " + from_to(wall_of(first), wall_of(last))
                           : fmt::format("the speed-up is {:.2f} of an ideal {:g}", *last.speedup,
                                         std::round(100 * last.ideal_speedup.value_or(1)) / 100),
                       *last.efficiency);
  }
  if (study.limits.empty()) return text + "Nothing loses more time than sampling explains.";
  text += fmt::format("What limits scaling most is {}, which loses {}.",
                      word_limit(study, study.limits[0]).name, duration_text(study.limits[0].lost));
  const auto work =
      std::ranges::find_if(study.limits, [](const Limit& limit) { return limit.function != analysis::none; });
  if (work == study.limits.end() || work == study.limits.begin()) return text;
  return text + fmt::format(" Of the functions, {} loses most: {}.", study.functions[work->function].name,
                            duration_text(work->lost));
}

LimitWords word_function_limit(const Study& study, const Limit& limit) {
  const StudyRun& last = study.runs[study.largest_run];
  const analysis::StudyObject& function = study.functions[limit.function];
  const analysis::InRun &before = function.runs.front(), &after = function.runs[study.largest_run];
  if (limit.kind == Limit::Kind::imbalance) {
    return {
        "imbalance", function.name,
        fmt::format(
            "It is uneven over the ranks: {} on the slowest and {} on average, so the others wait in MPI.",
            duration_text(after.slowest), duration_text(after.time))};
  }
  const std::string takes =
      before.time > 0
          ? fmt::format("It takes {} where perfect scaling would take {}: its efficiency is {:.2f}.",
                        duration_text(after.time),
                        duration_text(before.time / last.ideal_speedup.value_or(1)),
                        after.efficiency.value_or(0))
          : fmt::format("It takes {}, and took no time in {}.", duration_text(after.time),
                        study.runs[0].name);
  if (limit.kind == Limit::Kind::serial) {
    return {"serial", function.name,
            fmt::format("{} It is serial: one thread{} runs it while the others wait.", takes,
                        last.model.run.ranks > 1 ? " of a rank" : "")};
  }
  if (limit.kind == Limit::Kind::repeated)
    return {"repeated", function.name,
            takes + " It does not shrink, as when every worker repeats the same work."};
  return {"function", function.name, takes};
}

}  // namespace

std::string study_verdict(const Study& study) {
  const StudyRun& first = study.runs.front();
  if (first.model.processes.empty())
    return first.name + ", the reference, has no samples, so only wall times can be compared.";
  if (study.kind == analysis::StudyKind::one_run)
    return first.name + " is the only run, so there is nothing to compare yet.";
  if (first.model.excerpt) return excerpt_verdict(study);
  if (study.change) return change_verdict(study, *study.change);
  return study.grows() ? scaling_verdict(study) : fastest_run_verdict(study);
}

LimitWords word_limit(const Study& study, const Limit& limit) {
  const analysis::Model& last = study.runs[study.largest_run].model;
  const std::string time = duration_text(limit.time);
  switch (limit.kind) {
    case Limit::Kind::mpi_call:
      return {"mpi", last.mpi.calls[limit.call].name,
              fmt::format("Ranks spend {} in it on average{}.", time,
                          limit.is_partly_imbalance
                              ? "; the part that waits for uneven work is charged to that work"
                              : "")};
    case Limit::Kind::mpi_off_cpu:
      return {
          "mpi", "waiting in MPI off the CPU",
          "Ranks sleep there, yield a CPU that they share, or reach MPI_Finalize early. --clock wall shows "
          "in which calls."};
    case Limit::Kind::openmp:
      return {"openmp", "the OpenMP runtime",
              "Threads spend it in barriers and scheduling, beyond what serial or uneven functions explain."};
    case Limit::Kind::startup:
      return {
          "startup", "start-up and shutdown",
          fmt::format("The run spends {} {}.", time,
                      last.run.ranks > 0 ? "in the launcher, before MPI_Init returns or after MPI_Finalize"
                                         : "before the program starts or after it ends")};
    case Limit::Kind::cpu_contention:
      return {"cpu_contention", "waiting for a CPU",
              fmt::format("Workers are ready but have no CPU for {} on average. Check the binding, and what "
                          "else runs there.",
                          time)};
    case Limit::Kind::unexplained:
      return {"off_cpu", "time that no one function explains",
              "Workers are blocked, or it is spread over many small functions. --clock wall counts blocked "
              "time."};
    default:
      return word_function_limit(study, limit);
  }
}

std::vector<std::string> study_warnings(const Study& study) {
  std::vector<std::string> lines;
  for (const analysis::AbsentRun& run : study.absent)
    lines.push_back(fmt::format("{} is left out: it {}", run.name, run.reason));
  // What every run has to say is said once.
  std::map<std::string, std::size_t> counts;
  for (const StudyRun& run : study.runs) {
    for (const std::string& text : warning_texts(run.model)) ++counts[text];
  }
  for (const StudyRun& run : study.runs) {
    for (const std::string& text : warning_texts(run.model)) {
      const bool is_common = counts[text] == study.runs.size();
      if (!is_common || &run == study.runs.data())
        lines.push_back(fmt::format("{}: {}", is_common ? "every run" : run.name, text));
    }
    for (const analysis::Warning& warning : run.warnings)
      lines.push_back(fmt::format("{}: {}", run.name, warning_text(run.model, warning)));
  }
  return lines;
}

}  // namespace ov::report
