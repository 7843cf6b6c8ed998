// Builds the call tree that users see. Call paths differ by instruction, and the tree's nodes only by
// function, so many paths share a node.
#include <bit>

#include "analysis/metrics/tree_walk.h"
#include "analysis/steps.h"

namespace ov::analysis {
namespace {

struct RawNode {
  std::uint32_t parent = none;
  std::uint32_t frame = 0;
  std::uint8_t category = 0;
  bool is_kept = false;  // It has time or another metric, itself or in a descendant.
  Micros self = 0;
  Micros total = 0;
  std::uint64_t samples = 0;
};

// Nodes in the order of their making, before those with nothing in them are dropped.
class RawTree {
 public:
  RawTree(const CodeTable& code, const std::vector<std::uint32_t>& function_at)
      : code_(code), function_at_(function_at), frame_of_function_(code.functions.size(), none) {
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

  std::uint32_t function_child(std::uint32_t parent, std::uint32_t function) {
    std::uint32_t& frame = frame_of_function_[function];
    if (frame == none) {
      frame = frames.size();
      frames.push_back({code_.functions[function].name, FrameKind::function, function_at_[function]});
    }
    return child(parent, frame);
  }

  // The calls that were inlined at a path's last site, outermost first.
  using InlinedCalls = std::vector<const profile::InlinedCall*>;
  InlinedCalls inlined_at(const PathAttribution& attribution) const {
    InlinedCalls calls;
    for (std::uint32_t at = attribution.site == none ? none : code_.sites[attribution.site].inlined;
         at != none; at = code_.inlined_calls[at].parent)
      calls.push_back(&code_.inlined_calls[at]);
    std::ranges::reverse(calls);
    return calls;
  }

  std::uint32_t inlined_child(std::uint32_t parent, std::span<const profile::InlinedCall* const> calls,
                              std::uint32_t function) {
    for (const profile::InlinedCall* call : calls)
      parent = named_child(parent, FrameKind::inlined, call->name, function_at_[function]);
    return parent;
  }

  // The node for a function, and below it those for the calls that were inlined at the site.
  std::uint32_t code_child(std::uint32_t parent, const PathAttribution& attribution) {
    return inlined_child(function_child(parent, attribution.function), inlined_at(attribution),
                         attribution.function);
  }

  bool is_named_region(std::uint32_t node) const { return named_regions_.contains(nodes[node].frame); }
  std::uint32_t region_child(std::uint32_t parent, std::uint32_t function) {
    const std::uint32_t node = function_child(parent, function);
    named_regions_.insert(nodes[node].frame);
    return node;
  }

  std::vector<Frame> frames;
  std::vector<RawNode> nodes;

 private:
  struct MixedHash {
    std::size_t operator()(std::uint64_t key) const { return std::rotl(key * 0x9e3779b97f4a7c15, 32); }
  };

  const CodeTable& code_;
  const std::vector<std::uint32_t>& function_at_;
  std::vector<std::uint32_t> frame_of_function_;
  std::map<std::pair<std::uint32_t, std::string>, std::uint32_t> named_;
  tsl::robin_set<std::uint32_t> named_regions_;  // Frames.
  tsl::robin_map<std::uint64_t, std::uint32_t, MixedHash> children_;
};

// A function that has opened named regions is one frame, with each region below the inlined calls that its
// begin shares with this path.
std::uint32_t resumed_node(RawTree& tree, const ProfileAggregate& aggregate, std::uint32_t path,
                           const std::vector<std::uint32_t>& earlier) {
  const auto parent_of = [&](std::uint32_t child) { return aggregate.sums.paths[child].key.parent; };
  const std::uint32_t function = aggregate.attributions[path].function;
  const RawTree::InlinedCalls calls = tree.inlined_at(aggregate.attributions[path]);
  std::vector<std::pair<std::uint32_t, std::size_t>> regions;  // Innermost first, with the calls above each.
  for (std::size_t shared = calls.size(); aggregate.attributions[path].resumes_opener;) {
    const std::uint32_t region = parent_of(path);
    path = parent_of(region);
    const auto differing = std::ranges::mismatch(
        calls, tree.inlined_at(aggregate.attributions[path]),
        [](const auto* a, const auto* b) { return a->call_line == b->call_line && a->name == b->name; });
    shared = std::min<std::size_t>(shared, differing.in1 - calls.begin());
    regions.emplace_back(aggregate.attributions[region].function, shared);
  }
  std::uint32_t node = tree.function_child(earlier[parent_of(path)], function);
  std::size_t done = 0;
  for (; !regions.empty(); regions.pop_back()) {
    const auto [region, shared] = regions.back();
    node = tree.region_child(
        tree.inlined_child(node, std::span(calls).subspan(done, shared - done), function), region);
    done = shared;
  }
  return tree.inlined_child(node, std::span(calls).subspan(done), function);
}

// The node under which a path's callees stand.
std::uint32_t callees_node(RawTree& tree, const ProfileAggregate& aggregate, std::uint32_t path,
                           const std::vector<std::uint32_t>& earlier) {
  const PathKey& key = aggregate.sums.paths[path].key;
  const PathAttribution& attribution = aggregate.attributions[path];
  const std::uint32_t parent = earlier[key.parent];
  switch (attribution.shown) {
    case Shown::frame:
      return attribution.resumes_opener ? resumed_node(tree, aggregate, path, earlier)
                                        : tree.code_child(parent, attribution);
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
  if (attribution.shown == Shown::leaf) return tree.code_child(callees, attribution);
  if (attribution.shown == Shown::idle)
    return tree.code_child(openmp_marker(0, "[OpenMP idle]"), attribution);
  if (attribution.shown == Shown::region || attribution.shown == Shown::in_region) {
    const std::uint32_t waiting = openmp_marker(callees, "[OpenMP wait]");
    // At the region itself, a path still has the function that opened it, unless that was folded.
    const bool has_frame =
        attribution.shown != Shown::region || attribution.function == CodeTable::openmp_function;
    return has_frame ? tree.code_child(waiting, attribution) : waiting;
  }
  // A named region has no time of its own. That of the function around it gets a second frame of that
  // function.
  if (tree.is_named_region(callees)) {
    std::uint32_t around = callees;
    while (tree.is_named_region(around)) around = tree.nodes[around].parent;
    return tree.child(callees, tree.nodes[around].frame);
  }
  const bool has_no_caller = path == PathSums::unattributed || path == PathSums::unplaced;
  return callees == 0 && !has_no_caller ? tree.code_child(0, attribution) : callees;
}

// A node's own time can be of two categories, as where a wrapper's time joins its caller's: the larger shows.
class NodeCategories {
 public:
  void charge(std::vector<RawNode>& nodes, std::uint32_t number, Category category, Micros time) {
    RawNode& node = nodes[number];
    if (node.self == 0) node.category = index(category);
    auto mixed = mixed_.find(number);
    if (mixed == mixed_.end() && node.category != index(category))
      mixed = mixed_.insert({number, {{node.category, node.self}}}).first;
    node.self += time;
    if (mixed == mixed_.end()) return;
    mixed->second[index(category)] += time;
    node.category =
        std::ranges::max_element(mixed->second, {}, [](const auto& each) { return each.second; })->first;
  }

 private:
  std::map<std::uint32_t, std::map<std::uint8_t, Micros>> mixed_;  // Only the nodes with several categories.
};

// Returns each path's nodes.
std::vector<PathNodes> charge_paths(const ProfileAggregate& aggregate, Clock clock, RawTree& tree) {
  const auto& paths = aggregate.sums.paths;
  std::vector<std::uint32_t> callees(paths.size());
  std::vector<PathNodes> nodes(paths.size(), {none, none, none});
  NodeCategories categories;
  for (std::uint32_t i = 0; i < paths.size(); ++i) {
    const PathAttribution& attribution = aggregate.attributions[i];
    callees[i] = callees_node(tree, aggregate, i, callees);
    const std::uint32_t own = nodes[i][index(Metric::user)] = own_node(tree, i, attribution, callees[i]);
    tree.nodes[own].samples += paths[i].samples;
    // A frame with no time of its own still has a colour.
    if (RawNode& node = tree.nodes[own]; node.self == 0)
      node.category = std::max<std::uint8_t>(node.category, index(attribution.category));
    for (const Metric metric : {Metric::user, Metric::kernel, Metric::blocked}) {
      const Micros time = aggregate.sums.amount(i, metric);
      if (time == 0 || !counts_as_time(metric, clock)) continue;
      std::uint32_t& node = nodes[i][index(metric)];
      if (metric == Metric::kernel) node = tree.named_child(own, FrameKind::kernel, "[kernel]");
      if (metric == Metric::blocked) node = tree.named_child(own, FrameKind::blocked, "[blocked]");
      categories.charge(tree.nodes, node, attribution.category_of(metric), time);
    }
  }
  return nodes;
}

// Adds up the nodes' totals, and lists the children that have anything in them, hottest first.
ChildLists order_children(std::vector<RawNode>& nodes, const std::vector<Frame>& frames) {
  for (std::uint32_t i = nodes.size(); i-- > 0;) {
    RawNode& node = nodes[i];
    node.total += node.self;
    node.is_kept |= node.total > 0;
    if (i == 0 || !node.is_kept) continue;
    nodes[node.parent].total += node.total;
    nodes[node.parent].is_kept = true;
  }
  ChildLists children(nodes.size(),
                      [&](std::uint32_t i) { return nodes[i].is_kept ? nodes[i].parent : none; });
  for (std::uint32_t i = 0; i < nodes.size(); ++i) {
    sort_hottest_first(
        children.of(i), [&](std::uint32_t child) { return nodes[child].total; },
        [&](std::uint32_t child) {
          const Frame& frame = frames[nodes[child].frame];
          return std::tie(frame.name, frame.kind, frame.function);
        });
  }
  return children;
}

}  // namespace

CallTree build_tree(const ProfileAggregate& aggregate, Clock clock, const Job& job,
                    const std::vector<std::uint32_t>& function_at) {
  CallTree calls;
  Tree& tree = calls.tree;
  std::vector<RawNode> nodes;
  std::vector<Frame> frames;
  {  // The raw tree's index is large, and goes before the final nodes are made.
    RawTree raw(aggregate.code, function_at);
    calls.nodes = charge_paths(aggregate, clock, raw);
    nodes = std::move(raw.nodes);
    frames = std::move(raw.frames);
  }
  for_each_amount(aggregate.sums, job, clock, [&](std::size_t path, std::size_t metric, std::uint64_t) {
    if (metric >= time_metrics) nodes[calls.nodes[path][0]].is_kept = true;
  });

  const ChildLists children = order_children(nodes, frames);
  std::vector<std::uint32_t> node_at(nodes.size(), none), frame_at(frames.size(), none);
  tree.nodes.reserve(children.size());
  const auto enter = [&](std::uint32_t i) {
    const RawNode& raw = nodes[i];
    if (frame_at[raw.frame] == none) {
      frame_at[raw.frame] = tree.frames.size();
      tree.frames.push_back(frames[raw.frame]);
    }
    const std::uint32_t parent = i == 0 ? none : node_at[raw.parent];
    const std::uint32_t depth = i == 0 ? 0 : tree.nodes[parent].depth + 1;
    node_at[i] = tree.nodes.size();
    tree.nodes.push_back(
        {parent, frame_at[raw.frame], depth, 0, raw.category, raw.self, raw.total, raw.samples});
  };
  children.walk(enter, [&](std::uint32_t i) { tree.nodes[node_at[i]].end = tree.nodes.size(); });
  for (PathNodes& of_path : calls.nodes) {
    for (std::uint32_t& node : of_path) node = node == none ? none : node_at[node];
  }

  tree.amounts.resize(job.metrics.size());
  for (std::size_t i = time_metrics; i < job.metrics.size(); ++i) {
    if (job.metrics[i].total) tree.amounts[i].resize(tree.nodes.size());
  }
  for_each_amount(aggregate.sums, job, clock,
                  [&](std::size_t path, std::size_t metric, std::uint64_t amount) {
                    if (!tree.amounts[metric].empty()) tree.amounts[metric][calls.nodes[path][0]] += amount;
                  });
  return calls;
}

}  // namespace ov::analysis
