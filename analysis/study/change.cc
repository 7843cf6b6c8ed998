// The verdict where no run is larger than the first.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/study/figures.h"

namespace ov::analysis {
namespace {

std::string wall_change_text(const Study& study, const Change& change) {
  const StudyRun& before = study.runs[0];
  const StudyRun& after = study.runs[1];
  return fmt::format("From {} to {} the wall time went from {} to {} ({:+.1f}%{}).", before.name, after.name,
                     duration_text(static_cast<double>(before.model.run.wall)),
                     duration_text(static_cast<double>(after.model.run.wall)), change.pct.value_or(0),
                     change.within_error() ? ", within the spread of the repeats" : "");
}

// Waiting changes because work does, so it is named only where no work did.
std::string largest_change_text(const Study& study) {
  for (const bool waiting : {false, true}) {
    for (const StudyObject& function : study.functions) {
      if (!function.change || function.change->within_error() || function.waiting != waiting) continue;
      return fmt::format("{} changed most, from {} to {}.", function.name,
                         duration_text(function.runs[0].time), duration_text(function.runs[1].time));
    }
  }
  return "No function changed by more than the sampling error.";
}

}  // namespace

void explain_change(Study& study) {
  const auto wall = [](const StudyRun& run) { return static_cast<double>(run.model.run.wall); };
  if (study.runs.size() == 1) {
    study.verdict =
        fmt::format("{} is the only run, so there is nothing to compare yet.", study.runs[0].name);
  } else if (study.before_after) {
    const auto first = study.runs[0].repeats.deviation, second = study.runs[1].repeats.deviation;
    std::optional<double> variance;
    if (first && second) variance = *first * *first + *second * *second;
    study.wall_change = change_of(wall(study.runs[0]), wall(study.runs[1]), variance);
    study.verdict = wall_change_text(study, *study.wall_change) + ' ' + largest_change_text(study);
  } else {
    const auto [fastest, slowest] = std::ranges::minmax_element(study.runs, {}, wall);
    study.verdict = fmt::format("{} is the fastest run, at {}, and {} the slowest, at {}.", fastest->name,
                                duration_text(wall(*fastest)), slowest->name, duration_text(wall(*slowest)));
    if (std::ranges::min_element(study.runs, {}, &StudyRun::workers)->workers < study.runs[0].workers)
      study.verdict += " The first run is the reference: name the smallest first to see what limits scaling.";
  }
}

}  // namespace ov::analysis
