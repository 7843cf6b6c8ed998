#include "collector/instances/sample_history.h"

#include <bit>

namespace ov::collector {

std::span<const SampleHistory::Sample> SampleHistory::between(std::uint32_t from_ms, std::uint32_t to_ms) {
  if (ordered_ != samples_.size()) combine(samples_, ordered_);
  ordered_ = samples_.size();
  return {std::ranges::upper_bound(samples_, from_ms, {}, &Sample::time_ms),
          std::ranges::upper_bound(samples_, std::max(from_ms, to_ms), {}, &Sample::time_ms)};
}

void SampleHistory::forget_detail_before(std::uint32_t now_ms) {
  if (samples_.size() < limit_) return;
  for (Sample& sample : samples_) {
    const std::uint32_t age = now_ms - std::min(now_ms, sample.time_ms);
    sample.time_ms &= ~(std::bit_floor(age / resolution | 1) - 1);
  }
  combine(samples_);
  // With very many threads or call paths, the older half gives up first the one and then the other.
  for (const bool keeps_nodes : {true, false}) {
    if (samples_.size() <= most_samples) break;
    for (Sample& sample : std::span(samples_).first(samples_.size() - most_samples / 2)) {
      sample.thread = any_thread;
      if (!keeps_nodes) sample.node = 0;
    }
    combine(samples_);
  }
  ordered_ = samples_.size();
  limit_ = std::max(first_limit, 2 * samples_.size());
}

}  // namespace ov::collector
