#include <algorithm>
#include <map>

#include "analysis/compare/figures.h"
#include "analysis/compare/matching.h"

namespace ov::analysis {
namespace {

// Parents come before their children, in no other order.
std::vector<PairedNode> unite_trees(const std::array<const Model*, 2>& models) {
  std::vector<PairedNode> united(1);
  Matcher matcher;
  std::map<std::tuple<FrameKind, std::uint32_t, std::string_view>, std::uint32_t> frame_numbers;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t> children;
  for (std::size_t side = 0; side < models.size(); ++side) {
    const Tree& tree = models[side]->tree;
    const std::vector<std::uint32_t> functions = matcher.add(*models[side]).functions;
    std::vector<std::uint32_t> frames;
    for (const Frame& frame : tree.frames) {
      const bool matched = frame.kind == FrameKind::function && frame.function != none;
      const std::tuple key(frame.kind, matched ? functions[frame.function] : none,
                           matched ? std::string_view() : std::string_view(frame.name));
      frames.push_back(frame_numbers.try_emplace(key, frame_numbers.size()).first->second);
    }
    std::vector<std::uint32_t> places(tree.nodes.size());
    for (std::uint32_t i = 0; i < tree.nodes.size(); ++i) {
      const Node& node = tree.nodes[i];
      if (i > 0) {
        places[i] =
            children.try_emplace({places[node.parent], frames[node.frame]}, united.size()).first->second;
        if (places[i] == united.size())
          united.push_back({.parent = places[node.parent], .depth = node.depth});
      }
      PairedNode& paired = united[places[i]];
      paired.name = tree.frames[node.frame].name;
      paired.kind = tree.frames[node.frame].kind;
      paired.nodes[side] = std::min(paired.nodes[side], i);
      paired.self[side] += node.self;
      paired.total[side] += node.total;
    }
  }
  return united;
}

}  // namespace

std::vector<PairedNode> pair_trees(const Model& before, const Model& after) {
  std::vector<PairedNode> united = unite_trees({&before, &after});
  std::vector<std::vector<std::uint32_t>> children(united.size());
  std::vector<std::uint32_t> sizes(united.size(), 1);
  for (std::uint32_t i = united.size() - 1; i > 0; --i) {
    children[united[i].parent].push_back(i);
    sizes[united[i].parent] += sizes[i];
  }
  std::vector<PairedNode> ordered;
  std::vector<std::uint32_t> places(united.size());
  for (std::vector<std::uint32_t> pending{0}; !pending.empty();) {
    const std::uint32_t next = pending.back();
    pending.pop_back();
    places[next] = ordered.size();
    PairedNode& node = ordered.emplace_back(std::move(united[next]));
    if (node.parent != none) node.parent = places[node.parent];
    node.end = places[next] + sizes[next];
    const auto first = static_cast<double>(node.total[0]), second = static_cast<double>(node.total[1]);
    node.change =
        change_of(first, second, sampling_variance(before, first, 1) + sampling_variance(after, second, 1));
    std::ranges::stable_sort(children[next], {},
                             [&](std::uint32_t i) { return united[i].total[0] + united[i].total[1]; });
    pending.insert(pending.end(), children[next].begin(), children[next].end());
  }
  return ordered;
}

}  // namespace ov::analysis
