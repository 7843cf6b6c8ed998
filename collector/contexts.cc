#include "collector/contexts.h"

namespace ov::collector {

Contexts::Contexts() : by_node_{0}, representatives_{0}, new_{profile::Context{}} {}

std::uint32_t Contexts::of_node(std::uint32_t node, const SharedView& view) {
  if (node < by_node_.size() && by_node_[node] != profile::none) return by_node_[node];
  const std::span<const sampler::Node> nodes = view.nodes();
  if (node >= nodes.size()) return profile::none;
  if (by_node_.size() <= node) by_node_.resize(node + 1, profile::none);

  // A parent is always older than its child, so this ends.
  std::vector<std::uint32_t> missing;
  while (by_node_[node] == profile::none) {
    missing.push_back(node);
    node = nodes[node].parent;
    if (node >= missing.back()) return profile::none;
  }

  std::uint32_t context = by_node_[node];
  for (; !missing.empty(); missing.pop_back()) {
    const sampler::CodeLocation place = nodes[missing.back()].place;
    const std::uint32_t module = module_of(place);
    if (place.kind() == ContextKind::root || (module != profile::none && module >= view.modules().size())) {
      return profile::none;
    }
    if (module != profile::none) modules_named_ = std::max<std::size_t>(modules_named_, module + 1);
    const std::uint32_t parent = std::exchange(context, representatives_.size());
    const std::uint64_t function = place.bits() - nodes[missing.back()].function_offset;
    new_.push_back({parent, place.kind(), module, place.address()});
    representatives_.push_back(
        by_caller_and_function_.try_emplace({parent, function}, context).first->second);
    by_node_[missing.back()] = context;
  }
  return context;
}

}  // namespace ov::collector
