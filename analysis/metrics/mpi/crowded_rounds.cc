#include "analysis/metrics/mpi/crowded_rounds.h"

#include <cmath>

#include "analysis/metrics/mpi/thresholds.h"

namespace ov::analysis {
namespace {

// Sums over rounds, in nanoseconds.
struct Moments {
  double count = 0, exchange = 0, exchange_squares = 0, cpu_wait_squares = 0;

  void add(const RoundSet& set) {
    const profile::MpiRounds& rounds = set.rounds;
    count += static_cast<double>(rounds.count);
    exchange += set.unit_ns * static_cast<double>(rounds.exchange);
    exchange_squares += set.unit_ns * set.unit_ns * static_cast<double>(rounds.exchange_squares);
    cpu_wait_squares += set.unit_ns * set.unit_ns * static_cast<double>(rounds.cpu_wait_squares);
  }
};

void add_set(RoundSet& total, const RoundSet& set) {
  const double scale = set.unit_ns / total.unit_ns;
  const auto scaled = [&](std::uint64_t sum, int power) {
    return static_cast<std::uint64_t>(std::round(static_cast<double>(sum) * std::pow(scale, power)));
  };
  const profile::MpiRounds& rounds = set.rounds;
  total.rounds.add({.count = rounds.count,
                    .work = scaled(rounds.work, 1),
                    .exchange = scaled(rounds.exchange, 1),
                    .exchange_squares = scaled(rounds.exchange_squares, 2),
                    .work_times_exchange = scaled(rounds.work_times_exchange, 2),
                    .least_exchange = scaled(rounds.least_exchange, 1)});
  total.stretches += set.stretches;
  for (const RoundSet::Work& work : set.work) total.work.emplace_back(work).time_times_exchange *= scale;
}

}  // namespace

std::array<bool, 256> find_crowded_lengths(const std::vector<RoundSet>& sets) {
  // A rank that loses its CPU in one exchange keeps the others waiting in their next, which may be at another
  // site and have a somewhat different length.
  constexpr int reach = mpi::round_classes_per_doubling / 2;
  std::array<Moments, 256> near;
  for (const RoundSet& set : sets) {
    const int own = set.rounds.length_class;
    for (int length = std::max(own - reach, 0); length <= std::min(own + reach, 255); ++length)
      near[length].add(set);
  }
  std::array<bool, 256> is_crowded{};
  std::ranges::transform(near, is_crowded.begin(), [](const Moments& sums) {
    const double variation =
        sums.exchange_squares - sums.exchange * sums.exchange / std::max(sums.count, 1.0);
    return sums.cpu_wait_squares > threshold::crowded_rounds * std::max(variation, 0.0);
  });
  return is_crowded;
}

std::vector<RoundSet> join_lengths(const std::vector<RoundSet>& sets, const std::array<bool, 256>& is_crowded,
                                   const std::function<std::uint64_t(const RoundSet&)>& key_of) {
  std::map<std::uint64_t, std::vector<const RoundSet*>> groups;
  for (const RoundSet& set : sets) groups[key_of(set)].push_back(&set);
  std::vector<RoundSet> joined;
  for (const auto& [key, group] : groups) {
    RoundSet total{.rounds = {.least_exchange = mpi::longest_round_in_units}, .has_all_lengths = true};
    Moments crowded;
    for (const RoundSet* set : group) {
      total.unit_ns = std::max(total.unit_ns, set->unit_ns);
      if (is_crowded[set->rounds.length_class]) crowded.add(*set);
    }
    if (crowded.count == 0) continue;
    for (const RoundSet* set : group) add_set(total, *set);
    total.waiting_ns = std::max(0.0, crowded.exchange - crowded.count * total.unit_ns *
                                                            static_cast<double>(total.rounds.least_exchange));
    joined.push_back(std::move(total));
  }
  return joined;
}

}  // namespace ov::analysis
