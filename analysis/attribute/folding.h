// The functions inside MPI, the OpenMP runtime and the Python interpreter mean nothing to their users.
// Folding gives their time to the call that the user's code made, or to one row for the whole runtime.
//
// The sums are the same with and without folding: they hold each function's figures over threads in both
// forms.
#pragma once

#include "analysis/attribute/path_attribution.h"

namespace ov::analysis {

class ProfileAggregate;

// The function that a path's time folds into, or `none` if it is outside those runtimes. `caller_target` is
// the result for the path's parent, which has the attribution `caller`.
std::uint32_t folding_target(const CodeTable& code, const PathAttribution& attribution,
                             const PathAttribution& caller, std::uint32_t caller_target);

// Rewrites a finished aggregate, so that the steps after it see no function inside a runtime.
void fold_runtimes(ProfileAggregate& aggregate);

}  // namespace ov::analysis
