#include "symbols/loops/iteration_rate.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "symbols/loops/guards.h"
#include "symbols/loops/rate.h"
#include "symbols/loops/trip_count.h"

namespace ov::symbols {
namespace {

// With this standard error, a rate is off by 10% once in 200 times.
constexpr double largest_error = 0.035;
// No core retires more instructions than this in a second.
constexpr double most_instructions_per_second = 50e9;
// The share of a loop's time that may have run under conditions that its rate was not measured in.
constexpr double unmeasured_share = 0.08;
constexpr std::size_t least_count_comparisons = 20;

// A loop between the hot one and the one that is being timed.
struct NestLevel {
  FunctionModel* model;
  std::uint32_t loop;
  std::span<const Reading> readings;
  std::optional<TripCount> trips;
};

// The state of the search on its way outwards.
struct Climb {
  std::vector<Reading> members;  // The hot loop's samples that came this way. `frame` is the present one.
  std::vector<NestLevel> below;
  std::vector<Value> guards;
};

const Reading* find_reading(std::span<const Reading> readings, std::uint32_t sample) {
  const auto found = std::ranges::lower_bound(readings, sample, {}, &Reading::sample);
  return found == readings.end() || found->sample != sample ? nullptr : &*found;
}

// Those of `readings` whose samples are among those of `members`. Both are in order.
std::vector<Reading> of_samples(std::span<const Reading> readings, std::span<const Reading> members) {
  std::vector<Reading> result;
  std::ranges::set_intersection(readings, members, std::back_inserter(result), {}, &Reading::sample,
                                &Reading::sample);
  return result;
}

// A counter that carries on from one run of the loop to the next, as that of a sparse matrix's rows does.
std::optional<Counter> continuing_counter(FunctionModel& model, std::uint32_t loop) {
  const std::optional<CountedExit>& exit = model.induction.exit(loop);
  Values& values = model.values();
  if (!exit || !exit->is_only || !exit->is_exact || values.terms(exit->first_distance).size() != 2)
    return std::nullopt;
  const std::vector<Term>& ends = values.terms(exit->first_distance);
  for (const auto& [start, end] : {std::pair(ends[0], ends[1]), std::pair(ends[1], ends[0])}) {
    const ValueSymbol &first = values.symbol(start.symbol), &last = values.symbol(end.symbol);
    bool follows = first.kind == SymbolKind::carried && first.operands.back() == values.of(end.symbol);
    if (first.kind == SymbolKind::loaded && last.kind == SymbolKind::loaded) {
      const Value address = model.induction.at(first.operands[0], first.block);
      const Change moves = model.induction.change(address, model.parent(loop));
      follows = moves.is_regular() &&
                values.add(address, moves.step) == model.induction.at(last.operands[0], last.block);
    }
    if (!follows || start.factor != -end.factor || exit->distance.step != Value{0, start.factor}) continue;
    return Counter{values.add(values.of(start.symbol), values.iteration(loop)), {0, 1}};
  }
  return std::nullopt;
}

class RateSearch {
 public:
  RateSearch(SampledStacks& stacks, std::uint32_t first, std::uint32_t last, double fastest)
      : stacks_(stacks), first_(first), last_(last), fastest_(fastest) {}

  std::span<const Reading> readings(FunctionModel& model, std::uint32_t loop) {
    return readings_between(stacks_.readings(model, loop), first_, last_);
  }

