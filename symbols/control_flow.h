#pragma once

#include <map>
#include <set>

#include "symbols/function_map.h"
#include "symbols/loop_forest.h"

namespace ov::symbols {

// One function's basic blocks and loops, with those of its cold parts.
class ControlFlow {
 public:
  enum class Wanted : std::uint8_t { loops, blocks };

  // Empty where the code can't be decoded or is larger than any real function, and where it only runs
  // forwards if only loops are wanted.
  ControlFlow(FunctionMap& functions, const Part& function, Wanted wanted = Wanted::loops);

  const Graph& graph() const { return graph_; }
  const LoopForest& forest() const { return forest_; }
  // The instructions of a node. One that stands for a jump table has none.
  std::span<const Instruction> block(std::uint32_t node) const;
  // The innermost loop, or `none`. The address may point inside an instruction.
  std::uint32_t loop_at(Address address) const;
  Address header_address(std::uint32_t loop) const;

 private:
  struct Dispatch {
    std::vector<Address> jumps;
    std::vector<Address> targets;
  };

  void decode(std::vector<Range> parts);
  std::optional<Range> claim_part(Address target, bool conditional);
  void read_jump_tables();
  std::optional<std::uint64_t> case_count(std::uint32_t jump,
                                          const std::map<Address, std::uint32_t>& branches) const;
  bool is_case(Address target);
  void make_blocks();
  void connect_indirect_jumps(std::uint32_t entry);
  bool cut_calls_that_never_return();
  std::uint32_t instruction_at(Address address) const;
  std::uint32_t block_at(Address address) const;

  FunctionMap& functions_;
  std::set<Address> part_starts_;
  std::vector<Instruction> instructions_;  // In order of address.
  std::map<Address, Dispatch> tables_;
  std::vector<std::uint32_t> block_starts_;  // And the end of the last.
  std::vector<std::uint32_t> block_of_;      // For each instruction.
  Graph graph_;
  LoopForest forest_;
};

}  // namespace ov::symbols
