// The branches that decide whether an iteration of a loop, or a call of a function, reaches a certain block.
// An inner loop's iterations can be counted from an outer loop's only if those always go the same way.
#pragma once

#include "symbols/loops/sampled_stacks.h"

namespace ov::symbols {

// What the deciding branches test, on the way to `block` from the start of `loop`, or from the function's
// entry if that is `none`. Left out are those that the samples show never to turn away from it. Empty if a
// branch is not understood.
std::optional<std::vector<Value>> guards_of(SampledStacks& stacks, FunctionModel& model, std::uint32_t block,
                                            std::uint32_t loop);

// The same values in terms of the caller: what it passes for the arguments that they depend on. Empty if they
// depend on something else that may differ from call to call.
std::optional<std::vector<Value>> guards_in_caller(FunctionModel& callee, const std::vector<Value>& guards,
                                                   const ModelledFrame& caller);

}  // namespace ov::symbols
