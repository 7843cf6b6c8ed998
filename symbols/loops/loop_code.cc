#include "symbols/loops/loop_code.h"

#include <algorithm>

#include "symbols/readable_name.h"

namespace ov::symbols {
namespace {

using profile::Frequency;
using profile::MemoryRole;

// A block with no sample is taken never to run if it would have had this many, had it always run.
constexpr double samples_of_a_live_block = 25;
// A shorter block may retire all at once, and then gets no sample however often it runs.
constexpr std::size_t retire_width = 8;

// One iteration's paths through a loop's blocks. A nested loop is passed straight through.
class LoopPaths {
 public:
  LoopPaths(SampledStacks& stacks, FunctionModel& model, std::uint32_t loop)
      : body_(model.body),
        loop_(loop),
        header_(model.header(loop)),
        samples_(body_.blocks.size()),
        is_dead_(samples_.size()) {
    std::ranges::copy_if(body_.order, std::back_inserter(blocks_),
                         [&](auto block) { return body_.holds(loop, block); });
    double own_samples = 0, instructions = 0;
    for (const Reading& reading : stacks.readings(model, loop)) {
      ++samples_[stacks.frame_of(reading).point.block];
      own_samples += stacks.frame_of(reading).loop == loop ? 1 : 0;
    }
    for (const std::uint32_t block : body_.own_blocks(loop))
      instructions += static_cast<double>(size_of(block));
    for (const std::uint32_t block : body_.own_blocks(loop)) {
      if (samples_[block] > 0 || body_.always_runs(block, loop)) continue;
      const bool calls = size_of(block) > 0 && body_.blocks[block].operations.back().work == Work::call;
      const double expected = own_samples * static_cast<double>(size_of(block)) / instructions;
      is_dead_[block] = calls || (expected >= samples_of_a_live_block && size_of(block) > retire_width);
      if (is_dead_[block] && count_paths()[header_].second == 0) is_dead_[block] = false;
    }
  }

  // By block.
  std::vector<Frequency> frequencies() const {
    const auto paths = count_paths();
    std::vector<Frequency> result(samples_.size(), Frequency::sometimes);
    // The path with most samples, and among those the shortest.
    std::vector<double> best(samples_.size(), -1e9);
    std::vector<std::uint32_t> best_next(samples_.size(), none);
    for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
      for (const std::uint32_t next : next_of(*block)) {
        const double score = next == header_ ? 0 : best[next];
        if (score > best[*block]) best[*block] = score, best_next[*block] = next;
      }
      best[*block] += samples_[*block] - 1e-4 * static_cast<double>(size_of(*block));
    }
    for (std::uint32_t block = header_; block != none;
         block = best_next[block] == header_ ? none : best_next[block])
      result[block] = Frequency::usually;
    for (const std::uint32_t block : blocks_) {
      const double through = paths[block].first * paths[block].second;
      if (through >= paths[header_].second * (1 - 1e-12)) result[block] = Frequency::always;
      if (through == 0 && samples_[block] == 0 && paths[header_].second > 0) result[block] = Frequency::never;
    }
    return result;
  }

 private:
  std::size_t size_of(std::uint32_t block) const { return body_.blocks[block].operations.size(); }

  std::vector<std::uint32_t> next_of(std::uint32_t block) const {
    std::vector<std::uint32_t> next = body_.blocks[block].successors;
    std::erase_if(next, [&](std::uint32_t to) {
      return to != header_ &&
             (!body_.holds(loop_, to) || is_dead_[to] || body_.blocks[to].rank <= body_.blocks[block].rank);
    });
    return next;
  }

  // For each block, the number of paths from the header to it, and from it to the next iteration.
  std::vector<std::pair<double, double>> count_paths() const {
    std::vector<std::pair<double, double>> paths(samples_.size());
    paths[header_].first = 1;
    for (const std::uint32_t block : blocks_) {
      for (const std::uint32_t next : next_of(block))
        paths[next].first += next == header_ ? 0 : paths[block].first;
    }
    for (auto block = blocks_.rbegin(); block != blocks_.rend(); ++block) {
      for (const std::uint32_t next : next_of(*block))
        paths[*block].second += next == header_ ? 1 : paths[next].second;
    }
    return paths;
  }

