// A function's blocks as operations, in the order and with the relations that the loop analysis needs. It is
// a copy, so it outlives the binary. A call writes the registers that its callee may change.
#pragma once

#include "symbols/control_flow.h"
#include "symbols/loops/operation.h"

namespace ov::symbols {

struct FunctionBody {
  struct Block {
    std::vector<Operation> operations;
    std::vector<std::uint32_t> successors;  // After a branch: the next block, then the branch's target.
    std::vector<std::uint32_t> predecessors;
    bool never_returns = false;      // It ends in a call such as `abort`.
    std::uint32_t rank = none;       // Its position in `order`. `none` if nothing leads to it.
    std::uint32_t dominator = none;  // The nearest block that every path to this one passes.
  };
  struct Point {
    std::uint32_t block = none;
    std::uint32_t operation = 0;
  };

  FunctionBody(FunctionMap& functions, const ControlFlow& flow, Address start,
               const std::set<Address>& sampled, unsigned sve_bytes);

  // The address may point inside an instruction. The block is `none` outside the function.
  Point find(Address address) const;
  const Operation& at(Point point) const { return blocks[point.block].operations[point.operation]; }
  bool dominates(std::uint32_t above, std::uint32_t block) const;
  // Whether every iteration of the loop runs the block.
  bool always_runs(std::uint32_t block, std::uint32_t loop) const;
  // Whether the loop holds the block. The loop `none` is the whole function.
  bool holds(std::uint32_t loop, std::uint32_t block) const {
    return loop == none || forest.contains(loop, block);
  }
  // Whether the block leads straight to a call that never returns, as the failure of a check does.
  bool is_error_path(std::uint32_t block) const;
  // In order, without those of nested loops.
  std::vector<std::uint32_t> own_blocks(std::uint32_t loop) const;

  const InstructionSet& instructions;
  Address start;
  LoopForest forest;
  std::vector<Block> blocks;
  std::vector<std::uint32_t> order;  // Each block comes before its successors, except round a loop.

 private:
  void put_in_order(std::uint32_t entry);
  void drop_side_entries(std::uint32_t entry, const std::set<Address>& sampled);
  void find_dominators();

  std::map<Address, std::uint32_t> block_starts_;
};

}  // namespace ov::symbols
