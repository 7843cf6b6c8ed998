#include "analysis/metrics/rates.h"

#include <algorithm>

namespace ov::analysis {
namespace {

using profile::EventRole;

// The parts of a FLOP count add up. Two events for cycles are the same cycles.
std::optional<double> count_of_role(const Model& model, const EventCounts& counts, EventRole role) {
  std::optional<double> sum;
  for (std::size_t i = 0; i < model.events.size(); ++i) {
    const EventTotal& event = model.events[i];
    if (event.role != role) continue;
    if (!event.count || event.partial) return std::nullopt;
    sum = sum.value_or(0) + event.weight * static_cast<double>(counts[i]);
    if (role != EventRole::flops) break;
  }
  return sum;
}

std::optional<double> gigaflops_over(const Model& model, const EventCounts& counts, Micros time) {
  const std::optional<double> flops = count_of_role(model, counts, EventRole::flops);
  if (!flops || time == 0) return std::nullopt;
  return *flops / static_cast<double>(time) / 1e3;
}

}  // namespace

bool has_role(const Model& model, EventRole role) {
  return std::ranges::count(model.events, role, &EventTotal::role) > 0;
}

EventCounts event_totals(const Model& model) {
  EventCounts counts;
  for (const EventTotal& event : model.events) counts.push_back(event.count.value_or(0));
  return counts;
}

std::optional<double> instructions_per_cycle(const Model& model, const EventCounts& counts) {
  const auto instructions = count_of_role(model, counts, EventRole::instructions);
  const auto cycles = count_of_role(model, counts, EventRole::cycles);
  if (!instructions || !cycles || *cycles == 0) return std::nullopt;
  return *instructions / *cycles;
}

std::optional<double> gigaflops(const Model& model, const Metrics& metrics) {
  return gigaflops_over(model, metrics.events, metrics.max_inclusive);
}

std::optional<double> gigaflops(const Model& model, const Thread& thread) {
  return gigaflops_over(model, thread.events, thread.activity.time);
}

std::optional<double> gigaflops(const Model& model) {
  return gigaflops_over(model, event_totals(model),
                        model.run.wall - std::min(model.run.wall, model.quality.paused));
}

}  // namespace ov::analysis
