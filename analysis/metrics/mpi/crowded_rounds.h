// Rounds on a host that is short of CPUs.
//
// A rank that loses its CPU makes a long round of an ordinary step. Among the rounds of that length, a long
// step that all ranks share would then seem to be the cause of the others' waiting. So such rounds are not
// compared by length, but with all rounds that start at the same site, over which the lost time averages out.
#pragma once

#include <array>
#include <functional>

#include "analysis/metrics/mpi/blame.h"

namespace ov::analysis {

// By class of length: whether waits for a CPU explain much of how the exchanges of such rounds vary.
std::array<bool, 256> find_crowded_lengths(const std::vector<RoundSet>& sets);

// Joins the sets that have the same key, whatever their lengths. A result's `waiting_ns` is that of its sets
// of crowded lengths, and one that has none is left out.
std::vector<RoundSet> join_lengths(const std::vector<RoundSet>& sets, const std::array<bool, 256>& is_crowded,
                                   const std::function<std::uint64_t(const RoundSet&)>& key_of);

}  // namespace ov::analysis
