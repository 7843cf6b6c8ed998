#include "symbols/loops/function_body.h"

#include <algorithm>

namespace ov::symbols {

FunctionBody::FunctionBody(const ElfFile& file, const ControlFlow& flow, Address start, unsigned sve_bytes)
    : instructions(*instruction_set(file.machine())),
      start(start),
      forest(flow.forest()),
      blocks(flow.graph().size()) {
  for (std::uint32_t node = 0; node < blocks.size(); ++node) {
    for (const Instruction& each : flow.block(node))
      blocks[node].operations.push_back(instructions.decode(file.at(each.address), each.address, sve_bytes));
    if (!flow.block(node).empty()) block_starts_[flow.block(node).front().address] = node;
    blocks[node].successors = flow.graph()[node];
  }
  if (const std::uint32_t entry = find(start).block; entry != none) put_in_order(entry);
  for (const std::uint32_t node : order) {
    for (const std::uint32_t successor : blocks[node].successors)
      blocks[successor].predecessors.push_back(node);
  }
  find_dominators();
}

// Reverse postorder, by the same depth-first search as found the loops.
void FunctionBody::put_in_order(std::uint32_t entry) {
  std::vector<bool> seen(blocks.size());
  seen[entry] = true;
  for (std::vector<std::pair<std::uint32_t, std::size_t>> path{{entry, 0}}; !path.empty();) {
    const std::uint32_t node = path.back().first;
    const std::size_t edge = path.back().second++;
    if (edge == blocks[node].successors.size()) {
      order.push_back(node);
      path.pop_back();
    } else if (const std::uint32_t next = blocks[node].successors[edge]; !seen[next]) {
      seen[next] = true;
      path.emplace_back(next, 0);
    }
  }
  std::ranges::reverse(order);
  for (std::uint32_t rank = 0; rank < order.size(); ++rank) blocks[order[rank]].rank = rank;
}

// One pass over the forward edges, which is exact unless a loop has several entries.
void FunctionBody::find_dominators() {
  for (const std::uint32_t node : order) {
    std::uint32_t& common = blocks[node].dominator;
    for (std::uint32_t other : blocks[node].predecessors) {
      if (blocks[other].rank >= blocks[node].rank) continue;
      if (common == none) common = other;
      while (common != other) {
        std::uint32_t& later = blocks[common].rank > blocks[other].rank ? common : other;
        later = blocks[later].dominator;
      }
    }
  }
}

FunctionBody::Place FunctionBody::find(Address address) const {
  const auto after = block_starts_.upper_bound(address);
  if (after == block_starts_.begin()) return {};
  const std::uint32_t block = std::prev(after)->second;
  const std::vector<Operation>& operations = blocks[block].operations;
  const auto found = std::prev(std::ranges::upper_bound(operations, address, {}, &Operation::address));
  if (address >= found->address + found->length) return {};
  return {block, static_cast<std::uint32_t>(found - operations.begin())};
}

bool FunctionBody::dominates(std::uint32_t above, std::uint32_t block) const {
  while (block != none && blocks[block].rank > blocks[above].rank) block = blocks[block].dominator;
  return block == above;
}

bool FunctionBody::always_runs(std::uint32_t block, std::uint32_t loop) const {
  return std::ranges::all_of(blocks[forest.loops[loop].header].predecessors, [&](std::uint32_t latch) {
    return !holds(loop, latch) || dominates(block, latch);
  });
}

std::vector<std::uint32_t> FunctionBody::own_blocks(std::uint32_t loop) const {
  std::vector<std::uint32_t> own;
  std::ranges::copy_if(order, std::back_inserter(own),
                       [&](std::uint32_t block) { return forest.innermost[block] == loop; });
  return own;
}

}  // namespace ov::symbols
