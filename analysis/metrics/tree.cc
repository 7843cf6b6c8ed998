// From call paths, which tell instructions apart, to the one tree that users see, which tells frames apart.
#include <bit>

#include "analysis/draft.h"

namespace ov::analysis {
namespace {

// Nodes in the order of their making, before those with nothing in them are dropped.
class RawTree {
 public:
  explicit RawTree(const Draft& draft)
      : draft_(draft), frame_of_function_(draft.aggregate.code.functions.size(), none) {
    frames.push_back({"[all]"});
    nodes.emplace_back();
  }

  std::uint32_t child(std::uint32_t parent, std::uint32_t frame) {
    const auto [entry, is_new] = children_.try_emplace(std::uint64_t{parent} << 32 | frame, nodes.size());
    if (is_new) nodes.push_back({.parent = parent, .frame = frame});
    return entry->second;
  }

  std::uint32_t named_child(std::uint32_t parent, FrameKind kind, const std::string& name,
                            std::uint32_t function = none) {
    const auto [entry, is_new] = named_.try_emplace({function, name}, frames.size());
    if (is_new) frames.push_back({name, kind, function});
    return child(parent, entry->second);
  }

  // The node for a function, and below it those for the calls that were inlined at the site.
  std::uint32_t code_child(std::uint32_t parent, const PathAttribution& attribution) {
    const CodeTable& code = draft_.aggregate.code;
    const std::uint32_t function = draft_.function_at[attribution.function];
    std::uint32_t& frame = frame_of_function_[attribution.function];
    if (frame == none) {
      frame = frames.size();
      frames.push_back({code.functions[attribution.function].name, FrameKind::function, function});
    }
    std::uint32_t node = child(parent, frame);
    if (attribution.site == none) return node;
    std::vector<std::uint32_t> calls;
    for (std::uint32_t at = code.sites[attribution.site].inlined; at != none;
         at = code.inlined_calls[at].parent)
      calls.push_back(at);
    for (; !calls.empty(); calls.pop_back()) {
      node = named_child(node, FrameKind::inlined, code.inlined_calls[calls.back()].name, function);
    }
    return node;
  }

  std::vector<Frame> frames;
  std::vector<Node> nodes;

 private:
  struct MixedHash {
    std::size_t operator()(std::uint64_t key) const { return std::rotl(key * 0x9e3779b97f4a7c15, 32); }
  };

  const Draft& draft_;
  std::vector<std::uint32_t> frame_of_function_;
  std::map<std::pair<std::uint32_t, std::string>, std::uint32_t> named_;
  tsl::robin_map<std::uint64_t, std::uint32_t, MixedHash> children_;
};

// The node under which a path's callees stand.
std::uint32_t callees_node(RawTree& tree, const PathKey& key, const PathAttribution& attribution,
                           const std::vector<std::uint32_t>& earlier) {
  const std::uint32_t parent = earlier[key.parent];
  switch (attribution.shown) {
    case Shown::frame:
      return tree.code_child(parent, attribution);
    case Shown::marker:
      return tree.named_child(parent, FrameKind::marker,
                              key.step == Step::truncated ? "[truncated]" : "[Python]");
    case Shown::region:
      return earlier[attribution.before_openmp];
    case Shown::idle:
      return 0;
    default:
      return parent;
  }
}

// The node for a path's own time.
std::uint32_t own_node(RawTree& tree, std::uint32_t path, const PathAttribution& attribution,
                       std::uint32_t callees) {
  const auto openmp_marker = [&](std::uint32_t parent, const char* name) {
    const std::uint32_t node = tree.named_child(parent, FrameKind::marker, name);
    tree.nodes[node].category = index(Category::omp);
    return node;
  };
  if (attribution.shown == Shown::idle)
    return tree.code_child(openmp_marker(0, "[OpenMP idle]"), attribution);
  if (attribution.shown == Shown::region || attribution.shown == Shown::in_region) {
    const std::uint32_t waiting = openmp_marker(callees, "[OpenMP wait]");
    return attribution.shown == Shown::region ? waiting : tree.code_child(waiting, attribution);
  }
  const bool has_no_caller = path == PathSums::unattributed || path == PathSums::unplaced;
  return callees == 0 && !has_no_caller ? tree.code_child(0, attribution) : callees;
}

// A node's own time can be of two categories, as where a wrapper's time joins its caller's: the larger shows.
struct NodeCategories {
  std::map<std::pair<std::uint32_t, Category>, Micros> times;

  void charge(RawTree& tree, std::uint32_t node, Category category, Micros time) {
    tree.nodes[node].self += time;
    times[{node, category}] += time;
  }

