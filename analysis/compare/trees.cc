#include "analysis/compare/trees.h"

#include <algorithm>
#include <map>

#include "analysis/compare/figures.h"

namespace ov::analysis {
namespace {

// What turns a function's thread time into its figure in the table.
struct TimeScale {
  double factor = 1;
  double variance = 1;  // Of each microsecond of that figure.
};

std::vector<TimeScale> time_scales(const Study& study, std::size_t run) {
  const Model& model = study.runs[run].model;
  std::vector<TimeScale> scales(study.runs[run].source.functions.size());
  for (const StudyObject& function : study.functions) {
    const InRun& here = function.runs[run];
    if (here.time <= 0) continue;
    const CodeFigures* const figures = study.figures(function, run);
    const auto thread_time = static_cast<double>(figures->time);
    const double variance = sample_weight(model, figures) * variance_factor(here.coverage_pct);
    scales[here.index] = function.rebalanced
                             ? TimeScale{here.slowest / thread_time, variance}
                             : TimeScale{here.time / thread_time, variance / rank_count(model)};
  }
  return scales;
}

class UnitedTree {
 public:
  void add(const Study& study, std::size_t run, std::size_t side, double divisor) {
    const StudyRun& own = study.runs[run];
    const Tree& tree = own.model.tree;
    const std::vector<TimeScale> scales = time_scales(study, run);
    const double workers = std::max(own.model.run.workers, 1U);
    std::vector<std::uint32_t> positions(tree.nodes.size()), owners(tree.nodes.size(), none);
    for (std::uint32_t i = 1; i < tree.nodes.size(); ++i) {
      const Node& node = tree.nodes[i];
      const Frame& frame = tree.frames[node.frame];
      const std::uint32_t function = own.source.frames[node.frame];
      owners[i] = function != none || frame.kind == FrameKind::marker ? function : owners[node.parent];
      // An OpenMP body that joined its function is no call of it.
      const bool is_joined = function != none && function == owners[node.parent] &&
                             frame.name != own.source.functions[function].name;
      const Key key = function != none ? Key{own.identities[function], ""} : Key{none, frame.name};
      positions[i] = is_joined ? positions[node.parent] : child(positions[node.parent], key);

      PairedNode& paired = nodes_[positions[i]].paired;
      paired.name = function != none ? own.source.functions[function].name : frame.name;
      if (!is_joined) paired.kind = frame.kind, paired.functions[side] = frame.function;
      nodes_[positions[i]].is_in[side] = true;
      const TimeScale scale =
          owners[i] != none ? scales[owners[i]] : TimeScale{1 / workers, sample_weight(own.model) / workers};
      const double time = static_cast<double>(node.self) * scale.factor;
      paired.self[side] += time / divisor;
      if (frame.kind != FrameKind::blocked) paired.variance += time * scale.variance / (divisor * divisor);
    }
    least_variance_ +=
        sampling_variance(sample_weight(own.model), 0, rank_count(own.model)) / (divisor * divisor);
  }

  std::vector<PairedNode> in_order() {
    std::vector<std::uint32_t> by_level{0};
    for (std::size_t i = 0; i < by_level.size(); ++i) {
      restore_tail_callers(by_level[i]);
      for (const auto& [key, callee] : nodes_[by_level[i]].children) by_level.push_back(callee);
    }
    for (; !by_level.empty(); by_level.pop_back()) add_up(nodes_[by_level.back()]);

    std::vector<PairedNode> ordered;
    for (std::vector<std::uint32_t> pending{0}; !pending.empty();) {
      UnitedNode& next = nodes_[pending.back()];
      pending.pop_back();
      for (const auto& [key, callee] : next.children) {
        nodes_[callee].paired.parent = ordered.size();
        pending.push_back(callee);
      }
      std::ranges::stable_sort(std::span(pending).last(next.children.size()), {}, [&](std::uint32_t i) {
        return nodes_[i].paired.total[0] + nodes_[i].paired.total[1];
      });
      ordered.push_back(std::move(next.paired));
    }
    return ordered;
  }

 private:
  using Key = std::pair<std::uint32_t, std::string_view>;  // A function's identity, or else a frame's name.

  struct UnitedNode {
    PairedNode paired;
    std::array<bool, 2> is_in{};
    std::map<Key, std::uint32_t> children;
  };

  std::uint32_t child(std::uint32_t parent, const Key& key) {
    const std::uint32_t node = nodes_[parent].children.try_emplace(key, nodes_.size()).first->second;
    if (node == nodes_.size()) nodes_.emplace_back();
    return node;
  }

  // A call that ends a function becomes a jump in some builds, and the caller then has no frame. So where
  // only one run has `parent > f`, and only the other has `parent > caller > f`, those are one path.
  void restore_tail_callers(std::uint32_t parent) {
    std::map<Key, std::uint32_t>& children = nodes_[parent].children;
    for (const auto& [caller_key, caller] : children) {
      for (const auto& [key, callee] : nodes_[caller].children) {
        const auto bare = children.find(key);
        if (key.first == none || key == caller_key || bare == children.end()) continue;
        const std::array<bool, 2> in_one = nodes_[callee].is_in, in_other = nodes_[bare->second].is_in;
        if (in_one[0] == in_other[0] || in_one[1] == in_other[1]) continue;
        move_subtree(bare->second, callee);
        children.erase(bare);
      }
    }
  }

  void move_subtree(std::uint32_t root, std::uint32_t new_root) {
    for (std::vector pending{std::pair{root, new_root}}; !pending.empty();) {
      const UnitedNode& from = nodes_[pending.back().first];
      UnitedNode& to = nodes_[pending.back().second];
      pending.pop_back();
      for (const std::size_t side : {0, 1}) {
        if (!to.is_in[side]) to.paired.functions[side] = from.paired.functions[side];
        to.is_in[side] = to.is_in[side] || from.is_in[side];
        to.paired.self[side] += from.paired.self[side];
      }
      to.paired.variance += from.paired.variance;
      for (const auto& [key, callee] : from.children) {
        if (const auto [same, is_new] = to.children.try_emplace(key, callee); !is_new)
          pending.emplace_back(callee, same->second);
      }
    }
  }

  // Its children have their totals.
  void add_up(UnitedNode& node) const {
    PairedNode& paired = node.paired;
    paired.total = paired.self;
    for (const auto& [key, callee] : node.children) {
      for (const std::size_t side : {0, 1}) paired.total[side] += nodes_[callee].paired.total[side];
      paired.variance += nodes_[callee].paired.variance;
    }
    paired.change = change_of(paired.total[0], paired.total[1], paired.variance + least_variance_);
  }

  std::vector<UnitedNode> nodes_{1};
  double least_variance_ = 0;
};

}  // namespace

std::vector<PairedNode> pair_trees(const Study& study, std::size_t other) {
  UnitedTree tree;
  tree.add(study, 0, 0, study.runs[other].ideal_speedup.value_or(1));
  tree.add(study, other, 1, 1);
  return tree.in_order();
}

}  // namespace ov::analysis
