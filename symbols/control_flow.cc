// Compilers for these architectures keep data out of code, so each part of a function is decoded straight
// through. Three things then decide whether the loops come out right:
// - Cold parts. A loop can leave for one and come back, so the parts that the function jumps to are decoded
// too.
// - Jump tables. Each is a node of its own, which keeps a threaded interpreter's edges few. Jumps whose table
// is
//   not found share one node, which leads to every block that nothing else does.
// - Calls that never return. Whatever follows one is unrelated, and can close a cycle that no run takes.
// Finding
//   them means reading the callee, so only calls that seem to be in a loop are checked.
#include "symbols/control_flow.h"

#include <algorithm>

namespace ov::symbols {
namespace {

constexpr std::uint64_t max_part_bytes = 32 << 20;
constexpr std::uint64_t max_table_entries = 1 << 16;
constexpr std::uint32_t max_dispatch_instructions = 32;

bool is_call(const Instruction& instruction) {
  return instruction.flow == Flow::call || instruction.flow == Flow::call_through_slot;
}

bool is_straight(const Instruction& instruction) {
  return instruction.flow == Flow::next || instruction.flow == Flow::padding;
}

bool falls_through(const Instruction& instruction) {
  return is_straight(instruction) || is_call(instruction) || instruction.flow == Flow::branch;
}

bool may_go_back(const Instruction& instruction) {
  return instruction.flow == Flow::indirect_jump ||
         (instruction.jumps() && instruction.target <= instruction.address);
}

Address table_entry(const ElfFile& file, const JumpTable& table, std::uint64_t index) {
  const unsigned bits = table.entry_bytes * 8;
  const Bytes bytes = slice(file.at(table.address), index * table.entry_bytes, table.entry_bytes);
  if (bytes.size() != table.entry_bytes) return 0;
  std::uint64_t value = 0;
  std::memcpy(&value, bytes.data(), bytes.size());
  return table.base + ((table.is_signed ? sign_extend(value, bits) : value) << table.shift);
}

}  // namespace

ControlFlow::ControlFlow(FunctionMap& functions, const Part& function, Wanted wanted)
    : functions_(functions) {
  if (functions.architecture() == nullptr || function.stub) return;
  part_starts_.insert(function.range.start);
  decode({function.range});
  if (instructions_.empty() || (wanted == Wanted::loops && std::ranges::none_of(instructions_, may_go_back)))
    return;
  read_jump_tables();
  make_blocks();
  const std::uint32_t entry = block_at(function.range.start);
  if (entry == none) return;
  connect_indirect_jumps(entry);
  forest_ = find_loops(graph_, entry);
  if (cut_calls_that_never_return()) forest_ = find_loops(graph_, entry);
}

void ControlFlow::decode(std::vector<Range> parts) {
  while (!parts.empty()) {
    const Range part = parts.back();
    parts.pop_back();
    if (part.size() > max_part_bytes) continue;
    const std::size_t first = instructions_.size();
    functions_.architecture()->decode_range(functions_.file(), part, instructions_);
    for (const Instruction& instruction : std::span(instructions_).subspan(first)) {
      if (!instruction.jumps() || part.contains(instruction.target)) continue;
      if (const auto other = claim_part(instruction.target, instruction.flow == Flow::branch))
        parts.push_back(*other);
    }
    std::ranges::inplace_merge(instructions_, instructions_.begin() + static_cast<std::ptrdiff_t>(first), {},
                               &Instruction::address);
  }
}

// The part that a jump leads to, unless it is a tail call or the part is known already.
std::optional<Range> ControlFlow::claim_part(Address target, bool conditional) {
  const Part part = functions_.part_at(target);
  // The cold part of a stripped function that has no stack frame looks like a function of its own.
  const bool may_be_cold = conditional && part.symbol.empty() && !part.stub;
  if ((!part.cold && !may_be_cold) || !part_starts_.insert(part.range.start).second) return std::nullopt;
  return part.range;
}

// From the range check that leads to an indirect jump, by falling through or by branching.
std::optional<std::uint64_t> ControlFlow::case_count(std::uint32_t jump,
                                                     const std::map<Address, std::uint32_t>& branches) const {
  const Listing listing{functions_.file(), instructions_};
  for (std::uint32_t i = jump; i > 0 && jump - i < max_dispatch_instructions; --i) {
    if (const auto branch = branches.find(instructions_[i].address); branch != branches.end()) {
      return functions_.architecture()->cases_allowed(listing, branch->second);
    }
    if (instructions_[i - 1].flow == Flow::branch)
      return functions_.architecture()->cases_allowed(listing, i - 1);
    if (!falls_through(instructions_[i - 1])) break;
  }
  return std::nullopt;
}

bool ControlFlow::is_case(Address target) {
  const std::uint32_t index = instruction_at(target);
  return index != none && instructions_[index].address == target;
}

void ControlFlow::read_jump_tables() {
  if (std::ranges::count(instructions_, Flow::indirect_jump, &Instruction::flow) == 0) return;
  std::map<Address, std::uint32_t> branches;
  for (std::uint32_t i = 0; i < instructions_.size(); ++i) {
    if (instructions_[i].flow == Flow::branch) branches[instructions_[i].target] = i;
  }

  const ElfFile& file = functions_.file();
  std::map<Address, std::pair<JumpTable, std::optional<std::uint64_t>>> found;
  for (std::uint32_t i = 0; i < instructions_.size(); ++i) {
    if (instructions_[i].flow != Flow::indirect_jump) continue;
    for (const JumpTable& table : functions_.architecture()->jump_tables({file, instructions_}, i)) {
      if (!is_case(table_entry(file, table, 0)) && !is_case(table_entry(file, table, 1))) continue;
      const std::optional<std::uint64_t> count = case_count(i, branches);
      // Any byte is a plausible entry, so the end of such a table can't be told from its contents.
      if (!count && table.entry_bytes == 1) continue;
      found.try_emplace(table.address, table, count);
      tables_[table.address].jumps.push_back(instructions_[i].address);
      break;
    }
  }

  std::vector<Range> cold_parts;
  for (auto each = found.begin(); each != found.end(); ++each) {
    const auto& [table, count] = each->second;
    const Address limit = std::next(each) == found.end() ? UINT64_MAX : std::next(each)->first;
    const std::uint64_t entries = std::min(
        {count.value_or(max_table_entries), max_table_entries, (limit - table.address) / table.entry_bytes});
    for (std::uint64_t i = 0; i < entries; ++i) {
      const Address target = table_entry(file, table, i);
      if (!is_case(target)) {
        // A case that can't happen points just past the function.
        if (!count && instruction_at(target - 1) == none) break;
        const std::optional<Range> part = claim_part(target, false);
        if (part) cold_parts.push_back(*part);
      }
      tables_[table.address].targets.push_back(target);
    }
  }
  decode(std::move(cold_parts));
}

void ControlFlow::make_blocks() {
  std::vector<bool> leads(instructions_.size() + 1);
  const auto mark = [&](Address target) {
    if (const std::uint32_t index = instruction_at(target); index != none) leads[index] = true;
  };
  for (std::uint32_t i = 0; i < instructions_.size(); ++i) {
    if (!is_straight(instructions_[i])) leads[i + 1] = true;
    if (instructions_[i].jumps()) mark(instructions_[i].target);
  }
  std::ranges::for_each(part_starts_, mark);
  for (const auto& [address, table] : tables_) std::ranges::for_each(table.targets, mark);

  for (std::uint32_t i = 0; i < instructions_.size(); ++i) {
    if (i == 0 || leads[i]) block_starts_.push_back(i);
    block_of_.push_back(block_starts_.size() - 1);
  }
  graph_.resize(block_starts_.size());
  block_starts_.push_back(instructions_.size());

  for (std::uint32_t node = 0; node < graph_.size(); ++node) {
    const Instruction& last = block(node).back();
    if (falls_through(last) && node + 1 < graph_.size() &&
        !part_starts_.contains(block(node + 1).front().address)) {
      graph_[node].push_back(node + 1);
    }
    if (const std::uint32_t target = last.jumps() ? block_at(last.target) : none; target != none) {
      graph_[node].push_back(target);
    }
  }
}

void ControlFlow::connect_indirect_jumps(std::uint32_t entry) {
  const std::uint32_t blocks = graph_.size();
  for (const auto& [address, table] : tables_) {
    for (const Address jump : table.jumps) graph_[block_at(jump)].push_back(graph_.size());
    std::vector<std::uint32_t>& cases = graph_.emplace_back();
    for (const Address target : table.targets) cases.push_back(block_at(target));
    std::erase(cases, none);
  }

  bool any_unknown = false;
  for (std::uint32_t node = 0; node < blocks; ++node) {
    if (block(node).back().flow != Flow::indirect_jump || !graph_[node].empty()) continue;
    graph_[node].push_back(graph_.size());
    any_unknown = true;
  }
  if (!any_unknown) return;

  const auto is_padding = [&](std::uint32_t node) {
    return node < blocks &&
           std::ranges::all_of(block(node), [](auto& each) { return each.flow == Flow::padding; });
  };
  std::vector<bool> reached(graph_.size() + 1);
  reached[entry] = true;
  for (const std::vector<std::uint32_t>& successors : graph_) {
    for (const std::uint32_t successor : successors) reached[successor] = true;
  }
  std::vector<std::uint32_t>& orphans = graph_.emplace_back();
  for (std::uint32_t node = 0; node < blocks; ++node) {
    if (!reached[node] && !is_padding(node)) orphans.push_back(node);
  }
}

bool ControlFlow::cut_calls_that_never_return() {
  bool any = false;
  for (std::uint32_t node = 0; node < graph_.size(); ++node) {
    if (forest_.innermost[node] == none || block(node).empty()) continue;
    if (is_call(block(node).back()) && !functions_.returns(block(node).back())) {
      graph_[node].clear();
      any = true;
    }
  }
  return any;
}

std::span<const Instruction> ControlFlow::block(std::uint32_t node) const {
  if (node + 1 >= block_starts_.size()) return {};
  return std::span(instructions_).subspan(block_starts_[node], block_starts_[node + 1] - block_starts_[node]);
}

std::uint32_t ControlFlow::instruction_at(Address address) const {
  const auto after = std::ranges::upper_bound(instructions_, address, {}, &Instruction::address);
  if (after == instructions_.begin() || address >= std::prev(after)->end()) return none;
  return after - instructions_.begin() - 1;
}

std::uint32_t ControlFlow::block_at(Address address) const {
  const std::uint32_t index = instruction_at(address);
  return index == none ? none : block_of_[index];
}

std::uint32_t ControlFlow::loop_at(Address address) const {
  const std::uint32_t node = forest_.loops.empty() ? none : block_at(address);
  return node == none ? none : forest_.innermost[node];
}

Address ControlFlow::header_address(std::uint32_t loop) const {
  std::uint32_t node = forest_.loops[loop].header;
  if (block(node).empty()) {
    node =
        *std::ranges::find_if(graph_[node], [&](std::uint32_t next) { return forest_.contains(loop, next); });
  }
  return block(node).front().address;
}

}  // namespace ov::symbols
