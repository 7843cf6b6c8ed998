#include "analysis/memory/memory_sums.h"

#include <algorithm>
#include <array>
#include <map>

#include "analysis/memory/thresholds.h"
#include "analysis/model/basics.h"

namespace ov::analysis {
namespace {

using profile::MemoryReading;

// Growth is judged in the last four fifths of the time, since the first may be for setting up.
constexpr std::size_t growth_parts = 5;
using GrowthLevels = std::array<const MemoryReading*, growth_parts - 1>;

// For each of those parts of the time until `end`, the reading that `is_better` than the others. Nothing if a
// part has none.
std::optional<GrowthLevels> levels_until(const profile::Table<MemoryReading>& readings, Micros end,
                                         const auto& is_better) {
  GrowthLevels levels{};
  for (const MemoryReading& reading : readings) {
    const std::size_t part = reading.time * growth_parts / (end + 1);
    if (part == 0 || part >= growth_parts) continue;
    if (levels[part - 1] == nullptr || is_better(reading, *levels[part - 1])) levels[part - 1] = &reading;
  }
  return std::ranges::count(levels, nullptr) == 0 ? std::optional(levels) : std::nullopt;
}

// The median of the slopes, if each step from one part to the next is large enough.
std::optional<SteadyGrowth> steady_rise(const GrowthLevels& levels, std::uint64_t MemoryReading::*size) {
  const double least_step =
      std::max<double>(threshold::least_growth_step,
                       threshold::least_growth_step_share * static_cast<double>(levels.back()->*size));
  std::array<double, growth_parts - 2> slopes{};
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    const auto step = static_cast<double>(excess(levels[i + 1]->*size, levels[i]->*size));
    if (step < least_step) return std::nullopt;
    slopes[i] = 1e6 * step / static_cast<double>(levels[i + 1]->time - levels[i]->time);
  }
  std::ranges::sort(slopes);
  return SteadyGrowth{slopes[slopes.size() / 2], levels.back()->*size - levels.front()->*size};
}

bool is_counted_at_end(const profile::Memory& memory, Micros life) {
  return memory.peak &&
         reaches(memory.peak->time, threshold::growth_lasts_until * threshold::growth_lasts_until, life);
}

// What the call paths at the peak say of the growth.
struct GrowthEvidence {
  std::uint64_t placed = 0;
  std::uint64_t kept = 0;      // See kept_bytes.
  std::uint64_t repeated = 0;  // The part of that in paths that were taking memory earlier too, or hold most.
};

GrowthEvidence weigh_holders(const profile::MemoryPeak& peak) {
  std::map<std::uint32_t, profile::MemoryHolder> by_context;
  for (const profile::MemoryHolder& holder : peak.holders) {
    profile::MemoryHolder& sum = by_context[holder.context];
    sum.bytes += holder.bytes, sum.early_bytes += holder.early_bytes, sum.late_bytes += holder.late_bytes;
  }
  GrowthEvidence evidence;
  for (const auto& [context, holder] : by_context) {
    evidence.placed += holder.bytes;
    evidence.kept += kept_bytes(holder);
    const bool is_repeated = holder.early_bytes > 0 || holder.late_bytes > 0 || 2 * holder.bytes > peak.bytes;
    if (is_repeated) evidence.repeated += kept_bytes(holder);
  }
  return evidence;
}

}  // namespace

std::optional<SteadyGrowth> find_growth(const profile::Memory& memory, Micros life) {
  // A program may free everything as it ends, so the time that counts ends at its highest.
  const MemoryReading* top = nullptr;
  for (const MemoryReading& reading : memory.readings) {
    if (2 * reading.time >= life && (top == nullptr || reading.highest > top->highest)) top = &reading;
  }
  if (top == nullptr || top->time < threshold::shortest_growth ||
      !reaches(top->time, threshold::growth_lasts_until, life)) {
    return std::nullopt;
  }
  const auto highs = levels_until(memory.readings, top->time,
                                  [](const auto& a, const auto& b) { return a.highest > b.highest; });
  const auto lows = levels_until(memory.readings, top->time,
                                 [](const auto& a, const auto& b) { return a.lowest < b.lowest; });
  const auto mapped = levels_until(memory.readings, top->time,
                                   [](const auto& a, const auto& b) { return a.mapped > b.mapped; });
  if (!highs || !lows || !mapped) return std::nullopt;
  std::optional<SteadyGrowth> growth = steady_rise(*highs, &MemoryReading::highest);
  if (!growth) growth = steady_rise(*lows, &MemoryReading::lowest);
  if (!growth) return std::nullopt;
  const auto explains = [&](std::uint64_t bytes, double share_of_time = 1) {
    return reaches(bytes, threshold::explains_growth * share_of_time, growth->bytes);
  };
  // One array that is filled as the run goes on was allocated once.
  if (!explains(excess(mapped->back()->mapped, mapped->front()->mapped))) return std::nullopt;

  // A temporary that is larger in each step raises the highest readings, but is given back.
  const bool stays = steady_rise(*lows, &MemoryReading::lowest).has_value();
  const GrowthEvidence evidence =
      is_counted_at_end(memory, life) ? weigh_holders(*memory.peak) : GrowthEvidence{};
  if (evidence.placed == 0 || 2 * evidence.placed < memory.peak->bytes) return stays ? growth : std::nullopt;
  // Kept bytes are from three eighths of the time, and the growth from three fifths.
  constexpr double kept_share = 5.0 / 8;
  const bool is_kept = explains(std::min(evidence.kept, lows->back()->lowest), kept_share);
  const bool is_one_after_another = is_kept && !explains(evidence.repeated, kept_share);
  return (stays || is_kept) && !is_one_after_another ? growth : std::nullopt;
}

MemorySums sum_memory(const profile::Process& process, const std::vector<std::uint32_t>& paths) {
  const profile::Memory& memory = process.memory;
  MemorySums sums{.readings = memory.readings,
                  .peak_bytes = process.status.peak_rss_bytes,
                  .limit = memory.limit,
                  .growth = find_growth(memory, process.status.end),
                  .holders_show_growth = is_counted_at_end(memory, process.status.end)};
  for (const MemoryReading& reading : memory.readings)
    sums.peak_bytes = std::max(sums.peak_bytes.value_or(0), reading.highest);
  thin_out(sums.readings, MemorySums::most_readings);
  sums.readings.shrink_to_fit();
  if (!memory.peak) return sums;
  sums.peak_bytes = std::max(sums.peak_bytes.value_or(0), memory.peak->bytes);
  sums.holders = memory.peak->holders;
  for (profile::MemoryHolder& holder : sums.holders) holder.context = paths[holder.context];
  return sums;
}

}  // namespace ov::analysis
