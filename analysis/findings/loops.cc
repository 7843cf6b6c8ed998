#include <algorithm>

#include "analysis/findings/kinds.h"
#include "analysis/loops/code_facts.h"
#include "analysis/loops/thresholds.h"

namespace ov::analysis {
namespace {

// Where no model says what a fix is worth, this share of the loop's time ranks the finding.
constexpr double unmodelled_loop_gain = 0.2;

struct LoopGain {
  double share = unmodelled_loop_gain;  // Of the loop's time.
  bool is_modelled = false;
  bool is_by_options = false;  // The same rebuild fixes every loop of its kind.
};

std::optional<LoopGain> modelled_gain(const HotLoop& loop, const auto& cycles_after,
                                      bool is_by_options = false) {
  if (!loop.bound) return LoopGain{};
  const double share = loop.gain_at(std::invoke(cycles_after, *loop.bound));
  return share < threshold::least_loop_gain ? std::nullopt
                                            : std::optional(LoopGain{share, true, is_by_options});
}

double fully_vectorised_cycles(const LoopBound& bound) {
  return bound.what_if_cycles[static_cast<std::size_t>(WhatIf::fully_vectorised)];
}

bool fits_inner_cache(const HotLoop& loop) {
  return loop.cache_level && *loop.cache_level >= 1 && *loop.cache_level <= 2;
}

// A loop that waits for memory gains nothing from vectors. Without a bound, that must be ruled out otherwise.
bool is_limited_by_core(const HotLoop& loop) {
  if (!loop.bound) return !loop.limit && fits_inner_cache(loop);
  return loop.limit == LoopLimit::arithmetic || loop.limit == LoopLimit::loads ||
         loop.limit == LoopLimit::stores || loop.limit == LoopLimit::instructions;
}

// Code that was built without optimisation has a finding of its own, and prebuilt code can't be changed.
bool can_be_changed(const Model& model, const HotLoop& hot) {
  const Loop& loop = model.loops[hot.loop];
  const Function& function = model.functions[loop.function];
  return !hot.assembly.empty() && loop.figures.categories[index(Category::exe)] > 0 &&
         !is_prebuilt(model.modules[function.module]) && !build_options(function.producer).unoptimised;
}

bool is_innermost(const Model& model, const HotLoop& hot) {
  const LoopKind kind = model.loops[hot.loop].kind;
  return kind == LoopKind::single || kind == LoopKind::innermost;
}

// A compiler leaves the last few iterations of a vector loop to a scalar copy, which has the same lines.
bool is_remainder(const Model& model, const Loop& loop) {
  return std::ranges::any_of(model.hot_loops.loops, [&](const HotLoop& hot) {
    const Loop& other = model.loops[hot.loop];
    return &other != &loop && hot.unrolled > 1U && other.function == loop.function &&
           other.parent == loop.parent && other.first_line == loop.first_line && loop.first_line != 0;
  });
}

// `gain_of` gives nothing for a loop without the fault.
template <class Kind>
void propose_for_loops(const Model& model, Proposals& proposals, const auto& gain_of) {
  if (model.quality.samples < least_samples) return;
  Kind evidence;
  LoopGain best;
  double most = 0, by_options = 0;
  for (std::uint32_t i = 0; i < model.hot_loops.loops.size(); ++i) {
    const HotLoop& loop = model.hot_loops.loops[i];
    if (!can_be_changed(model, loop) || is_mostly_in_kernel(model.loops[loop.loop].figures)) continue;
    const std::optional<LoopGain> gain = gain_of(loop);
    if (!gain) continue;
    const double time = gain->share * loop.wall_time;
    if (gain->is_by_options) by_options += time;
    evidence.has_others = most > 0;
    if (time > most) most = time, best = *gain, evidence.hot_loop = i;
  }
  if (most == 0) return;
  propose(proposals, evidence,
          {best.is_by_options ? by_options : most,
           best.is_modelled ? std::optional(SavingBasis::estimated) : std::nullopt});
}

}  // namespace

bool gains_by_reciprocals(const HotLoop& loop) {
  return loop.bound &&
         loop.bound->cycles_with_reciprocals < threshold::gain_by_reciprocals * loop.bound->cycles;
}

bool only_lacks_options(const HotLoop& loop) {
  return loop.obstacle == Obstacle::unknown || loop.obstacle == Obstacle::errno_check ||
         loop.obstacle == Obstacle::reduction;
}

void StridedAccess::find(const Model& model, Proposals& proposals) {
  propose_for_loops<StridedAccess>(model, proposals, [](const HotLoop& loop) -> std::optional<LoopGain> {
    if (loop.limit != LoopLimit::strided_access) return std::nullopt;
    if (!loop.own_cycles) return LoopGain{};
    // A sum along the new inner loop is still a chain, unless the loop has it only because of the order.
    const bool loses_chain = std::ranges::any_of(
        loop.accesses, [](const ArrayAccess& access) { return !access.wastes_cache_lines; });
    return modelled_gain(
        loop, [&](const LoopBound& bound) { return loses_chain ? bound.port_cycles : bound.cycles; });
  });
}

void ChainedLoop::find(const Model& model, Proposals& proposals) {
  propose_for_loops<ChainedLoop>(model, proposals, [&](const HotLoop& loop) -> std::optional<LoopGain> {
    if (loop.limit != LoopLimit::dependency_chain) return std::nullopt;
    const ChainKind kind = loop.bound->chain_kind;
    // A sum that is in vectors has been split already.
    if (kind == ChainKind::reduction && loop.vector_pct > 100 * threshold::vector_sum) return std::nullopt;
    if (kind == ChainKind::reduction || kind == ChainKind::through_memory)
      return modelled_gain(loop, &LoopBound::cycles_with_split_chain);
    // A true recurrence can only be interleaved with others, so there must be a sign that others exist.
    const bool has_others = model.loops[loop.loop].parent != none || !loop.accesses.empty();
    const bool is_worth_it = loop.bound->cycles > 2 * loop.bound->port_cycles &&
                             (loop.vector_pct || kind == ChainKind::pointer_chase);
    return has_others && is_worth_it ? std::optional(LoopGain{}) : std::nullopt;
  });
}

void SlowArithmetic::find(const Model& model, Proposals& proposals) {
  propose_for_loops<SlowArithmetic>(model, proposals, [](const HotLoop& loop) -> std::optional<LoopGain> {
    if (loop.limit == LoopLimit::calls && 2 * loop.in_math_library > loop.time + loop.in_callees &&
        loop.time > 0)
      return LoopGain{unmodelled_loop_gain * static_cast<double>(loop.in_math_library) /
                      static_cast<double>(loop.time)};
    if (loop.limit != LoopLimit::division) return std::nullopt;
    if (gains_by_reciprocals(loop)) return modelled_gain(loop, &LoopBound::cycles_with_reciprocals);
    return only_lacks_options(loop) ? modelled_gain(loop, fully_vectorised_cycles).value_or(LoopGain{})
                                    : LoopGain{};
  });
}

void MemoryBound::find(const Model& model, Proposals& proposals) {
  propose_for_loops<MemoryBound>(model, proposals, [](const HotLoop& loop) {
    const bool waits = loop.limit == LoopLimit::memory ||
                       (loop.limit == LoopLimit::indirect_access && !fits_inner_cache(loop));
    return waits && loop.footprint_bytes ? std::optional(LoopGain{}) : std::nullopt;
  });
}

void NarrowVectors::find(const Model& model, Proposals& proposals) {
  propose_for_loops<NarrowVectors>(model, proposals, [&](const HotLoop& loop) -> std::optional<LoopGain> {
    const std::optional<profile::Processor>& processor = model.hot_loops.processor;
    if (!processor || loop.vector_pct < 100 * threshold::mostly || !is_limited_by_core(loop) ||
        loop.vector_bits >= processor->vector_bits)
      return std::nullopt;
    // Compilers choose half of AVX-512's width on purpose, and a target that they were given has had its say.
    if (loop.vector_bits > 128U ||
        build_options(model.functions[model.loops[loop.loop].function].producer).has_target)
      return std::nullopt;
    return modelled_gain(
        loop,
        [](const LoopBound& bound) { return std::max(fully_vectorised_cycles(bound), bound.cycles / 2); },
        true);
  });
}

void ShortLoop::find(const Model& model, Proposals& proposals) {
  propose_for_loops<ShortLoop>(model, proposals, [&](const HotLoop& loop) -> std::optional<LoopGain> {
    if (loop.limit != LoopLimit::short_loop || !is_innermost(model, loop)) return std::nullopt;
    if (is_remainder(model, model.loops[loop.loop])) return std::nullopt;
    // Starting it again and again is most of what the loop around it does.
    const std::uint32_t parent = model.loops[loop.loop].parent;
    return LoopGain{unmodelled_loop_gain +
                    (parent == none
                         ? 0
                         : std::min(1.0, percent(model.loops[parent].figures.exclusive, loop.time) / 100))};
  });
}

void ScalarLoop::find(const Model& model, Proposals& proposals) {
  propose_for_loops<ScalarLoop>(model, proposals, [&](const HotLoop& loop) -> std::optional<LoopGain> {
    if (loop.vector_pct.value_or(100) >= 100 * threshold::scalar_loop || !is_innermost(model, loop) ||
        !is_limited_by_core(loop))
      return std::nullopt;
    const std::optional<LoopGain> gain = modelled_gain(loop, fully_vectorised_cycles);
    if (!gain || !only_lacks_options(loop))
      return gain ? std::optional(LoopGain{std::min(gain->share, unmodelled_loop_gain)}) : gain;
    const BuildOptions options = build_options(model.functions[model.loops[loop.loop].function].producer);
    return LoopGain{
        gain->share, gain->is_modelled,
        options.gcc && options.recorded && !options.has_o3 && loop.obstacle != Obstacle::reduction};
  });
}

}  // namespace ov::analysis
