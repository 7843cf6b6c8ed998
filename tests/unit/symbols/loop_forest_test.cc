#include "symbols/loop_forest.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <set>

namespace ov::symbols {
namespace {

using Nodes = std::set<std::uint32_t>;

// Node 0 reaches every node.
Graph random_graph() {
  Graph graph(*rc::gen::inRange(1, 16));
  const auto node_below = [](std::uint32_t end) { return *rc::gen::resize(100, rc::gen::inRange(0U, end)); };
  for (std::uint32_t node = 1; node < graph.size(); ++node) graph[node_below(node)].push_back(node);
  for (std::uint32_t edges = node_below(graph.size() * 2); edges > 0; --edges) {
    std::vector<std::uint32_t>& successors = graph[node_below(graph.size())];
    successors.insert(successors.begin() + node_below(successors.size() + 1), node_below(graph.size()));
  }
  return graph;
}

// The nodes at the end of a path of one edge or more, whose every step is allowed.
template <class Allowed>
Nodes reachable(const Graph& graph, std::uint32_t start, Allowed allowed) {
  Nodes reached;
  for (std::vector<std::uint32_t> pending{start}; !pending.empty();) {
    const std::uint32_t node = pending.back();
    pending.pop_back();
    for (const std::uint32_t next : graph[node]) {
      if (allowed(node, next) && reached.insert(next).second) pending.push_back(next);
    }
  }
  return reached;
}

bool dominates(const Graph& graph, std::uint32_t above, std::uint32_t node) {
  if (above == 0 || above == node) return true;
  return node != 0 && !reachable(graph, 0, [&](auto, auto to) { return to != above; }).contains(node);
}

Nodes members(const LoopForest& forest, std::uint32_t loop) {
  Nodes nodes;
  for (std::uint32_t node = 0; node < forest.innermost.size(); ++node) {
    if (forest.contains(loop, node)) nodes.insert(node);
  }
  return nodes;
}

template <class Allowed>
bool has_cycle(const Graph& graph, Allowed allowed) {
  for (std::uint32_t node = 0; node < graph.size(); ++node) {
    if (reachable(graph, node, allowed).contains(node)) return true;
  }
  return false;
}

TEST(LoopForest, LoopsAreCyclesAndEveryCycleRepeatsOne) {
  EXPECT_TRUE(rc::check([] {
    const Graph graph = random_graph();
    const LoopForest forest = find_loops(graph, 0);
    for (std::uint32_t loop = 0; loop < forest.loops.size(); ++loop) {
      const auto inside = [&](auto, auto to) { return forest.contains(loop, to); };
      for (const auto node : members(forest, loop))
        RC_ASSERT(reachable(graph, node, inside) == members(forest, loop));
      const std::uint32_t parent = forest.loops[loop].parent;
      RC_ASSERT(forest.innermost[forest.loops[loop].header] == loop);
      RC_ASSERT(parent == none || (parent < loop && forest.loops[loop].end <= forest.loops[parent].end));
    }
    RC_ASSERT(!has_cycle(graph, [&](auto from, auto to) {
      const std::uint32_t loop = forest.innermost[to];
      return loop == none || forest.loops[loop].header != to || !forest.contains(loop, from);
    }));
  }));
}

TEST(LoopForest, ReducibleGraphsHaveTheLoopsThatDominatorsGive) {
  EXPECT_TRUE(rc::check([] {
    const Graph graph = random_graph();
    RC_PRE(!has_cycle(graph, [&](auto from, auto to) { return !dominates(graph, to, from); }));
    std::map<std::uint32_t, Nodes> natural;
    for (std::uint32_t header = 0; header < graph.size(); ++header) {
      for (std::uint32_t node = 0; node < graph.size(); ++node) {
        const auto dominated = [&](auto from, auto) { return dominates(graph, header, from); };
        if (reachable(graph, node, dominated).contains(header)) natural[header].insert(node);
      }
    }
    const LoopForest forest = find_loops(graph, 0);
    std::map<std::uint32_t, Nodes> found;
    for (std::uint32_t loop = 0; loop < forest.loops.size(); ++loop)
      found[forest.loops[loop].header] = members(forest, loop);
    RC_ASSERT(found == natural);
  }));
}

TEST(LoopForest, UnreachableCodeChangesNothing) {
  EXPECT_TRUE(rc::check([] {
    Graph graph = random_graph();
    std::vector<std::uint32_t> expected = find_loops(graph, 0).innermost;
    graph.push_back({*rc::gen::inRange<std::uint32_t>(0, graph.size())});
    expected.push_back(none);
    RC_ASSERT(find_loops(graph, 0).innermost == expected);
  }));
}

TEST(LoopForest, ALoopWithTwoEntriesIsOneLoop) {
  EXPECT_EQ(find_loops({{1, 2}, {2}, {1, 3}, {}}, 0).innermost,
            (std::vector<std::uint32_t>{none, 0, 0, none}));
}

TEST(LoopForest, DepthIsNoLimit) {
  constexpr std::uint32_t depth = 50'000;
  Graph graph(2 * depth);
  for (std::uint32_t node = 0; node + 1 < graph.size(); ++node) graph[node].push_back(node + 1);
  for (std::uint32_t level = 0; level < depth; ++level) graph[2 * depth - 1 - level].push_back(level);
  const LoopForest forest = find_loops(graph, 0);
  ASSERT_EQ(forest.loops.size(), depth);
  EXPECT_EQ(forest.innermost[depth], depth - 1);
  EXPECT_EQ(forest.loops.back().parent, depth - 2);
}

}  // namespace
}  // namespace ov::symbols
