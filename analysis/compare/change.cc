// The verdict where no run is larger than the first.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/compare/figures.h"

namespace ov::analysis {
namespace {

std::string from_to(double before, double after) {
  return fmt::format("from {} to {}", duration_text(before), duration_text(after));
}

std::string wall_change_text(const Study& study, const Change& change) {
  const StudyRun& before = study.runs[0];
  const StudyRun& after = study.runs[1];
  return fmt::format(
      "From {} to {} the wall time went {} ({:+.1f}%{}).", before.name, after.name,
      from_to(static_cast<double>(before.model.run.wall), static_cast<double>(after.model.run.wall)),
      change.pct.value_or(0), change.within_error() ? ", within the spread of the repeats" : "");
}

// Empty where CPU time is all that changed.
std::string split_change_text(const Study& study) {
  const TimeSplit &before = study.runs[0].split, &after = study.runs[1].split;
  std::vector<std::string> parts;
  const auto add = [&](const char* name, std::optional<double> first, std::optional<double> second) {
    const bool is_told = first && second && is_notable(study, *second - *first);
    if (is_told) parts.push_back(fmt::format("{} {}", name, from_to(*first, *second)));
    return is_told;
  };
  const bool is_contended = add("waiting for a CPU", before.preempted, after.preempted);
  add("blocked time", before.blocked, after.blocked);
  add("start-up and shutdown", before.outside, after.outside);
  if (parts.empty()) return {};
  const std::string last = parts.back();
  parts.back() = "and " + last;
  return fmt::format(
      " {} went {} ({:+.1f}%), {}.{}", study.runs[0].workers > 1 ? "A worker's CPU time" : "CPU time",
      from_to(before.cpu, after.cpu), percent(after.cpu - before.cpu, before.cpu), fmt::join(parts, ", "),
      is_contended
          ? " Waiting for a CPU comes from other work on the machine or from the binding, not from the code."
          : "");
}

// The inlined callee that has most of a function's change, if one has.
std::string inlined_change_text(const Study& study, const StudyObject& function) {
  std::map<std::string_view, double> changes;
  for (const std::size_t run : {0, 1}) {
    const InRun& here = function.runs[run];
    if (here.time <= 0) continue;
    const double factor =
        (run == 0 ? -here.time : here.time) / static_cast<double>(study.figures(function, run)->time);
    for (const auto& [name, time] : study.runs[run].source.inlined[here.index])
      changes[name] += factor * static_cast<double>(time);
  }
  for (const auto& [name, change] : changes) {
    if (!function.rebalanced && change / function.main_change().difference > 0.5)
      return fmt::format(", mostly in the inlined {}", name);
  }
  return {};
}

std::string largest_change_text(const Study& study) {
  if (study.functions.empty() || study.functions[0].main_change().within_error())
    return "No function changed by more than the sampling error.";
  const StudyObject& function = study.functions[0];
  const InRun &before = function.runs[0], &after = function.runs[1];
  if (function.rebalanced) {
    return fmt::format("The slowest thread's time in {} changed most, {}.", function.name,
                       from_to(before.slowest, after.slowest));
  }
  const CodeFigures* larger = study.figures(function, after.time > before.time ? 1 : 0);
  return fmt::format("{} changed most, {}{}{}.", function.name, from_to(before.time, after.time),
                     blocked_share(larger) > 0.5 ? " of blocked time" : "",
                     inlined_change_text(study, function));
}

}  // namespace

void explain_excerpts(Study& study) {
  if (study.kind == StudyKind::one_run) return explain_change(study);
  const StudyRun &first = study.runs.front(), &last = study.runs[study.largest_run];
  const Scope& scope = first.model.scope;
  const bool is_rest_of_run = !scope.to && !scope.has_frame();
  const auto time = [&](const StudyRun& run) {
    return static_cast<double>(is_rest_of_run ? run.model.run.wall : run.model.run.longest_thread);
  };
  study.verdict = fmt::format("From {} to {}, {} in this part of the run went {}. {}", first.name, last.name,
                              is_rest_of_run ? "the wall time" : "the busiest thread's time",
                              from_to(time(first), time(last)),
                              study.before_after() ? largest_change_text(study)
                                                   : "What limits scaling is known only for whole runs.");
}

void explain_change(Study& study) {
  const auto wall = [](const StudyRun& run) { return static_cast<double>(run.model.run.wall); };
  if (study.kind == StudyKind::one_run) {
    study.verdict =
        fmt::format("{} is the only run, so there is nothing to compare yet.", study.runs[0].name);
  } else if (study.before_after()) {
    const Change& change =
        study.wall_change.emplace(change_between(study.runs[0].repeats, study.runs[1].repeats));
    study.verdict =
        wall_change_text(study, change) + split_change_text(study) + ' ' + largest_change_text(study);
  } else {
    const auto [fastest, slowest] = std::ranges::minmax_element(study.runs, {}, wall);
    study.verdict = fmt::format("{} is the fastest run, at {}, and {} the slowest, at {}.", fastest->name,
                                duration_text(wall(*fastest)), slowest->name, duration_text(wall(*slowest)));
    const auto is_smaller = [&](const StudyRun& run) {
      return run.workers > 0 && run.workers < study.runs[0].workers;
    };
    if (std::ranges::any_of(study.runs, is_smaller))
      study.verdict += " The first run is the reference: name the smallest first to see what limits scaling.";
  }
}

}  // namespace ov::analysis
