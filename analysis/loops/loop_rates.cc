#include "analysis/loops/loop_rates.h"

#include <cmath>

#include "analysis/loops/code_facts.h"
#include "analysis/loops/thresholds.h"
#include "analysis/metrics/rates.h"

namespace ov::analysis {
namespace {

using profile::EventRole;

double cpu_seconds(const CodeFigures& figures) {
  return static_cast<double>(figures.amount(Metric::user) + figures.amount(Metric::kernel)) / 1e6;
}

// An OpenMP region may be over long before the next sample, but its runs are counted. Each thread of its team
// calls the region's body once in each.
std::optional<double> rate_from_regions(const Model& model, const StoredLoop& stored, const HotLoop& hot) {
  const Loop& loop = model.loops[hot.loop];
  const Function& body = model.functions[loop.function];
  if (!stored.iterations_per_call || body.kind != profile::FunctionKind::outlined || !loop.loops.empty() ||
      model.level == Level::thread || model.quality.paused > 0 || hot.in_callees > 0) {
    return std::nullopt;
  }
  const auto region = std::ranges::find(model.openmp.regions, body.name, &Region::name);
  const auto has_name = [&](const auto& each) { return each.name == body.name; };
  if (region == model.openmp.regions.end() || std::ranges::count_if(model.openmp.regions, has_name) > 1 ||
      std::ranges::count_if(model.functions, has_name) > 1 ||
      loop.figures.threads != region->max_team * region->processes) {
    return std::nullopt;
  }
  const double error = std::sqrt((1 - hot.coverage_pct / 100) / static_cast<double>(loop.figures.samples));
  if (!(error <= threshold::region_rate_error) || loop.figures.samples < threshold::region_rate_samples)
    return std::nullopt;
  return static_cast<double>(region->count) * region->max_team * *stored.iterations_per_call /
         cpu_seconds(loop.figures);
}

// An event's count for each second in a loop that has no others inside it.
std::optional<double> counted_per_second(const Model& model, const HotLoop& hot, EventRole role) {
  const Loop& loop = model.loops[hot.loop];
  const std::optional<double> count = count_of_role(model, loop.figures.amounts, role);
  if (!count || *count <= 0 || !loop.loops.empty() || loop.figures.samples < threshold::least_counter_samples)
    return std::nullopt;
  return *count / cpu_seconds(loop.figures);
}

}  // namespace

void add_rates(const Model& model, const StoredLoop& stored, HotLoop& loop) {
  const OperationCounts counts = count_operations(stored);
  const std::optional<double> counted_flops = counted_per_second(model, loop, EventRole::flops);
  const auto is_certain = [](const profile::LoopInstruction& each) {
    return each.frequency == Frequency::always || each.frequency == Frequency::never;
  };
  const bool has_one_path = std::ranges::all_of(stored.record->instructions, is_certain);
  std::optional<double> rate;
  const auto take = [&](RateSource source, std::optional<double> per_second) {
    if (!rate && per_second) rate = per_second, loop.rate_source = source;
  };
  if (const auto instructions = counted_per_second(model, loop, EventRole::instructions);
      instructions && has_one_path && counts.calls == 0)
    take(RateSource::counters, *instructions / counts.instructions);
  if (counted_flops && loop.has_fixed_work && counts.flops > 0)
    take(RateSource::counters, *counted_flops / counts.flops);
  take(RateSource::registers, stored.iterations_per_s);
  take(RateSource::regions, rate_from_regions(model, stored, loop));
  if (counted_flops) loop.gigaflops = *counted_flops / 1e9;
  if (!rate) return;

  if (loop.unrolled) loop.iterations_per_s = *rate * *loop.unrolled;
  if (loop.has_fixed_work && !loop.gigaflops) loop.gigaflops = *rate * counts.flops / 1e9;
  double conditional_bytes = 0;
  for (std::size_t i = 0; i < stored.operations.size(); ++i) {
    const profile::LoopInstruction& instruction = stored.record->instructions[i];
    if (!is_certain(instruction) && instruction.memory == profile::MemoryRole::array &&
        stored.operations[i].memory)
      conditional_bytes += stored.operations[i].memory->bytes;
  }
  if (const double bytes = counts.bytes_loaded + counts.bytes_stored;
      counts.calls == 0 && conditional_bytes <= threshold::conditional_work * bytes)
    loop.gigabytes_per_s = *rate * bytes / 1e9;

  std::optional<double> clock_hz = counted_per_second(model, loop, EventRole::cycles);
  if (!clock_hz) clock_hz = stored.processor->clock_hz;
  if (!clock_hz) return;
  loop.cycles_per_iteration = loop.per_iteration(*clock_hz / *rate);
  // The rate takes in all that it calls, and in_callees leaves out callees' loops.
  if (counts.calls == 0) loop.own_cycles = *clock_hz / *rate;
}

}  // namespace ov::analysis
