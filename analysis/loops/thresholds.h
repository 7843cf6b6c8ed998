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
// Such a rate also needs this many samples of the loop.
inline constexpr std::uint64_t region_rate_samples = 50;
// The hosts' iterations in one run of a region must be within this factor of one another.
inline constexpr double hosts_agree = 1.05;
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
// The largest cores overlap a good part of runs of up to this many.
inline constexpr double partly_overlapped_run = 2048;
// A loop that takes less than this share of its chain's cycles has outrun the chain. Down to the second
// share, the model's latencies may be to blame.
inline constexpr double outruns_chain = 0.75;
inline constexpr double least_latency_share = 0.45;
inline constexpr double short_trip_count = 8;
// With this many trips, the lines of one strided run outgrow the first cache.
inline constexpr double long_strided_run = 768;
// The share of each cache line up to which an access wastes it.
inline constexpr double wasteful_line_use = 0.25;
inline constexpr double cache_line_bytes = 64;
// The bytes that a typical core can stream in a cycle: from main memory, and from each level of cache.
inline constexpr std::array<double, 4> streamed_bytes_per_cycle{8, 128, 28, 16};
// No core gets more than this from main memory. A loop that moves more is fed by a cache.
inline constexpr double most_bytes_per_cycle = 24;
// Streaming its bytes must explain this share of the time of a slow loop that is said to wait for memory, and
// the second share for a loop near its bound.
inline constexpr double least_streaming_share = 1.0 / 6;
inline constexpr double whole_streaming_share = 0.8;

// Findings.

// A modelled gain of less than this share of the loop's own time is within the model's error.
inline constexpr double least_loop_gain = 0.15;
// Multiplying by reciprocals is advised if it leaves less than this share of a loop's least cycles.
inline constexpr double gain_by_reciprocals = 0.7;
// A loop is scalar under the first share of vector arithmetic. Over the second, its sum is in vectors.
inline constexpr double scalar_loop = 0.1;
inline constexpr double vector_sum = 0.6;

// The whole run.

// A what-if speed-up comes with the number of loops that give this share of it.
inline constexpr double most_of_gain = 0.8;
// A compiler option is named as missing from this share of the time in the user's code.
inline constexpr double missing_option = 0.05;

}  // namespace ov::analysis::threshold
