// What limits a loop. Near its bound, that is whatever sets the bound. Well above it, the loop waits for
// something that the model leaves out, and its accesses, trip count and branches say what.
#include "analysis/loops/code_facts.h"
#include "analysis/loops/thresholds.h"

namespace ov::analysis {
namespace {

constexpr std::uint32_t main_memory = 0;

bool is_beyond(const std::optional<std::uint32_t>& cache_level, std::uint32_t level) {
  return cache_level && (*cache_level == main_memory || *cache_level > level);
}

// A strided access brings in a whole line for each element, and the lines of one run must outgrow a cache.
bool is_strided(const HotLoop& loop, std::uint32_t beyond_level) {
  return std::ranges::any_of(loop.accesses, [&](const ArrayAccess& access) {
    return access.wastes_cache_lines &&
           is_beyond(loop.own_cycles ? access.cache_level : access.swept_level, beyond_level);
  });
}

bool is_indirect(const HotLoop& loop, std::uint32_t beyond_level) {
  return std::ranges::any_of(loop.accesses, [&](const ArrayAccess& access) {
    return access.pattern != AccessPattern::regular && is_beyond(access.cache_level, beyond_level);
  });
}

// A loop that works block by block covers its whole arrays in the end, but its rate shows that a cache feeds
// it.
bool outruns_memory(const HotLoop& loop) {
  const auto& rates = threshold::streamed_bytes_per_cycle;
  return loop.own_cycles && loop.cache_level == 0U &&
         loop.memory_cycles * rates.front() > threshold::most_bytes_per_cycle * *loop.own_cycles;
}

// Streaming its bytes from where they are must explain a good part of its time. A core gets far less than the
// usual rate when its neighbours use the memory too.
bool waits_for_bytes(const HotLoop& loop, double least, bool is_slow) {
  if (least == 0 || loop.memory_cycles == 0 || outruns_memory(loop)) return false;
  if (is_slow) {
    return is_beyond(loop.cache_level, 1) &&
           loop.memory_cycles >= threshold::least_streaming_share * *loop.own_cycles &&
           (loop.memory_cycles >= least / 2 || is_beyond(loop.cache_level, 2));
  }
  if (!is_beyond(loop.cache_level, 2)) return false;
  // Without a rate, only its own loops can show that it doesn't work block by block.
  if (!loop.own_cycles) {
    return loop.swept_level == loop.cache_level && loop.memory_cycles >= threshold::clearly_longer * least;
  }
  return *loop.own_cycles > threshold::clearly_longer * least &&
         loop.memory_cycles >= threshold::whole_streaming_share * *loop.own_cycles;
}

}  // namespace

std::optional<LoopLimit> limit_of(const HotLoop& loop) {
  if (loop.in_callees > loop.time) return LoopLimit::calls;
  const bool is_short = loop.trip_count && *loop.trip_count <= threshold::short_trip_count &&
                        loop.operations &&
                        loop.operations->instructions * *loop.trip_count <= threshold::reorder_window / 2;
  const bool is_long = loop.trip_count >= threshold::long_strided_run;
  const bool can_swap = loop.better_inner_loop != none;
  const double least = loop.bound ? loop.bound->cycles : 0;
  const bool is_compared = loop.bound && loop.own_cycles;
  const bool is_slow = is_compared && *loop.own_cycles > threshold::near_bound * least;
  // Swapping the loops also breaks a chain, such as the sum of a column.
  const bool is_chain = loop.bound && loop.bound->cause == LoopLimit::dependency_chain;
  if (!is_short && ((is_slow || (is_chain && can_swap)) ? is_strided(loop, 1)
                                                        : !is_compared && is_long && is_strided(loop, 2)))
    return LoopLimit::strided_access;
  if (is_slow && is_indirect(loop, 1)) return LoopLimit::indirect_access;
  if (is_chain && loop.bound->chain_kind == ChainKind::pointer_chase) return LoopLimit::dependency_chain;

  if (waits_for_bytes(loop, least, is_slow)) return LoopLimit::memory;
  if (is_short) return LoopLimit::short_loop;
  if (!loop.bound) return std::nullopt;
  const auto is_conditional = [](const AssemblyLine& line) {
    return line.frequency == Frequency::usually || line.frequency == Frequency::sometimes;
  };
  if (is_slow && std::ranges::any_of(loop.assembly, is_conditional)) return LoopLimit::branches;
  if (is_compared && *loop.own_cycles > 2 * threshold::near_bound * least) return std::nullopt;
  // Without a rate, the bound is the limit only if the loop is seen to have no reason to wait.
  const auto may_wait = [](const ArrayAccess& access) {
    return access.stride_bytes != 0 && !access.cache_level;
  };
  const bool is_far =
      is_beyond(loop.cache_level, 2) && (loop.memory_cycles > least / 2 || is_indirect(loop, 1));
  if (!is_compared && (is_far || std::ranges::any_of(loop.accesses, may_wait))) return std::nullopt;
  return loop.bound->cause;
}

double HotLoop::gain_at(double cycles) const {
  const double now = own_cycles.value_or(std::max(bound->cycles, memory_cycles));
  // What keeps it from its bound now is taken to stay in proportion, as far as the model's own error goes.
  // Time beyond that has another cause, and stays.
  const double factor = std::min(now / bound->cycles, threshold::near_bound);
  double then = std::max(cycles * factor + now - factor * bound->cycles, memory_cycles);
  // Swapped loops are other code, which often loads and stores what is now kept in a register.
  if (limit == LoopLimit::strided_access)
    then = std::max(cycles * threshold::near_bound, memory_cycles_in_order);
  return std::clamp(1 - then / now, 0.0, 1.0);
}

}  // namespace ov::analysis
