// When a job counts as hung. docs/hung-jobs.md states these rules.
#pragma once

#include "profile/schema.h"

namespace ov::analysis::threshold {

// Nothing has moved for this long.
inline constexpr profile::Micros shortest_stall = 3'000'000;
// With no cycle of waits, a job that has run for long is given this share of its age, up to a limit.
inline constexpr double stall_share_of_age = 0.01;
inline constexpr profile::Micros longest_needed_stall = 60'000'000;
// Where a wait may end by itself.
inline constexpr profile::Micros shortest_timed_stall = 30'000'000;
// A killed process that is no rank is shown only if it died this shortly before the last look.
inline constexpr profile::Micros recent_death = 10'000'000;

}  // namespace ov::analysis::threshold
