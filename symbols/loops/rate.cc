#include "symbols/loops/rate.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace ov::symbols {
namespace {

// Below this, the cost of the signal itself would be a large part of the gap.
constexpr double shortest_gap = 200e-6;
constexpr std::size_t least_pairs = 12;
constexpr std::size_t least_uneven_pairs = 8;
// A pair counts only if the loop had this many times the expected advance still to do.
constexpr double safety_margin = 1.5;

using Pairs = std::vector<const SamplePair*>;

bool goes_forward(const SamplePair* pair) {
  return pair->advance && *pair->advance >= 0;
}

double mean_rate(const Pairs& pairs) {
  double advance = 0, time = 0;
  for (const SamplePair* pair : pairs) {
    if (goes_forward(pair)) advance += *pair->advance, time += pair->gap;
  }
  return time > 0 ? advance / time : 0;
}

// The share of the pairs whose advance is within a factor of what the rate predicts.
double share_within(const Pairs& pairs, double rate, double factor) {
  const auto agrees = [&](const SamplePair* pair) {
    const double expected = rate * pair->gap;
    return goes_forward(pair) && *pair->advance >= expected / factor - pair->quantum &&
           *pair->advance <= expected * factor + pair->quantum;
  };
  return static_cast<double>(std::ranges::count_if(pairs, agrees)) / static_cast<double>(pairs.size());
}

// The choice looks only at the first sample and the gap, so it favours no outcome.
Pairs unfinished_pairs(const Pairs& pairs, double rate) {
  Pairs result = pairs;
  std::erase_if(result, [&](const SamplePair* pair) {
    return pair->remaining && *pair->remaining < safety_margin * rate * pair->gap + pair->quantum;
  });
  return result;
}

// Pairs whose gap is no multiple of the most common one. That one changes as a job's sampling slows, so it is
// taken among each pair's neighbours.
std::vector<bool> find_uneven(std::span<const SamplePair> pairs) {
  constexpr std::size_t window = 32;
  std::vector<bool> is_uneven(pairs.size());
  for (std::size_t first = 0; first < pairs.size(); first += window) {
    const std::span<const SamplePair> near = pairs.subspan(first, std::min(window, pairs.size() - first));
    double usual = near.front().gap;
    std::size_t most_alike = 0;
    for (const SamplePair& pair : near) {
      std::size_t alike = 0;
      for (const SamplePair& other : near) alike += std::abs(other.gap - pair.gap) < 0.03 * pair.gap ? 1 : 0;
      if (alike > most_alike) most_alike = alike, usual = pair.gap;
      if (most_alike == near.size()) break;
    }
    for (std::size_t i = 0; i < near.size(); ++i) {
      const double periods = near[i].gap / usual;
      is_uneven[first + i] = std::abs(periods - std::max(1.0, std::round(periods))) > 0.1;
    }
  }
  return is_uneven;
}

// Without uneven gaps, a hidden restart must be impossible, or else a coincidence that would also need the
// loop's speed to be steady to one part in a thousand.
bool rules_out_restart(const Pairs& pairs, double rate, double fastest) {
  const auto is_impossible = [&](const SamplePair* pair) {
    return pair->total && *pair->total / pair->gap + rate > fastest;
  };
  const auto is_unlikely = [&](const SamplePair* pair) {
    return pair->total && rate * pair->gap < *pair->total / 50;
  };
  return std::ranges::all_of(pairs, is_impossible) ||
         (std::ranges::all_of(pairs, is_unlikely) && share_within(pairs, rate, 1.05) >= 0.6);
}

// Of a ratio of sums. Neighbouring pairs are joined into stretches of several iterations, since what one
// pair loses to rounding the next one gains.
double relative_error(const Pairs& pairs, double rate) {
  double squares = 0, total = 0, stretches = 0, residual = 0, expected = 0;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (goes_forward(pairs[i])) {
      residual += *pairs[i]->advance - rate * pairs[i]->gap;
      expected += rate * pairs[i]->gap;
    }
    const bool goes_on = i + 1 < pairs.size() && pairs[i + 1] == pairs[i] + 1 && pairs[i + 1]->continues;
    if (expected == 0 || (goes_on && expected < 8 * pairs[i]->quantum)) continue;
    squares += residual * residual;
    total += expected;
    ++stretches;
    residual = expected = 0;
  }
  return stretches < 4 ? 1 : std::sqrt(squares * stretches / (stretches - 3)) / total;
}

}  // namespace

std::optional<Rate> estimate_rate(std::span<const SamplePair> all, double fastest) {
  const std::vector<bool> is_uneven = find_uneven(all);
  // A loop that is shorter than the sampling period shows only in the pairs that happen to be close.
  for (const double longest_gap : {1e9, 3e-3, 1.5e-3, 0.7e-3}) {
    Pairs pairs;
    for (const SamplePair& pair : all) {
      // A short pair stays if it links two others, as leaving it out would lose what they rounded off.
      const bool is_slow =
          pair.advance && *pair.advance >= 0 && *pair.advance <= pair.quantum && pair.continues;
      if ((pair.gap >= shortest_gap || is_slow) && pair.gap <= longest_gap) pairs.push_back(&pair);
    }
    Pairs used = pairs;
    for (int round = 0; round < 3; ++round) used = unfinished_pairs(pairs, mean_rate(used));
    const double rate = mean_rate(used);
    if (used.size() < least_pairs || rate <= 0 || rate > fastest || share_within(used, rate, 3) < 0.9)
      continue;

    Pairs uneven = used;
    std::erase_if(uneven, [&](const SamplePair* pair) { return !is_uneven[pair - all.data()]; });
    if (uneven.size() >= least_uneven_pairs
            ? share_within(uneven, rate, 1.6) < 0.75
            : !rules_out_restart(used, rate, fastest) ||
                  (!uneven.empty() && share_within(uneven, rate, 1.6) < 0.75)) {
      continue;
    }
    Rate result{rate, relative_error(used, rate), used.front()->total.value_or(0)};
    for (const SamplePair* pair : used)
      result.least_total = std::min(result.least_total, pair->total.value_or(0));
    return result;
  }
  return std::nullopt;
}

}  // namespace ov::symbols
