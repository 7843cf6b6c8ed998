#include "report/html/call_tree.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "report/strings.h"

namespace ov::report::html {
namespace {

using analysis::Frame;
using analysis::FrameKind;
using analysis::Micros;
using analysis::none;

constexpr std::size_t widest_frame_name = 500;
constexpr std::size_t brief_frame_name = 60;

// Nodes with no more time than this are merged. A node has no more than its parent, so the rest are a tree.
std::optional<Micros> merging_limit(const analysis::Tree& tree) {
  if (tree.nodes.size() <= CallTree::most_nodes) return std::nullopt;
  std::vector<Micros> totals;
  for (const analysis::Node& node : tree.nodes) totals.push_back(node.total);
  std::ranges::nth_element(totals, totals.begin() + CallTree::most_nodes, std::greater());
  return totals[CallTree::most_nodes];
}

std::string_view frame_kind_name(const Frame& frame) {
  if (frame.kind == FrameKind::kernel || frame.kind == FrameKind::blocked) return "leaf";
  return frame.kind == FrameKind::inlined ? "inlined" : "";
}

}  // namespace

Micros four_digits(Micros time) {
  Micros step = 1;
  while (time / step >= 10'000) step *= 10;
  return static_cast<Micros>(rounded_for_page(static_cast<double>(time) / static_cast<double>(step))) * step;
}

CallTree::CallTree(const analysis::Tree& tree, Omissions& omissions)
    : frames_{{"[small calls]", FrameKind::marker}} {
  const std::optional<Micros> limit = merging_limit(tree);
  std::vector<std::uint32_t> frame_positions(tree.frames.size(), none);
  std::vector<std::uint32_t> ancestors;  // For each node of the whole tree, the nearest here, or itself.
  std::map<std::pair<std::uint32_t, std::uint8_t>, std::uint32_t> small_calls;
  std::size_t merged = 0;
  for (const analysis::Node& node : tree.nodes) {
    const std::uint32_t parent = node.parent == none ? none : ancestors[node.parent];
    if (parent != none && limit && node.total <= *limit) {
      const auto [entry, is_new] = small_calls.try_emplace({parent, node.category}, nodes_.size());
      if (is_new) nodes_.push_back({parent, 0, node.category});
      nodes_[entry->second].self += node.self;
      ancestors.push_back(parent);
      positions_.push_back(entry->second);
      ++merged;
      continue;
    }
    if (frame_positions[node.frame] == none) {
      frame_positions[node.frame] = frames_.size();
      frames_.push_back(tree.frames[node.frame]);
    }
    ancestors.push_back(nodes_.size());
    positions_.push_back(nodes_.size());
    nodes_.push_back({parent, frame_positions[node.frame], node.category, node.self});
  }
  if (merged > 0) {
    omissions.push_back(fmt::format("In flame graphs, {} of {} or less are merged into [small calls].",
                                    counted(merged, "call path"), analysis::duration_text(*limit)));
  }
}

void CallTree::write_nodes(JsonWriter& json, const analysis::Model& model) const {
  write_array(json, "names", frames_,
              [](const Frame& frame) { return shorten_name(printable(frame.name), widest_frame_name); });
  write_array(json, "brief_names", frames_, [](const Frame& frame) {
    return frame.name.size() > brief_frame_name ? shorten_name(printable(frame.name), brief_frame_name) : "";
  });
  write_array(json, "kinds", frames_, frame_kind_name);
  write_array(json, "functions", frames_, [](const Frame& frame) { return index_value(frame.function); });
  write_array(json, "modules", frames_, [&](const Frame& frame) {
    const std::uint32_t module = frame.function == none ? none : model.functions[frame.function].module;
    return module == none ? "" : printable(model.modules[module].name);
  });
  // As distances, which are small and repeat.
  write_array(json, "parent_steps", nodes_,
              [&](const Node& node) { return node.parent == none ? 0 : &node - &nodes_[node.parent]; });
  write_array(json, "frames", nodes_, &Node::frame);
  write_array(json, "categories", nodes_, &Node::category);
  write_array(json, "self", nodes_, &Node::self);
}

void CallTree::write_profile(JsonWriter& json, const std::vector<analysis::NodeTime>& profile) const {
  std::map<std::uint32_t, Micros> times;
  for (const auto& [node, time] : profile) times[positions_[node]] += time;
  std::uint32_t previous = 0;
  write_array(json, "node_steps", times,
              [&](const auto& entry) { return entry.first - std::exchange(previous, entry.first); });
  write_array(json, "times", times, [](const auto& entry) { return four_digits(entry.second); });
}

}  // namespace ov::report::html
