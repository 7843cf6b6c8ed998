// Which function of the source each part of the machine code came from. Comparisons need it, because two
// builds of one program inline different calls.
#pragma once

#include "analysis/model/basics.h"

namespace ov::analysis {

// A function that was inlined into another.
struct InlinedFunction {
  std::uint32_t holder = 0;     // The function whose machine code has it.
  std::uint32_t parent = none;  // The inlined function that calls it. Parents come first.
  std::string name;
  std::uint32_t file = none;
};

// The time with one innermost loop and one innermost inlined function.
struct CodePart {
  std::uint32_t function = 0;
  std::uint32_t loop = none;
  std::uint32_t inlined = none;
  Micros time = 0;
};

struct Inlining {
  std::vector<InlinedFunction> functions;
  std::vector<CodePart> parts;
  std::vector<std::uint32_t> loop_origins;  // For each loop, the inlined function in which it was written.
};

}  // namespace ov::analysis
