// The numbers that decide what a report says of a loop. docs/loops.md explains each rule.
#pragma once

#include <array>
#include <cstdint>

namespace ov::analysis::threshold {

// A loop whose code the experiment lacks is listed from this share of all time.
inline constexpr double listed_loop = 0.005;
// A rate or a trip count is given if it is known for this share of a loop's time.
inline constexpr double loop_figure_known = 0.8;
// The standard error, as a share, up to which a rate from counts of OpenMP regions is given.
inline constexpr double region_rate_error = 0.035;
// Counters replace a loop's estimates from this many samples.
inline constexpr std::uint64_t least_counter_samples = 200;
// GFLOP/s are given if at most this share of a loop's arithmetic is conditional.
inline constexpr double conditional_work = 0.05;
// A loop within this factor of its bound is limited by what sets the bound.
inline constexpr double near_bound = 1.6;
// A chain, or memory, is the limit only if it takes this much longer than the ports do.
inline constexpr double clearly_longer = 1.2;
// A core overlaps the runs of a loop that are shorter than this many instructions, which hides their chains.
inline constexpr double reorder_window = 256;
inline constexpr double short_trip_count = 8;
// The share of each cache line up to which an access wastes it.
inline constexpr double wasteful_line_use = 0.25;
inline constexpr double cache_line_bytes = 64;
// The bytes that a typical core can stream in a cycle: from main memory, and from each level of cache.
inline constexpr std::array<double, 4> streamed_bytes_per_cycle{8, 128, 28, 16};

}  // namespace ov::analysis::threshold
