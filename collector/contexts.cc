#include "collector/contexts.h"

namespace ov::collector {

Contexts::Contexts(const SharedView& view, const ProcessFolder& process)
    : names_(view, process), by_node_{0}, representatives_{0}, new_{profile::Context{}} {}

std::uint32_t Contexts::add(const profile::Context& context, std::uint64_t function) {
  const std::uint32_t number = representatives_.size();
  new_.push_back(context);
  representatives_.push_back(
      by_caller_and_function_.try_emplace({context.parent, function}, number).first->second);
  return number;
}

// The tree has a node for each instruction of a named frame, and the file a context for each line.
std::uint32_t Contexts::add_named(std::uint32_t parent, FrameNames::Line line) {
  const auto [entry, is_new] = by_caller_and_line_.try_emplace(
      {parent, std::uint64_t{line.frame} << 32 | line.line}, representatives_.size());
  if (!is_new) return entry->second;
  return add(
      {.parent = parent, .kind = ContextKind::named, .named_frame = line.frame, .line = line.line},
      sampler::CodeLocation(ContextKind::frame, sampler::CodeLocation::named_module, line.frame).bits());
}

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
    const sampler::CodeLocation location = nodes[missing.back()].location;
    if (const std::optional<FrameNames::Line> line = names_.at(location)) {
      by_node_[missing.back()] = context = add_named(context, *line);
      continue;
    }
    const std::uint32_t module = module_of(location);
    if (location.kind() == ContextKind::root ||
        (module != profile::none && module >= view.modules().size())) {
      return profile::none;
    }
    if (module != profile::none) modules_named_ = std::max<std::size_t>(modules_named_, module + 1);
    const std::uint64_t function = location.bits() - nodes[missing.back()].function_offset;
    by_node_[missing.back()] = context =
        add({context, location.kind(), module, location.address()}, function);
  }
  return context;
}

}  // namespace ov::collector