  // Tries `loop` and those around it, and then the function's callers.
  std::optional<Rate> climb(FunctionModel& model, std::uint32_t loop, Climb state) {
    std::vector<Rate> rates;
    const auto keep = [&](const std::optional<Rate>& rate) {
      if (rate && rate->error <= largest_error) rates.push_back(*rate);
    };
    bool is_reached = true;
    for (; is_reached && loop != none; loop = model.parent(loop)) {
      const auto is_constant = [&](Value guard) {
        return model.induction.change(guard, loop).is_invariant();
      };
      if (state.below.size() == 1 && state.below[0].model == &model) keep(by_continuing_counter(state, loop));
      if (!(is_reached = std::ranges::all_of(state.guards, is_constant))) break;
      keep(by_counter(model, loop, state));

      const std::span<const Reading> all = readings(model, loop);
      state.below.push_back(
          {&model, loop, all, machine_trip_count(model, loop, of_samples(all, state.members))});
      is_reached = add_guards(model, model.header(loop), model.parent(loop), state);
    }
    if (is_reached && !is_in_caller_) per_call = iterations_per_call(model, state);
    if (rates.empty()) return is_reached ? climb_to_callers(model, state) : std::nullopt;
    const auto [slowest, fastest] = std::ranges::minmax(rates, {}, &Rate::per_second);
    if (fastest.per_second > slowest.per_second * (1.08 + 2 * std::hypot(slowest.error, fastest.error)))
      return std::nullopt;
    return std::ranges::min(rates, {}, &Rate::error);
  }

  std::optional<double> per_call;

 private:
  double time_of(std::span<const Reading> readings) const {
    double time = 0;
    for (const Reading& reading : readings) time += stacks_.samples()[reading.sample].gap;
    return time;
  }

  bool add_guards(FunctionModel& model, std::uint32_t block, std::uint32_t loop, Climb& state) {
    const std::optional<std::vector<Value>> guards = guards_of(stacks_, model, block, loop);
    if (guards) std::ranges::copy(*guards, std::back_inserter(state.guards));
    return guards.has_value();
  }

  // Each call site is timed on its own, since it may pass other arguments.
  std::optional<Rate> climb_to_callers(FunctionModel& model, const Climb& state) {
    is_in_caller_ = true;
    std::map<std::pair<std::uint32_t, Address>, std::vector<Reading>> by_call;
    for (Reading member : state.members) {
      if (!stacks_.frame_of(member).is_called_directly || ++member.frame == frames_with_registers) continue;
      by_call[{stacks_.frame_of(member).module, stacks_.frame_of(member).instruction}].push_back(member);
    }
    double time = 0, iterations = 0, variance = 0;
    for (auto& [call, members] : by_call) {
      const ModelledFrame& caller = stacks_.frame_of(members.front());
      const std::optional<std::vector<Value>> guards = guards_in_caller(model, state.guards, caller);
      if (!guards) continue;
      Climb above{members, state.below, *guards};
      for (NestLevel& level : above.below)
        level.trips = machine_trip_count(*level.model, level.loop, of_samples(level.readings, members));
      if (!add_guards(*caller.model, caller.point.block, caller.loop, above)) continue;
      const std::optional<Rate> rate = climb(*caller.model, caller.loop, std::move(above));
      if (!rate) continue;
      time += time_of(members);
      iterations += time_of(members) * rate->per_second;
      variance += std::pow(time_of(members) * rate->per_second * rate->error, 2);
    }
    if (time < (1 - unmeasured_share / 2) * time_of(state.members)) return std::nullopt;
    return Rate{iterations / time, std::sqrt(variance) / iterations};
  }

  // Only a test of the outermost loop's own trip count may stand between the function's entry and the loop.
  static std::optional<double> iterations_per_call(FunctionModel& model, const Climb& state) {
    double iterations = 1;
    std::set<SymbolId> in_counts;
    for (const NestLevel& level : state.below) {
      if (!level.trips || level.trips->spread > 0.1 || level.trips->error > 0.02) return std::nullopt;
      iterations *= level.trips->mean;
      model.values().involves(model.induction.exit(level.loop)->first_distance, [&](SymbolId id) {
        in_counts.insert(id);
        return false;
      });
    }
    for (const Value guard : state.guards) {
      for (const Term& term : model.values().terms(guard)) {
        if (!in_counts.contains(term.symbol)) return std::nullopt;
      }
    }
    return iterations;
  }

