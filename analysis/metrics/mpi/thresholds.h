// The numbers that decide what a report says of MPI. docs/mpi.md explains each rule.
#pragma once

namespace ov::analysis::threshold {

// Waiting and transfer.

// The quickest calls of a kind are those at this share of all, which leaves out a few freaks.
inline constexpr double quick_calls_share = 0.02;
// A call has waited if it takes this many times as long as those, and this much more.
inline constexpr double transfer_spread = 2;
inline constexpr double shortest_wait_ns = 4'000;
// What each message adds to a wait for many.
inline constexpr double message_handling_ns = 500;
// No transfer is faster than this.
inline constexpr double fastest_bytes_per_ns = 50;
// Nor is any slower than this. A collective takes one latency for each doubling of its group.
inline constexpr double slowest_latency_ns = 100'000;
inline constexpr double slowest_bytes_per_ns = 0.01;

inline constexpr double small_message_bytes = 1 << 10;
inline constexpr double large_message_bytes = 128 << 10;

// Delays.

// A function is blamed only if its samples fall in late rounds by this many standard deviations beyond
// chance, if it has all the time. One with a tenth of it must be ten times as unlikely.
inline constexpr double delay_deviations = 3;
// Functions whose samples explain this share of how the rounds' work varies are charged all their waiting.
inline constexpr double delay_explains_all = 0.7;
// A site waits for another site if its exchanges vary by less than this share of their mean.
inline constexpr double steady_wait_spread = 0.5;
// Rounds of one length are not compared if waits for a CPU give this share of their exchanges' variance.
inline constexpr double crowded_rounds = 0.1;
// They are compared in another way if they have this share of all waiting.
inline constexpr double crowded_waiting = 0.1;
// A rank is named if it has this share of the part that the latest rank has.
inline constexpr double late_rank_share = 1.0 / 3;

// Findings.

// Small messages can be joined only if each peer gets this many in a round.
inline constexpr double joinable_messages = 8;
// A delay is a finding of its own if it costs this many times what the ranks' unequal totals do.
inline constexpr double late_beyond_imbalance = 1.5;
// A finding explains the busiest rank's time in MPI if it costs this share of it.
inline constexpr double explains_mpi_time = 1.0 / 3;

}  // namespace ov::analysis::threshold
