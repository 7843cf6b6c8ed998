// The finding about time in Python's interpreter.
#pragma once

#include "analysis/findings/findings.h"

namespace ov::analysis {

struct SlowPython {
  static constexpr std::string_view id = "slow_python";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t line = 0;  // The hottest of the hottest function, into Model::lines.
  bool has_others = false;
};

}  // namespace ov::analysis
