// The numbers behind the rules about memory. docs/memory.md explains the rules.
#pragma once

#include "profile/schema.h"

namespace ov::analysis::threshold {

// Steady growth lasts at least this long, and until this share of the process's life.
inline constexpr profile::Micros shortest_growth = 400'000;
inline constexpr double growth_lasts_until = 0.8;
// In each fifth of that time it adds at least this much, and this share of the peak.
inline constexpr std::uint64_t least_growth_step = 6 << 20;
inline constexpr double least_growth_step_share = 0.02;
// New mappings, and memory that is known to stay, must each explain this share of it.
inline constexpr double explains_growth = 0.4;
// The call path that is named has at least this share of the memory that stays.
inline constexpr double names_growth = 0.2;
// Growth ranks first if it made this share of the peak, or would reach the limit in this many times the run.
inline constexpr double urgent_growth = 0.3;
inline constexpr double urgent_runs_to_limit = 10;

// A process that ended with this share of its limit in use is said to have ended at it.
inline constexpr double at_limit = 0.95;

// Memory on other NUMA nodes than its workers is a finding from this share, and this size.
inline constexpr double remote_share = 0.3;
inline constexpr std::uint64_t least_remote_bytes = 32 << 20;

}  // namespace ov::analysis::threshold
