#include "analysis/now/wait_graph.h"

#include <algorithm>

namespace ov::analysis {

std::vector<std::uint32_t> find_wait_cycle(const std::vector<WaitNode>& nodes) {
  // A node with no target is free, and frees others in turn. Those that are left are stuck.
  std::vector<std::vector<std::uint32_t>> waiters(nodes.size());
  std::vector<std::size_t> holds(nodes.size());  // How many more of its targets must come free.
  std::vector<std::uint32_t> freed;
  for (std::uint32_t node = 0; node < nodes.size(); ++node) {
    const std::vector<std::uint32_t>& targets = nodes[node].targets;
    for (const std::uint32_t target : targets) waiters[target].push_back(node);
    holds[node] = nodes[node].needs_all_stuck ? std::min<std::size_t>(targets.size(), 1) : targets.size();
    if (holds[node] == 0) freed.push_back(node);
  }
  for (std::size_t next = 0; next < freed.size(); ++next) {
    for (const std::uint32_t waiter : waiters[freed[next]]) {
      if (holds[waiter] > 0 && --holds[waiter] == 0) freed.push_back(waiter);
    }
  }

  const auto is_stuck = [&](std::uint32_t node) { return holds[node] > 0; };
  std::uint32_t node =
      std::ranges::find_if(holds, [](std::size_t count) { return count > 0; }) - holds.begin();
  if (node == nodes.size()) return {};
  std::vector<std::uint32_t> walked;
  std::vector<bool> is_walked(nodes.size());
  for (; !is_walked[node]; node = *std::ranges::find_if(nodes[node].targets, is_stuck)) {
    is_walked[node] = true;
    walked.push_back(node);
  }
  return {std::ranges::find(walked, node), walked.end()};
}

}  // namespace ov::analysis
