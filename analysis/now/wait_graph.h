// Finds a cycle of waits that nothing outside it can end.
#pragma once

#include <cstdint>
#include <vector>

namespace ov::analysis {

struct WaitNode {
  // Otherwise it is held by any one of its targets, as a barrier is. Set where only some of the targets may
  // be awaited and it is unknown which, as in MPI_Waitall: it is then certainly stuck only if all of them
  // are.
  bool needs_all_stuck = false;
  std::vector<std::uint32_t> targets;
};

// Nodes of which each has the next as a target, and the last the first. Empty if no node is certainly stuck.
std::vector<std::uint32_t> find_wait_cycle(const std::vector<WaitNode>& nodes);

}  // namespace ov::analysis
