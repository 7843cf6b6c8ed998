// Havlak's method. An edge to an ancestor in the depth-first tree closes a loop. Headers are taken deepest
// first: each gathers the descendants that reach one of its back edges, and the loop then collapses into the
// header, so that outer loops see it as one node. That yields the loops that dominators would, without
// computing them, and the irreducible ones too. Nothing recurses.
#include "symbols/loop_forest.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace ov::symbols {
namespace {

struct DepthFirstTree {
  std::vector<std::uint32_t> order;
  std::vector<std::uint32_t> number;  // A node's position in `order`.
  std::vector<std::uint32_t> end;     // The position after its last descendant.
  Graph predecessors;                 // Without the edges into an earlier tree.

  DepthFirstTree(const Graph& graph, std::uint32_t entry)
      : number(graph.size(), none), end(graph.size()), predecessors(graph.size()) {
    search(graph, entry);
    for (std::uint32_t node = 0; node < graph.size(); ++node) search(graph, node);
  }

  bool is_ancestor(std::uint32_t ancestor, std::uint32_t node) const {
    return number[ancestor] <= number[node] && number[node] < end[ancestor];
  }

  void search(const Graph& graph, std::uint32_t root) {
    std::vector<std::pair<std::uint32_t, std::size_t>> path;
    const auto reach = [&](std::uint32_t node) {
      if (number[node] != none) return;
      number[node] = order.size();
      order.push_back(node);
      path.emplace_back(node, 0);
    };
    reach(root);
    while (!path.empty()) {
      const std::uint32_t node = path.back().first;
      const std::size_t edge = path.back().second++;
      if (edge == graph[node].size()) {
        end[node] = order.size();
        path.pop_back();
        continue;
      }
      const std::uint32_t successor = graph[node][edge];
      reach(successor);
      if (number[successor] >= number[root]) predecessors[successor].push_back(node);
    }
  }
};

struct LoopHeaders {
  std::vector<bool> is_header;
  std::vector<std::uint32_t>
      enclosing;  // For each node, the header of the innermost loop that it does not head.
};

LoopHeaders find_headers(DepthFirstTree tree) {
  const std::size_t count = tree.order.size();
  LoopHeaders headers{std::vector<bool>(count), std::vector<std::uint32_t>(count, none)};
  std::vector<std::uint32_t> collapsed(count);
  std::iota(collapsed.begin(), collapsed.end(), 0);
  const auto representative = [&](std::uint32_t node) {
    while (collapsed[node] != node) node = collapsed[node] = collapsed[collapsed[node]];
    return node;
  };

  std::vector<std::uint32_t> pending;
  for (std::size_t position = count; position-- > 0;) {
    const std::uint32_t header = tree.order[position];
    std::vector<std::uint32_t>& entries = tree.predecessors[header];
    const auto latches = std::partition(entries.begin(), entries.end(),
                                        [&](auto from) { return !tree.is_ancestor(header, from); });
    if (latches == entries.end()) continue;
    headers.is_header[header] = true;
    pending.assign(latches, entries.end());
    entries.erase(latches, entries.end());

    while (!pending.empty()) {
      const std::uint32_t node = representative(pending.back());
      pending.pop_back();
      if (node == header) continue;
      collapsed[node] = headers.enclosing[node] = header;
      // An edge from elsewhere is a side entry. To outer loops it enters at the header.
      for (const std::uint32_t from : std::exchange(tree.predecessors[node], {})) {
        (tree.is_ancestor(header, from) ? pending : entries).push_back(from);
      }
    }
  }
  return headers;
}

}  // namespace

LoopForest find_loops(const Graph& graph, std::uint32_t entry) {
  if (graph.empty()) return {};
  const auto [is_header, enclosing] = find_headers(DepthFirstTree(graph, entry));

  Graph children(graph.size());
  std::vector<std::uint32_t> pending;
  for (std::uint32_t node = graph.size(); node-- > 0;) {
    if (is_header[node]) (enclosing[node] == none ? pending : children[enclosing[node]]).push_back(node);
  }
  LoopForest forest{.innermost = std::vector<std::uint32_t>(graph.size(), none)};
  const auto loop_around = [&, &enclosing = enclosing](std::uint32_t node) {
    return enclosing[node] == none ? none : forest.innermost[enclosing[node]];
  };
  while (!pending.empty()) {
    const std::uint32_t header = pending.back();
    pending.pop_back();
    forest.innermost[header] = forest.loops.size();
    forest.loops.push_back({header, loop_around(header), forest.innermost[header] + 1});
    pending.insert(pending.end(), children[header].begin(), children[header].end());
  }
  for (auto loop = forest.loops.rbegin(); loop != forest.loops.rend(); ++loop) {
    if (loop->parent != none)
      forest.loops[loop->parent].end = std::max(forest.loops[loop->parent].end, loop->end);
  }
  for (std::uint32_t node = 0; node < graph.size(); ++node) {
    if (!is_header[node]) forest.innermost[node] = loop_around(node);
  }
  return forest;
}

}  // namespace ov::symbols
