#include "analysis/metrics/outline.h"

#include <numeric>

namespace ov::analysis {
namespace {

constexpr std::uint32_t deepest_outline_function = 32;
constexpr std::size_t most_outline_nodes = 1024;
constexpr std::size_t most_outline_counters = 1 << 21;  // Lanes times slices times nodes, while reading.
constexpr std::size_t most_outline_times = 1 << 16;     // In all lanes, and again in all slices.

// By index into Model::functions: whether it is the application's, and not a library's that works for it.
std::vector<bool> applications_functions(const Model& model, const Inputs& in) {
  const CodeTable& code = in.aggregate.code;
  std::vector<bool> is_own(model.functions.size());
  for (const PathAttribution& attribution : in.aggregate.attributions) {
    const std::uint32_t function = in.function_at[attribution.function];
    if (function == none || model.functions[function].name == "_start") continue;
    if (model.functions[function].kind == profile::FunctionKind::python ||
        (attribution.own_site != none && code.sites[attribution.own_site].function == attribution.function))
      is_own[function] = true;
  }
  return is_own;
}

// The nodes of the call tree that could be in the outline, with their kinds.
std::vector<OutlineNode> outline_candidates(const Model& model, const Inputs& in) {
  const std::vector<bool> is_own = applications_functions(model, in);
  const Tree& tree = model.tree;
  std::vector<std::uint32_t> depths(tree.nodes.size());
  std::vector<OutlineNode> candidates;
  for (std::uint32_t i = 1; i < tree.nodes.size(); ++i) {
    const std::uint32_t function = tree.frames[tree.nodes[i].frame].function;
    depths[i] = depths[tree.nodes[i].parent];
    if (function == none || tree.nodes[i].total == 0) continue;
    const bool is_region = model.functions[function].kind == profile::FunctionKind::named_region;
    if (is_region || (is_own[function] && ++depths[i] <= deepest_outline_function))
      candidates.push_back({.node = i, .is_region = is_region});
  }
  return candidates;
}

// Moves each time under 1 / `most` of the whole to its parent, which leaves at most that many.
std::vector<NodeTime> largest_times(std::vector<Micros> times, const std::vector<OutlineNode>& outline,
                                    std::size_t most) {
  const Micros least = std::max<Micros>(std::accumulate(times.begin(), times.end(), Micros{0}) / most, 1);
  std::vector<NodeTime> kept;
  for (std::uint32_t i = times.size(); i-- > 0;) {
    if (times[i] >= (i == 0 ? 1 : least)) {
      kept.push_back({i, times[i]});
    } else if (i > 0) {
      times[outline[i].parent] += times[i];
    }
  }
  std::ranges::reverse(kept);
  return kept;
}

}  // namespace

OutlineTimes::OutlineTimes(const Model& model, const Inputs& in, std::size_t lanes, std::size_t slices)
    : outline_(1), positions_(model.tree.nodes.size()), slices_(slices) {
  const std::vector<Node>& nodes = model.tree.nodes;
  std::vector<OutlineNode> kept = outline_candidates(model, in);
  // A caller has at least its callee's time, and comes first, so it stays if the callee does.
  sort_hottest_first(
      kept, [&](const OutlineNode& each) { return nodes[each.node].total; }, &OutlineNode::node);
  const std::size_t cells = std::max<std::size_t>(lanes * slices, 1);
  kept.resize(std::min({kept.size(), most_outline_nodes, most_outline_counters / cells}));
  std::ranges::sort(kept, {}, &OutlineNode::node);
  auto next = kept.begin();
  for (std::uint32_t i = 1; i < nodes.size(); ++i) {
    positions_[i] = positions_[nodes[i].parent];
    if (next == kept.end() || next->node != i) continue;
    outline_.emplace_back(*next++).parent = positions_[i];
    positions_[i] = outline_.size() - 1;
  }
  times_.resize(lanes * slices * outline_.size());
}

void OutlineTimes::write_to(Detail& detail) const {
  detail.outline = outline_;
  for (std::size_t slice = 0; slice < slices_; ++slice) {
    std::vector<Micros> all(outline_.size());
    for (std::size_t lane = 0; lane < detail.lanes.size(); ++lane) {
      const auto row = std::span(times_).subspan((lane * slices_ + slice) * all.size(), all.size());
      const std::vector<Micros> own(row.begin(), row.end());
      add_each(all, own);
      detail.lanes[lane].slices[slice].outline =
          largest_times(own, outline_, most_outline_times / (detail.lanes.size() * slices_));
    }
    detail.slices[slice].outline = largest_times(std::move(all), outline_, most_outline_times / slices_);
  }
}

}  // namespace ov::analysis
