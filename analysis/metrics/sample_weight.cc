#include "analysis/metrics/sample_weight.h"

#include <algorithm>

namespace ov::analysis {

double sample_weight(const Model& model) {
  return model.quality.rate_hz.value_or(0) > 0 ? 1e6 / model.quality.rate_hz.value_or(1)
                                               : static_cast<double>(model.total);
}

double sample_weight(const Model& model, Micros cpu, std::uint64_t samples) {
  return std::max(sample_weight(model), samples == 0 ? 0 : share_of(cpu, samples));
}

double sample_weight(const Model& model, const CodeFigures* figures) {
  if (figures == nullptr) return sample_weight(model);
  return sample_weight(model, figures->amount(Metric::user) + figures->amount(Metric::kernel),
                       figures->samples);
}

double heaviest_sample_weight(const Model& model) {
  if (!model.quality.rate_hz) return 0;
  constexpr std::uint64_t well_sampled = 20;
  double heaviest = sample_weight(model);
  for (const Function& function : model.functions) {
    if (function.figures.samples >= well_sampled)
      heaviest = std::max(heaviest, sample_weight(model, &function.figures));
  }
  return heaviest;
}

}  // namespace ov::analysis
