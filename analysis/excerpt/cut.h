#pragma once

#include "analysis/excerpt/plan.h"
#include "analysis/read/code_table.h"
#include "profile/process.h"

namespace ov::analysis {

// A record of only what the process did in the excerpt. Every field that can't be narrowed is blank, as in a
// file that never had it. `whole` has been scaled to its clocks, and the result's timeline is scaled too.
profile::Process cut_excerpt(profile::Process whole, std::uint32_t file, const ExcerptPlan& plan,
                             const CodeTable& code);

}  // namespace ov::analysis
