#include "collector/now/stack_ages.h"

namespace ov::collector {

void StackAges::add_sample(std::uint32_t node, profile::Micros time, std::span<const sampler::Node> nodes) {
  if (node == 0 || node >= nodes.size() || latest() >= nodes.size()) return;
  // Climbs both paths to where they meet, and keeps the node of each just below that.
  std::uint32_t old_node = latest(), new_node = node, old_child = 0, new_child = 0;
  while (old_node != new_node) {
    const bool climbs_old = old_node > new_node;
    std::uint32_t& deeper = climbs_old ? old_node : new_node;
    (climbs_old ? old_child : new_child) = deeper;
    const std::uint32_t parent = nodes[deeper].parent;
    deeper = parent < deeper ? parent : 0;
  }
  const auto function_of = [&](std::uint32_t at) {
    return nodes[at].location.bits() - nodes[at].function_offset;
  };
  // Two instructions of one function are the same frame.
  if (old_child != 0 && new_child != 0 && function_of(old_child) == function_of(new_child)) {
    old_node = old_child;
    new_node = new_child;
  }

  profile::Micros shared_since = time;
  for (; !ages_.empty() && ages_.back().node >= old_node; ages_.pop_back()) shared_since = ages_.back().since;
  if (new_node != 0 && new_node != node && shared_since < time) ages_.push_back({new_node, shared_since});
  ages_.push_back({node, new_node == node ? shared_since : time});
}

}  // namespace ov::collector
