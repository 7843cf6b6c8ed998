#pragma once

#include <cstdint>
#include <vector>

#include "profile/schema.h"

namespace ov::symbols {

using profile::none;

// The successors of each node.
using Graph = std::vector<std::vector<std::uint32_t>>;

struct LoopForest {
  struct Loop {
    std::uint32_t header = 0;
    std::uint32_t parent = none;
    std::uint32_t end = 0;  // It is followed by the loops inside it, up to this index.
  };
  std::vector<Loop> loops;               // In preorder; siblings in the order of their headers.
  std::vector<std::uint32_t> innermost;  // For each node: a loop, or `none`.

  bool contains(std::uint32_t loop, std::uint32_t node) const {
    return loop <= innermost[node] && innermost[node] < loops[loop].end;
  }
};

// Every cycle lies in a loop. Where a header dominates its loop, that is the natural loop. A loop with
// several entries is headed by the one that a depth-first search meets first. Nodes that `entry` does not
// reach get loops among themselves, and change nothing about the others.
LoopForest find_loops(const Graph& graph, std::uint32_t entry);

}  // namespace ov::symbols
