// Which code makes other ranks wait, from a set of rounds that have about the same length.
//
// In such a set, a rank that worked longer had a shorter exchange. So the code that differs between the ranks
// has its samples in rounds with short exchanges, and code that all ranks share has them in all rounds alike.
// The covariance of a function's time with the exchange measures that, and needs only sums.
//
// Two ranks each run `shared` for 10 ms. One also runs `extra` for 4 ms, for which the other waits. The
// exchanges are 0 and 4 ms, with a mean of 2. `shared` scores 10 × (2 − 0) + 10 × (2 − 4) = 0, and `extra`
// scores 4 × (2 − 0) = 8, which is all of the score: so it is charged all 4 ms.
#pragma once

#include <map>
#include <vector>

#include "profile/mpi/counts.h"

namespace ov::analysis {

struct RoundSet {
  // The time sampled at one line of one function, under one caller.
  struct Work {
    std::uint32_t function;
    std::uint32_t caller;
    std::uint32_t site;
    double time;  // In microseconds.
    double time_times_exchange;
  };

  profile::MpiRounds rounds;
  double unit_ns = 1;     // Of the rounds' times.
  double stretches = 0;   // How many separate stretches of work the samples come from.
  double waiting_ns = 0;  // What the set's functions can be charged.
  std::vector<Work> work;
  bool has_all_lengths = false;  // See crowded_rounds.h.

  double mean_exchange() const {
    return static_cast<double>(rounds.exchange) / static_cast<double>(rounds.count);
  }
  double exchange_variance() const;
  // The time beyond the set's shortest exchange.
  double spare_exchange_ns() const;
  double sampled_time() const;
};

struct Blame {
  double waiting_ns = 0;
  double exchange_share = 0;  // The mean part of a round that the exchange takes, where it was charged.
  std::map<std::uint32_t, double> by_site;  // Scores, which show its line.
};

struct Blames {
  std::map<std::uint32_t, Blame> by_function;
  std::vector<double> charged_ns;  // Parallel to the sets.
};

// `period` is the time that one sample stands for, in microseconds.
Blames blame_functions(const std::vector<RoundSet>& sets, double period, std::size_t ranks);

}  // namespace ov::analysis
