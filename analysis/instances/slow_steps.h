#pragma once

#include "analysis/findings/findings.h"

namespace ov::analysis {

// A few of Model::steps do far more work than the others.
struct SlowSteps {
  static constexpr std::string_view id = "slow_steps";
  static void find(const Model& model, Proposals& proposals);
};

}  // namespace ov::analysis
