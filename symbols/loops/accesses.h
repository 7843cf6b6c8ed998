// A loop's loads and stores: which belong together, their strides, and how much memory they cover.
#pragma once

#include "symbols/loops/sampled_stacks.h"
#include "symbols/loops/unrolling.h"

namespace ov::symbols {

// Fills in `accesses`, and the `access` of each instruction that is one of `operands`.
void add_accesses(SampledStacks& stacks, FunctionModel& model, std::uint32_t loop,
                  std::span<const ArrayOperand> operands, profile::HotLoop& result);

}  // namespace ov::symbols
