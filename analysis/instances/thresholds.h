// The numbers behind the steps and the finding slow_steps.
#pragma once

namespace ov::analysis::threshold {

// A candidate for the steps spans this share of what the longest candidate does.
inline constexpr double span_of_steps = 0.5;
// The steps span this share of their process's life.
inline constexpr double steps_in_run = 0.05;
// A loop around a point-to-point call with less than this share of the work is one over neighbours.
inline constexpr double loop_of_steps = 0.05;

// A slow step takes this many ordinary ones. The second figure is for its own work alone, which a busy
// machine does not lengthen, after the third's number of samples is taken off for chance.
inline constexpr double slow_step = 4;
inline constexpr double slow_step_work = 2.5;
inline constexpr double slow_step_chance_samples = 2;
// Beyond this share of all steps, the long ones are a phase or a part of the method, not outliers.
inline constexpr double rare_steps = 0.125;
// If this share of the steps that were kept is slow, others of their length are taken to be slow too.
inline constexpr double mostly_slow = 0.9;

}  // namespace ov::analysis::threshold
