// What changed between two runs of one size.
#include <map>

#include "analysis/compare/figures.h"

namespace ov::analysis {
namespace {

// The inlined callee that has most of a function's change. Empty if none has.
std::string inlined_cause(const Study& study, const StudyObject& function) {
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
    if (change / function.main_change().difference > threshold::mostly) return std::string(name);
  }
  return {};
}

}  // namespace

bool changed_off_cpu(const Study& study, const StudyObject& function) {
  return blocked_share(study.figures(function, function.main_change().difference > 0 ? 1 : 0)) >
         threshold::mostly;
}

RunChange describe_change(const Study& study) {
  const StudyRun &before = study.runs[0], &after = study.runs[1];
  RunChange change;
  if (!before.model.excerpt) change.wall = change_between(before.repeats, after.repeats);
  change.of_preempted = before.split.preempted && after.split.preempted &&
                        is_notable(study, *after.split.preempted - *before.split.preempted);
  change.of_blocked = is_notable(study, after.split.blocked - before.split.blocked);
  change.of_outside = is_notable(study, after.split.outside - before.split.outside);
  if (study.functions.empty() || study.functions[0].main_change().within_error()) return change;
  const StudyObject& function = study.functions[0];
  change.function = 0;
  if (function.rebalanced) return change;
  change.function_blocks = changed_off_cpu(study, function);
  change.inlined_cause = inlined_cause(study, function);
  return change;
}

}  // namespace ov::analysis