  const FunctionBody& body_;
  std::uint32_t loop_, header_;
  std::vector<std::uint32_t> blocks_;
  std::vector<double> samples_;
  std::vector<bool> is_dead_;
};

MemoryRole role_of(FunctionModel& model, Value address) {
  if (model.execution.is_on_stack(address)) return MemoryRole::stack;
  const bool is_fixed =
      address.is_constant() || address.terms == model.execution.argument(image_register).terms;
  return is_fixed ? MemoryRole::constant : MemoryRole::array;
}

struct MemoryInstruction {
  std::size_t index;  // Into HotLoop::instructions.
  const MemoryOperand* memory;
  Value address;
};

// Numbers the stores that a load of the same iteration or the next one reads.
void link_cells(FunctionModel& model, std::uint32_t loop, const std::vector<MemoryInstruction>& uses,
                profile::HotLoop& result) {
  std::map<Value, std::size_t> stored, stored_last_time;
  for (const MemoryInstruction& use : uses) {
    const Change moves = model.induction.change(use.address, loop);
    if (use.memory->writes && moves.is_regular())
      stored_last_time[model.values().subtract(use.address, moves.step)] = use.index;
  }
  std::map<std::size_t, std::uint32_t> cells;
  for (const MemoryInstruction& use : uses) {
    const auto& sources = stored.contains(use.address) ? stored : stored_last_time;
    if (const auto source = sources.find(use.address); use.memory->reads && source != sources.end()) {
      const std::uint32_t cell = cells.try_emplace(source->second, cells.size() + 1).first->second;
      result.instructions[use.index].cell = result.instructions[source->second].cell = cell;
    }
    if (use.memory->writes) stored[use.address] = use.index;
  }
}

}  // namespace

LoopCode add_code(SampledStacks& stacks, FunctionModel& model, std::uint32_t loop, StringTable& files,
                  profile::HotLoop& result) {
  const std::vector<Frequency> frequencies = LoopPaths(stacks, model, loop).frequencies();
  LoopCode code;
  StringTable callees;
  std::vector<MemoryInstruction> uses;
  std::vector<std::size_t> operand_positions;
  for (const std::uint32_t block : model.body.own_blocks(loop)) {
    auto use = model.execution.memory_uses[block].begin();
    for (const Operation& operation : model.body.blocks[block].operations) {
      profile::LoopInstruction& instruction = result.instructions.emplace_back(profile::LoopInstruction{
          .address = operation.address, .length = operation.length, .frequency = frequencies[block]});
      result.code += model.code[operation.address];
      if (const auto line = model.lines.find(operation.address);
          line != model.lines.end() && line->second.file != nullptr) {
        instruction.file = files.add(*line->second.file);
        instruction.line = line->second.line;
      }
      if (const auto callee = model.callee_symbols.find(operation.address);
          callee != model.callee_symbols.end() && !callee->second.empty())
        instruction.callee = callees.add(readable_name(callee->second));
      if (frequencies[block] != Frequency::never) code.operations.push_back(&operation);
      if (!operation.memory || operation.work == Work::call) continue;

      const Value address = model.induction.at(use++->address, block);
      instruction.memory = role_of(model, address);
      if (frequencies[block] == Frequency::never) continue;
      uses.push_back({result.instructions.size() - 1, &*operation.memory, address});
      if (instruction.memory != MemoryRole::array) continue;
      code.operands.push_back({&operation, address});
      operand_positions.push_back(code.operations.size() - 1);
    }
  }
  for (std::size_t i = 0; i < code.operands.size(); ++i)
    code.operands[i].element_bytes = element_bytes_of(code.operations, operand_positions[i]);
  link_cells(model, loop, uses, result);
  result.callees = callees.strings();
  return code;
}

}  // namespace ov::symbols
