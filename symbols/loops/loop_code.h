// Copies a hot loop's instructions into its record, and says which iterations run each of them.
#pragma once

#include "symbols/loops/sampled_stacks.h"
#include "symbols/loops/unrolling.h"
#include "symbols/string_table.h"

namespace ov::symbols {

struct LoopCode {
  // The instructions that ever run, in order.
  std::vector<const Operation*> operations;
  std::vector<ArrayOperand> operands;
};

// Fills in `instructions`, `code` and `callees`.
LoopCode add_code(SampledStacks& stacks, FunctionModel& model, std::uint32_t loop, StringTable& files,
                  profile::HotLoop& result);

}  // namespace ov::symbols
