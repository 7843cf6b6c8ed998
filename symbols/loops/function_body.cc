#include "symbols/loops/function_body.h"

#include <algorithm>

namespace ov::symbols {

namespace {

// A compiler that sees a callee keeps values in the registers that the callee leaves alone, whatever the
// calling convention says.
class ChangedRegisters {
 public:
  ChangedRegisters(FunctionMap& functions, const InstructionSet& instructions)
      : functions_(functions), instructions_(instructions) {}

  RegisterSet by(const Instruction& call, int depth = 0) {
    constexpr std::uint64_t max_callee_bytes = 8192;
    const RegisterSet any = ~instructions_.preserved;
    if ((call.flow != Flow::call && !call.jumps()) || call.target == 0 || depth > 2) return any;
    const auto [entry, is_new] = known_.try_emplace(call.target, any);
    const Part callee = is_new ? functions_.part_at(call.target) : Part{};
    if (!is_new || callee.stub || callee.range.size() > max_callee_bytes) return entry->second;
    std::vector<Instruction> code;
    functions_.architecture()->decode_range(functions_.file(), callee.range, code);
    RegisterSet changed;
    for (const Instruction& each : code) {
      const bool leaves = each.jumps() ? !callee.range.contains(each.target)
                          : each.flow == Flow::leave
                              ? each.target != 0
                              : each.flow == Flow::call || each.flow == Flow::call_through_slot ||
                                    each.flow == Flow::indirect_jump;
      changed |= leaves ? by(each, depth + 1)
                        : instructions_.decode(functions_.file().at(each.address), each.address, 0).writes;
      if ((changed & any) == any) break;
    }
    return entry->second = (changed.set(flags_register) | instructions_.changed_by_calling) & any;
  }

 private:
  FunctionMap& functions_;
  const InstructionSet& instructions_;
  std::map<Address, RegisterSet> known_;
};

}  // namespace

FunctionBody::FunctionBody(FunctionMap& functions, const ControlFlow& flow, Address start,
                           const std::set<Address>& sampled, unsigned sve_bytes)
    : instructions(*instruction_set(functions.file().machine())),
      start(start),
      forest(flow.forest()),
      blocks(flow.graph().size()) {
  ChangedRegisters changed(functions, instructions);
  for (std::uint32_t node = 0; node < blocks.size(); ++node) {
    for (const Instruction& each : flow.block(node)) {
      Operation& operation = blocks[node].operations.emplace_back(
          instructions.decode(functions.file().at(each.address), each.address, sve_bytes));
      if (operation.work != Work::call) continue;
      operation.writes = changed.by(each);
      blocks[node].never_returns = !functions.returns(each);
    }
    if (!flow.block(node).empty()) block_starts_[flow.block(node).front().address] = node;
    blocks[node].successors = flow.graph()[node];
  }
  if (const std::uint32_t entry = find(start).block; entry != none) drop_side_entries(entry, sampled);
  for (const std::uint32_t node : order) {
    for (const std::uint32_t successor : blocks[node].successors)
      blocks[successor].predecessors.push_back(node);
  }
  find_dominators();
}

// Reverse postorder, by the same depth-first search as found the loops.
void FunctionBody::put_in_order(std::uint32_t entry) {
  order.clear();
  for (Block& block : blocks) block.rank = none;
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

// GCC gives a loop a second entry when it moves a test that never changes, such as that for a very short
// inner loop, into every branch that leads to the header. No counter can be followed through two entries, so
// one that has no sample is taken not to run.
void FunctionBody::drop_side_entries(std::uint32_t entry, const std::set<Address>& sampled) {
  // By block: the ways in, and how many of those are branches that otherwise enter or repeat a loop around
  // it.
  std::map<std::uint32_t, std::pair<int, int>> ways_in;
  std::set<std::uint32_t> side_entries;
  for (std::uint32_t from = 0; from < blocks.size(); ++from) {
    const std::vector<std::uint32_t>& next = blocks[from].successors;
    for (std::size_t i = 0; i < next.size(); ++i) {
      ++ways_in[next[i]].first;
      const std::uint32_t loop = next.size() == 2 ? forest.innermost[next[1 - i]] : none;
      if (loop == none || forest.loops[loop].header != next[1 - i] || !holds(loop, next[i])) continue;
      ++ways_in[next[i]].second;
      if (!holds(loop, from)) side_entries.insert(next[i]);
    }
  }
  std::erase_if(side_entries,
                [&](std::uint32_t block) { return ways_in[block].first != ways_in[block].second; });
  if (side_entries.empty()) return put_in_order(entry);
  Graph whole;
  for (Block& block : blocks) {
    whole.push_back(block.successors);
    std::erase_if(block.successors, [&](std::uint32_t to) { return side_entries.contains(to); });
  }
  put_in_order(entry);
  const auto is_lost = [&](Address address) {
    return find(address).block != none && blocks[find(address).block].rank == none;
  };
  if (std::ranges::any_of(sampled, is_lost)) {
    for (std::uint32_t node = 0; node < blocks.size(); ++node) blocks[node].successors = whole[node];
    return put_in_order(entry);
  }
  // A cycle that went through such an entry is a loop no longer.
  std::vector<bool> repeats(forest.loops.size());
  for (const std::uint32_t from : order) {
    for (const std::uint32_t to : blocks[from].successors) {
      const std::uint32_t loop = forest.innermost[to];
      if (loop != none && forest.loops[loop].header == to && holds(loop, from)) repeats[loop] = true;
    }
  }
  const auto repeating = [&](std::uint32_t loop) {
    while (loop != none && !repeats[loop]) loop = forest.loops[loop].parent;
    return loop;
  };
  for (std::uint32_t& loop : forest.innermost) loop = repeating(loop);
  for (LoopForest::Loop& loop : forest.loops) loop.parent = repeating(loop.parent);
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

FunctionBody::Point FunctionBody::find(Address address) const {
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

bool FunctionBody::is_error_path(std::uint32_t block) const {
  constexpr int most_blocks = 8;
  for (int step = 0;
       step < most_blocks && !blocks[block].never_returns && blocks[block].successors.size() == 1; ++step)
    block = blocks[block].successors[0];
  return blocks[block].never_returns;
}

std::vector<std::uint32_t> FunctionBody::own_blocks(std::uint32_t loop) const {
  std::vector<std::uint32_t> own;
  std::ranges::copy_if(order, std::back_inserter(own),
                       [&](std::uint32_t block) { return forest.innermost[block] == loop; });
  return own;
}

}  // namespace ov::symbols