  // The pairs of samples in a loop. `work` gives the hot iterations in each of its own, for a pair.
  template <class Work>
  std::vector<SamplePair> pairs_of(std::span<const Reading> readings, Work work) const {
    const std::vector<RegisterSamples::Sample>& samples = stacks_.samples();
    std::vector<SamplePair> pairs;
    const Reading* previous_end = nullptr;
    for (const Reading& start : readings) {
      if (!start.position) continue;
      // A sample that is in the loop but doesn't show its counter is passed over.
      SamplePair pair;
      const Reading* end = &start;
      bool is_complete = false;
      for (std::uint32_t next = start.sample + 1;
           !is_complete && next < last_ && samples[next].follows(samples[next - 1]); ++next) {
        pair.gap += samples[next].gap;
        const bool stays = ++end != readings.data() + readings.size() && end->sample == next &&
                           stacks_.frame_of(*end).caller == stacks_.frame_of(start).caller;
        if (!stays) end = nullptr;
        is_complete = end == nullptr || end->position;
      }
      const std::optional<double> each = is_complete ? work(start, end) : std::nullopt;
      if (!each || pair.gap <= 0) continue;
      pair.quantum = *each;
      pair.continues = std::exchange(previous_end, end) == &start;
      if (end != nullptr) pair.advance = (*end->position - *start.position) * *each;
      if (start.remaining) pair.remaining = *start.remaining * *each;
      if (start.trips) pair.total = *start.trips * *each;
      pairs.push_back(pair);
    }
    return pairs;
  }

  // From the rate of hot iterations in all the time of an outer loop, to that in the hot loop's own time.
  std::optional<Rate> in_own_time(std::optional<Rate> rate, std::span<const Reading> outer,
                                  const Climb& state) const {
    const double time = time_of(outer), share = time_of(state.members) / time;
    if (!rate || share <= 0) return std::nullopt;
    double squares = 0;
    for (const Reading& reading : outer) squares += std::pow(stacks_.samples()[reading.sample].gap, 2);
    rate->per_second /= share;
    if (rate->per_second > fastest_) return std::nullopt;
    rate->error = std::hypot(rate->error, std::sqrt(std::max(0.0, 1 - share) / share * squares) / time);
    return rate;
  }

  // Whether an inner loop's trip count is the same in consecutive samples of what seems one run of the outer
  // loop. The code can't show it for a count that is passed by reference, as Fortran's are.
  bool is_seen_to_hold(const NestLevel& inner, std::span<const Reading> outer) const {
    std::map<std::tuple<std::uint32_t, std::uint32_t, double>, std::pair<double, std::uint32_t>> last;
    std::size_t compared = 0, equal = 0;
    for (const Reading& reading : outer) {
      const Reading* inside = find_reading(inner.readings, reading.sample);
      if (inside == nullptr || !inside->trips || !reading.trips) continue;
      const RegisterSamples::Sample& sample = stacks_.samples()[reading.sample];
      const auto [entry, is_new] = last.try_emplace({sample.pid, sample.tid, *reading.trips});
      const auto [trips, number] = std::exchange(entry->second, {*inside->trips, sample.number});
      if (is_new || sample.number != number + 1) continue;
      ++compared;
      equal += trips == *inside->trips ? 1 : 0;
    }
    return compared >= least_count_comparisons && equal >= compared - compared / 10;
  }

