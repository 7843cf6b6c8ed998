#pragma once

#include "analysis/findings/findings.h"

namespace ov::analysis {

// Its evidence is Now::stall. It is the only finding of its run, whose other figures mostly measure the hang.
struct Hang {
  static constexpr std::string_view id = "hang";
  static void find(const Model& model, Proposals& proposals);
};

}  // namespace ov::analysis
