#include "analysis/findings/kinds.h"
#include "analysis/instances/thresholds.h"

namespace ov::analysis {

void SlowSteps::find(const Model& model, Proposals& proposals) {
  if (!model.steps || model.steps->slow_count == 0) return;
  const Steps& steps = *model.steps;
  if (reaches(steps.slow_count, threshold::rare_steps, steps.count)) return;
  propose(proposals, SlowSteps{}, {steps.slow_excess, SavingBasis::estimated});
}

}  // namespace ov::analysis
