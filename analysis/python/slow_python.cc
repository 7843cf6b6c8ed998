#include "analysis/python/slow_python.h"

#include "analysis/findings/kinds.h"
#include "analysis/python/attribution.h"
#include "analysis/thresholds.h"

namespace ov::analysis {

void SlowPython::find(const Model& model, Proposals& proposals) {
  if (model.quality.samples < least_samples) return;
  std::optional<SlowPython> found;
  double wall_time = 0;
  for (const Function& function : model.functions) {
    const Micros in_python = function.figures.categories[index(Category::python)];
    if (function.kind != profile::FunctionKind::python || function.lines.empty() ||
        is_python_library(model.files[model.lines[function.lines[0]].file]) ||
        percent(in_python, model.total) < 100 * threshold::slow_python_function ||
        percent(function.in_bytecode, in_python) < 100 * threshold::least_bytecode) {
      continue;
    }
    if (found) found->has_others = true;
    if (!found) found = SlowPython{function.lines[0]};
    wall_time += function.figures.scaling_time * percent(in_python, function.figures.time) / 100;
  }
  if (found) propose(proposals, *found, {.time = wall_time, .least_share = threshold::slow_python});
}

}  // namespace ov::analysis
