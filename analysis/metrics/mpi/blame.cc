#include "analysis/metrics/mpi/blame.h"

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <cmath>

#include "analysis/aggregate/row_index.h"
#include "analysis/metrics/mpi/thresholds.h"

namespace ov::analysis {
namespace {

// A function under one caller, or under all of them (`none`). A helper that all ranks call from one place,
// and only the late rank from another, stands out under its second caller alone.
using Suspect = std::uint64_t;
template <class Value>
using BySuspect = tsl::robin_map<Suspect, Value, NumberHash>;

std::array<Suspect, 2> suspects_of(const RoundSet::Work& work) {
  const Suspect function = Suspect{work.function} << 32;
  return {function | work.caller, function | profile::none};
}

struct Score {
  double sum = 0;
  // What chance alone would give it: its variance, and at most this third cumulant.
  double variance = 0;
  double skew = 0;
  double share = 0;  // Of all the sampled time.

  // Where few rounds are late, one sample in such a round is many deviations, and no rare event. So the odds
  // are those of a Poisson count with this variance and skew, which without skew are the normal ones. A
  // program has many small functions, so the odds that one must beat grow as its share falls.
  bool is_beyond_chance() const {
    if (sum <= 0 || variance <= 0) return false;
    const double u = std::max(1e-3, sum * skew / (variance * variance));
    const double log_odds = sum * sum / variance * ((1 + u) * std::log1p(u) - u) / (u * u);
    return log_odds >= std::pow(threshold::delay_deviations, 2) / 2 - std::log(share);
  }
};

double score_of(const RoundSet& set, const RoundSet::Work& work) {
  return work.time * set.mean_exchange() - work.time_times_exchange;
}

// On a crowded host, taking a sample makes it likelier that the thread loses its CPU and comes late. A
// function must stand out from the other samples too.
double bias_of_samples(const RoundSet& set) {
  if (!set.has_all_lengths) return 0;
  double score = 0;
  for (const RoundSet::Work& work : set.work) score += score_of(set, work);
  return std::max(0.0, score / std::max(set.sampled_time(), 1.0));
}

void add_scores(const RoundSet& set, double period, double time_of_all_sets, BySuspect<Score>& scores) {
  BySuspect<double> times;
  const double bias = bias_of_samples(set);
  for (const RoundSet::Work& work : set.work) {
    if (work.function == profile::none) continue;
    for (const Suspect suspect : suspects_of(work)) {
      times[suspect] += work.time;
      scores[suspect].sum += set.unit_ns * (score_of(set, work) - bias * work.time);
    }
  }
  const double all = set.sampled_time(), unit = set.unit_ns * period;
  // No sample scores more than one in the latest round, which limits the skew.
  const double most = set.mean_exchange() - static_cast<double>(set.rounds.least_exchange);
  const double skew_over_variance =
      most > 0 ? unit * std::max(0.0, most - set.exchange_variance() / most) : 0;
  for (const auto& [suspect, time] : times) {
    // Samples come at a steady rate. Their number in a round varies only with which function each one meets,
    // and by up to one at the round's edge.
    const double samples = time / period;
    const double variance = unit * unit * set.exchange_variance() *
                            std::min(samples, samples * (1 - time / all) + set.stretches / 4);
    Score& score = scores[suspect];
    score.variance += variance;
    score.skew += variance * skew_over_variance;
    score.share += time / time_of_all_sets;
  }
}

// What one function has in one set.
struct Part {
  double score = 0;
  double time = 0;
  double waiting_ns = 0;
};
using Parts = std::map<std::uint32_t, Part>;

void share_out_waiting(const RoundSet& set, Parts& parts) {
  // The clocks give the score of all the work together, here in the samples' units.
  const auto work = static_cast<double>(set.rounds.work);
  const double whole = (work * set.mean_exchange() - static_cast<double>(set.rounds.work_times_exchange)) *
                       set.sampled_time() / std::max(work, 1.0);
  double explained = 0;
  for (const auto& [function, part] : parts) explained += part.score;
  if (whole <= 0 || explained <= 0) return;
  const double per_score =
      set.waiting_ns / (explained >= threshold::delay_explains_all * whole ? explained : whole);
  for (auto& [function, part] : parts) part.waiting_ns = part.score * per_score;
}

// Most of the waiting in such a set is for ranks that had no CPU, so each function gets only what it would
// cause if they had one. Two estimates can each only be too low: by how much shorter than the mean the
// exchanges after its samples are, and the share of their variance that it explains. No function keeps
// another rank waiting for longer than it runs.
void estimate_waiting(const RoundSet& set, std::size_t ranks, Parts& parts) {
  const auto count = static_cast<double>(set.rounds.count);
  const double slowdown = std::max(
      1.0, set.unit_ns * static_cast<double>(set.rounds.work) / std::max(1000 * set.sampled_time(), 1.0));
  const double variation = count * set.exchange_variance() * set.unit_ns;
  double sum = 0;
  for (auto& [function, part] : parts) {
    if (part.time <= 0 || variation <= 0) continue;
    const double by_shift = count * set.unit_ns * part.score / part.time / slowdown;
    const double by_variance = set.spare_exchange_ns() * 1000 * part.score / variation;
    sum += part.waiting_ns =
        std::min(std::max(by_shift, by_variance), 1000 * part.time * static_cast<double>(ranks - 1));
  }
  const double most = set.spare_exchange_ns() / slowdown;
  for (auto& [function, part] : parts) part.waiting_ns *= sum > most ? most / sum : 1;
}

// Returns what was charged.
double charge_set(const RoundSet& set, const tsl::robin_set<Suspect, NumberHash>& beyond_chance,
                  std::size_t ranks, Blames& blames) {
  Parts parts;
  for (const RoundSet::Work& work : set.work) {
    const auto [under_caller, under_all] = suspects_of(work);
    if (!beyond_chance.contains(under_caller) && !beyond_chance.contains(under_all)) continue;
    Part& part = parts[work.function];
    part.score += score_of(set, work);
    part.time += work.time;
    blames.by_function[work.function].by_site[work.site] += set.unit_ns * score_of(set, work);
  }
  std::erase_if(parts, [](const auto& entry) { return entry.second.score <= 0; });
  set.has_all_lengths ? estimate_waiting(set, ranks, parts) : share_out_waiting(set, parts);
  const auto exchange = static_cast<double>(set.rounds.exchange);
  const double share = exchange / std::max(exchange + static_cast<double>(set.rounds.work), 1.0);
  double charged = 0;
  for (const auto& [function, part] : parts) {
    Blame& blame = blames.by_function[function];
    blame.waiting_ns += part.waiting_ns;
    blame.exchange_share += part.waiting_ns * share;
    charged += part.waiting_ns;
  }
  return charged;
}

}  // namespace

double RoundSet::exchange_variance() const {
  const double mean_square = static_cast<double>(rounds.exchange_squares) / static_cast<double>(rounds.count);
  return std::max(0.0, mean_square - std::pow(mean_exchange(), 2));
}

double RoundSet::spare_exchange_ns() const {
  return unit_ns * static_cast<double>(rounds.count) *
         std::max(0.0, mean_exchange() - static_cast<double>(rounds.least_exchange));
}

double RoundSet::sampled_time() const {
  double time = 0;
  for (const Work& each : work) time += each.time;
  return time;
}

Blames blame_functions(const std::vector<RoundSet>& sets, double period, std::size_t ranks) {
  // One set seldom has enough samples by itself.
  BySuspect<Score> scores;
  double time = 0;
  for (const RoundSet& set : sets) time += set.sampled_time();
  for (const RoundSet& set : sets) add_scores(set, period, time, scores);
  tsl::robin_set<Suspect, NumberHash> beyond_chance;
  for (const auto& [suspect, score] : scores) {
    if (score.is_beyond_chance()) beyond_chance.insert(suspect);
  }
  Blames blames;
  for (const RoundSet& set : sets) blames.charged_ns.push_back(charge_set(set, beyond_chance, ranks, blames));
  std::erase_if(blames.by_function, [](const auto& entry) { return entry.second.waiting_ns <= 0; });
  for (auto& [function, blame] : blames.by_function) blame.exchange_share /= blame.waiting_ns;
  return blames;
}

}  // namespace ov::analysis