  void settle(RawTree& tree) const {
    std::vector<Micros> largest(tree.nodes.size());
    for (const auto& [key, time] : times) {
      if (time <= largest[key.first]) continue;
      largest[key.first] = time;
      tree.nodes[key.first].category = index(key.second);
    }
  }
};

void charge_paths(Draft& draft, RawTree& tree) {
  const ProfileAggregate& aggregate = draft.aggregate;
  const auto& paths = aggregate.sums.paths;
  std::vector<std::uint32_t> callees(paths.size());
  NodeCategories categories;
  draft.nodes.resize(paths.size(), {none, none, none});
  for (std::uint32_t i = 0; i < paths.size(); ++i) {
    const PathAttribution& attribution = aggregate.attributions[i];
    callees[i] = callees_node(tree, paths[i].key, attribution, callees);
    PathNodes& nodes = draft.nodes[i];
    const std::uint32_t own = nodes[index(Metric::user)] = own_node(tree, i, attribution, callees[i]);
    tree.nodes[own].samples += paths[i].samples;
    // A frame with no time of its own still has a colour.
    tree.nodes[own].category = std::max<std::uint8_t>(tree.nodes[own].category, index(attribution.category));
    for (const Metric metric : {Metric::user, Metric::kernel, Metric::blocked}) {
      const Micros time = aggregate.sums.amount(i, metric);
      if (time == 0 || !counts_as_time(metric, draft.options.clock)) continue;
      std::uint32_t& node = nodes[index(metric)];
      if (metric == Metric::kernel) node = tree.named_child(own, FrameKind::kernel, "[kernel]");
      if (metric == Metric::blocked) node = tree.named_child(own, FrameKind::blocked, "[blocked]");
      categories.charge(tree, node, attribution.category_of(metric), time);
    }
  }
  categories.settle(tree);
}

// Which raw nodes have an amount of some metric that is no time.
std::vector<bool> find_counted_nodes(const Draft& draft, std::size_t nodes) {
  std::vector<bool> counted(nodes);
  for (const MetricSums& metric : std::span(draft.aggregate.sums.metrics).subspan(time_metrics)) {
    for (std::size_t path = 0; path < metric.by_path.size(); ++path) {
      if (metric.by_path[path] > 0) counted[draft.nodes[path][0]] = true;
    }
  }
  return counted;
}

std::vector<std::vector<std::uint32_t>> order_children(RawTree& raw, const std::vector<bool>& counted) {
  std::vector<std::vector<std::uint32_t>> children(raw.nodes.size());
  for (std::uint32_t i = raw.nodes.size(); i-- > 0;) {
    Node& node = raw.nodes[i];
    node.total += node.self;
    if (i > 0 && (node.total > 0 || counted[i] || !children[i].empty())) {
      raw.nodes[node.parent].total += node.total;
      children[node.parent].push_back(i);
    }
    sort_hottest_first(
        children[i], [&](std::uint32_t child) { return raw.nodes[child].total; },
        [&](std::uint32_t child) {
          const Frame& frame = raw.frames[raw.nodes[child].frame];
          return std::tie(frame.name, frame.kind, frame.function);
        });
  }
  return children;
}

}  // namespace

void build_tree(Draft& draft) {
  RawTree raw(draft);
  charge_paths(draft, raw);

  Tree& tree = draft.model.tree;
  std::vector<std::uint32_t> node_at(raw.nodes.size(), none), frame_at(raw.frames.size(), none);
  const auto enter = [&](std::uint32_t i) {
    Node node = raw.nodes[i];
    if (frame_at[node.frame] == none) {
      frame_at[node.frame] = tree.frames.size();
      tree.frames.push_back(raw.frames[node.frame]);
    }
    node.frame = frame_at[node.frame];
    if (i > 0) {
      node.parent = node_at[node.parent];
      node.depth = tree.nodes[node.parent].depth + 1;
    }
    node.self_pct = percent(node.self, draft.model.total);
    node.total_pct = percent(node.total, draft.model.total);
    node_at[i] = tree.nodes.size();
    tree.nodes.push_back(node);
  };
  walk_tree(order_children(raw, find_counted_nodes(draft, raw.nodes.size())), enter,
            [&](std::uint32_t i) { tree.nodes[node_at[i]].end = tree.nodes.size(); });
  for (PathNodes& nodes : draft.nodes) {
    for (std::uint32_t& node : nodes) node = node == none ? none : node_at[node];
  }
  tree.amounts.resize(draft.model.metrics.size());
  for (std::size_t i = time_metrics; i < draft.metric_at.size(); ++i) {
    if (!draft.model.metrics[draft.metric_at[i]].total) continue;
    std::vector<std::uint64_t>& by_node = tree.amounts[draft.metric_at[i]];
    const std::vector<std::uint64_t>& by_path = draft.aggregate.sums.metrics[i].by_path;
    by_node.resize(tree.nodes.size());
    for (std::size_t path = 0; path < by_path.size(); ++path) {
      if (by_path[path] > 0) by_node[draft.nodes[path][0]] += by_path[path];
    }
  }
}

}  // namespace ov::analysis