  std::optional<Rate> by_counter(FunctionModel& model, std::uint32_t loop, const Climb& state) {
    double constant_work = 1, error = 0;
    std::vector<const NestLevel*> varying;
    for (const NestLevel& level : state.below) {
      if (!level.trips) return std::nullopt;
      const Change moves = level.model == &model ? model.induction.change(
                                                       model.induction.exit(level.loop)->first_distance, loop)
                                                 : Change{AccessPattern::irregular};
      // A count that changes steadily, as in a triangle, is right on average between two samples.
      const bool holds_in_pair = moves.is_invariant() ||
                                 (moves.is_regular() && model.parent(level.loop) == loop) ||
                                 (level.trips->spread > 0.1 && is_seen_to_hold(level, readings(model, loop)));
      if (level.trips->spread > 0.02 && holds_in_pair) {
        varying.push_back(&level);
      } else {
        constant_work *= level.trips->mean;
        error = std::hypot(error, level.trips->error, level.trips->spread * level.trips->spread / 2);
      }
    }
    const auto work = [&](const Reading& start, const Reading* end) -> std::optional<double> {
      double product = constant_work;
      for (const NestLevel* level : varying) {
        const Reading* first = find_reading(level->readings, start.sample);
        const Reading* second = end == nullptr ? nullptr : find_reading(level->readings, end->sample);
        if (first == nullptr || !first->trips) return std::nullopt;
        const bool has_both = second != nullptr && second->trips && *end->position >= *start.position;
        product *= has_both ? (*first->trips + *second->trips) / 2 : *first->trips;
      }
      return product;
    };
    const std::span<const Reading> outer = readings(model, loop);
    std::optional<Rate> rate = estimate_rate(pairs_of(outer, work), fastest_);
    if (!rate) return std::nullopt;
    rate->error = std::hypot(rate->error, error);

    // Short runs of the loop give no pairs, and may well be faster, with their data in a cache.
    double in_short_runs = 0;
    for (const Reading& reading : outer) {
      if (reading.trips && *reading.trips * work(reading, nullptr).value_or(1e300) < rate->least_total / 2)
        in_short_runs += stacks_.samples()[reading.sample].gap;
    }
    if (in_short_runs > unmeasured_share * time_of(outer)) return std::nullopt;
    return in_own_time(rate, outer, state);
  }

  std::optional<Rate> by_continuing_counter(const Climb& state, std::uint32_t parent) {
    const NestLevel& hot = state.below[0];
    const std::optional<Counter> counter = continuing_counter(*hot.model, hot.loop);
    // The trip count only says how near the outer loop is to its end, so a rough one will do.
    const std::optional<double> trips = typical_trip_count(*hot.model, hot.loop, hot.readings);
    if (!counter || !trips) return std::nullopt;
    const std::span<const Reading> outer = readings(*hot.model, parent);
    std::vector<Reading> in_hot_iterations(outer.begin(), outer.end());
    for (Reading& reading : in_hot_iterations) {
      const bool is_in_hot = find_reading(hot.readings, reading.sample) != nullptr;
      reading.position = is_in_hot ? stacks_.position(reading, *counter) : std::nullopt;
      if (reading.remaining) *reading.remaining *= *trips;
      if (reading.trips) *reading.trips *= *trips;
    }
    const auto one = [](const Reading&, const Reading*) { return std::optional(1.0); };
    return in_own_time(estimate_rate(pairs_of(in_hot_iterations, one), fastest_), outer, state);
  }

  SampledStacks& stacks_;
  std::uint32_t first_, last_;
  double fastest_;
  bool is_in_caller_ = false;
};

}  // namespace

std::span<const Reading> readings_between(std::span<const Reading> readings, std::uint32_t first,
                                          std::uint32_t last) {
  return {std::ranges::lower_bound(readings, first, {}, &Reading::sample),
          std::ranges::lower_bound(readings, last, {}, &Reading::sample)};
}

IterationRate iteration_rate(SampledStacks& stacks, FunctionModel& model, std::uint32_t loop,
                             std::uint32_t first, std::uint32_t last) {
  double instructions = 0;
  for (const std::uint32_t block : model.body.own_blocks(loop)) {
    if (model.body.always_runs(block, loop))
      instructions += static_cast<double>(model.body.blocks[block].operations.size());
  }
  RateSearch search(stacks, first, last, most_instructions_per_second / std::max(instructions, 1.0));
  Climb state;
  std::ranges::copy_if(search.readings(model, loop), std::back_inserter(state.members),
                       [&](const Reading& reading) { return stacks.frame_of(reading).loop == loop; });
  if (state.members.empty() || !model.execution.is_complete) return {};
  const std::optional<Rate> rate = search.climb(model, loop, std::move(state));
  return {rate ? std::optional(rate->per_second) : std::nullopt, search.per_call};
}

}  // namespace ov::symbols
