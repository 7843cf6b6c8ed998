#include "analysis/metrics/rates.h"

#include <algorithm>

namespace ov::analysis {
namespace {

using profile::EventRole;

std::optional<double> gigaflops_over(const Model& model, const Amounts& counts, Micros time) {
  const std::optional<double> flops = count_of_role(model, counts, EventRole::flops);
  if (!flops || time == 0) return std::nullopt;
  return *flops / static_cast<double>(time) / 1e3;
}

}  // namespace

// The parts of a FLOP count add up. Two events for cycles are the same cycles.
std::optional<double> count_of_role(const Model& model, const Amounts& counts, EventRole role) {
  std::optional<double> sum;
  for (std::size_t i = 0; i < model.metrics.size(); ++i) {
    const MetricTotal& event = model.metrics[i];
    if (event.role != role) continue;
    if (!event.total || event.partial) return std::nullopt;
    sum = sum.value_or(0) + event.weight * static_cast<double>(counts[i]);
    if (role != EventRole::flops) break;
  }
  return sum;
}

bool has_role(const Model& model, EventRole role) {
  return std::ranges::count(model.metrics, role, &MetricTotal::role) > 0;
}

Amounts metric_totals(const Model& model) {
  Amounts counts;
  for (const MetricTotal& event : model.metrics) counts.push_back(event.total.value_or(0));
  return counts;
}

std::optional<double> instructions_per_cycle(const Model& model, const Amounts& counts) {
  const auto instructions = count_of_role(model, counts, EventRole::instructions);
  const auto cycles = count_of_role(model, counts, EventRole::cycles);
  if (!instructions || !cycles || *cycles == 0) return std::nullopt;
  return *instructions / *cycles;
}

std::optional<double> gigaflops(const Model& model, const CodeFigures& figures) {
  return gigaflops_over(model, figures.amounts, figures.max_inclusive);
}

std::optional<double> gigaflops(const Model& model, const Thread& thread) {
  return gigaflops_over(model, thread.amounts, thread.activity.time);
}

std::optional<double> gigaflops(const Model& model) {
  if (model.excerpt && model.quality.paused > 0) return std::nullopt;  // When it was paused is not known.
  return gigaflops_over(model, metric_totals(model),
                        model.run.wall - std::min(model.run.wall, model.quality.paused));
}

}  // namespace ov::analysis
