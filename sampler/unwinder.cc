#include "sampler/unwinder.h"

#include "sampler/cfi.h"
#include "sampler/probe.h"

namespace ov::sampler {
namespace {

constexpr std::uint32_t longest_cycle = 16;
constexpr std::uint64_t pushed_arguments = 16;  // What a frame may have added since its boundary was noted.
constexpr int max_signal_frames = 64;
constexpr Nanos cached_step_cost = 10;
constexpr Nanos exact_step_cost = 5'000;
// A false table can lead from a frame to itself for ever, and a folded path never fills.
constexpr Nanos max_walk_cost = 100'000'000;

thread_local int own_forks;

bool needs_all_registers(const Rule& rule, bool innermost) {
  if (rule.kind == Rule::Kind::complex) return true;
  const bool uses_others = (rule.base != arch::sp && rule.base != arch::fp) || rule.returns_by_register;
  return uses_others && !innermost;
}

// A false caller can seem to be a leaf, whose link register holds its own address. That would never end.
bool returns_to_itself(const Rule& rule, const arch::Registers& registers) {
  return rule.returns_by_register &&
         arch::strip_signature(registers.at[rule.return_offset]) == registers.at[arch::pc];
}

// Updates the pc, the stack pointer and the frame pointer. The other registers go stale.
[[gnu::always_inline]] inline bool step_by_rule(const Rule& rule, arch::Registers& registers,
                                                StackReader& stack) {
  std::uint64_t frame = registers.at[rule.base] + rule.offset;
  if (rule.loaded && !stack.read(frame, frame)) return false;
  std::uint64_t pc = 0;
  if (rule.returns_by_register) {
    pc = registers.at[static_cast<std::uint32_t>(rule.return_offset) % arch::register_count];
    if (frame < registers.at[arch::sp]) return false;
  } else if (frame <= registers.at[arch::sp] || !stack.read(frame + rule.return_offset, pc)) {
    return false;
  }
  if (rule.saved_fp != Rule::SavedFp::no) {
    const std::uint64_t base =
        rule.saved_fp == Rule::SavedFp::at_frame_address ? frame : registers.at[arch::fp];
    // In an epilogue the frame pointer is restored before the table says so, and the place may be nonsense.
    std::uint64_t fp = 0;
    if (stack.read(base + rule.fp_offset, fp)) registers.at[arch::fp] = fp;
  }
  registers.at[arch::sp] = frame;
  registers.at[arch::pc] = arch::strip_signature(pc);
  return true;
}

// libomp calls every region's body from such a function.
bool is_false(const CfiRow& row) {
  if constexpr (arch::tables_need_mending) {
    return row.start() == row.function() && arch::runs_past_push(row.start(), row.end());
  }
  return false;
}

Rule rule_without_table(const LoadedModule& module, std::uint64_t address) {
  const Rule rule = arch::rule_from_code(address);
  // The loader's entry point, under which constructors run, has no table.
  return rule.kind == Rule::Kind::unknown && module.is_loader ? Rule{.kind = Rule::Kind::root} : rule;
}

}  // namespace

bool Path::fold(const Frame& frame) {
  for (std::uint32_t back = 1; back <= std::min(size_, longest_cycle); ++back) {
    if (frames_[size_ - back].function() != frame.function()) continue;
    size_ -= back - 1;
    return true;
  }
  return false;
}

bool Unwinder::is_fork_under_way() const {
  return forks_.load() > own_forks;
}

Unwinder::Lookup Unwinder::learn(std::uint64_t address, Segment& segment, const SignalsBlocked& blocked) {
  const Mutex::Held held(mutex_, blocked);
  if (const CachedRule* const entry = rules_.find(address)) return {entry, false};
  if (is_fork_under_way()) return {nullptr, true};

  std::uint32_t index = modules_.known(address);
  // glibc unloads some libraries of its own without calling dlclose.
  if (index != CodeLocation::no_module && !modules_[index].is_present()) {
    modules_.forget(index, segment, held);
    rules_.evict(index);
    index = CodeLocation::no_module;
  }
  if (index == CodeLocation::no_module) index = modules_.discover(address, segment, held);
  if (index == CodeLocation::no_module) return {nullptr, false};

  CfiRow row(modules_[index], address, unloads_.load() > 0, held);
  const bool is_described = row.found() && !is_false(row);
  const Probed probed =
      is_described ? probe(row) : Probed{rule_without_table(modules_[index], address), true};
  const std::uint64_t block = address & ~(RuleCache::block_size - 1);
  const std::uint64_t start = probed.one_instruction ? address : std::max(row.start(), block);
  const std::uint64_t end =
      probed.one_instruction ? address + 1 : std::min(row.end(), block + RuleCache::block_size);
  return {
      rules_.add({.start = start,
                  .function_offset = static_cast<std::uint32_t>(row.function() ? start - row.function() : 0),
                  .module = static_cast<std::uint16_t>(index),
                  .length = static_cast<std::uint16_t>(end - start),
                  .rule = probed.rule}),
      false};
}

inline Frame Unwinder::frame_of(const CachedRule* entry, std::uint64_t address) const {
  if (entry == nullptr)
    return {{ContextKind::frame, CodeLocation::no_module, address & ~std::uint64_t{255}}, 0, 0};
  return {{ContextKind::frame, entry->module, address - modules_[entry->module].bias},
          entry->function_offset + static_cast<std::uint32_t>(address - entry->start),
          0};
}

Frame Unwinder::frame_at(std::uint64_t address, Segment& segment, const SignalsBlocked& blocked) {
  return frame_of(look_up(address, segment, blocked).entry, address);
}

bool Unwinder::step_exactly(std::uint32_t module, std::uint64_t address, arch::Registers& registers,
                            StackReader& stack, bool& interrupted, const SignalsBlocked& blocked) {
  const Mutex::Held held(mutex_, blocked);
  if (is_fork_under_way() || !modules_[module].is_present()) return false;
  CfiRow row(modules_[module], address, unloads_.load() > 0, held);
  const auto read = [](void* reader, std::uint64_t at, std::uint64_t& word) {
    return static_cast<StackReader*>(reader)->read(at, word);
  };
  Machine machine{registers, read, &stack};
  if (!row.found() || row.apply(machine, registers) != CfiRow::Step::stepped) return false;
  registers.at[arch::pc] = arch::strip_signature(registers.at[arch::pc]);
  const std::uint64_t least_sp = machine.registers.at[arch::sp] + (interrupted ? 0 : 1);
  interrupted = row.is_signal_frame();
  return interrupted || registers.at[arch::sp] >= least_sp;
}

WalkEnd Unwinder::follow(Walk& walk, Path& path, bool exactly, bool& needs_exact, Segment& segment,
                         const SignalsBlocked& blocked) {
  arch::Registers registers = walk.registers;
  StackReader stack(walk.stack, registers.at[arch::sp]);
  bool interrupted = !walk.in_call;
  int signal_frames = 0;
  for (bool innermost = true;;) {
    if (walk.boundary - registers.at[arch::sp] <= pushed_arguments) return WalkEnd::boundary;
    if (walk.cost > max_walk_cost) return WalkEnd::cut;
    const std::uint64_t address = registers.at[arch::pc] - (interrupted ? 0 : 1);
    const Lookup found = look_up(address, segment, blocked);
    if (found.refused) return WalkEnd::refused;
    // A caller in no module is as likely to be a false table's rubbish as generated code.
    if (found.entry == nullptr && !interrupted) return WalkEnd::cut;
    if (!path.push(frame_of(found.entry, address)) || found.entry == nullptr) return WalkEnd::cut;

    if (walk.prefetch_list != nullptr) {
      walk.prefetch_list->add(rules_.first_read(address));
      walk.prefetch_list->add(found.entry);
      walk.prefetch_list->add(reinterpret_cast<const void*>(registers.at[arch::sp] - sizeof address));
    }
    const Rule rule = found.entry->rule;
    if (rule.kind == Rule::Kind::unknown) return WalkEnd::cut;
    if (rule.kind == Rule::Kind::root) {
      return stack.could_be_root(registers.at[arch::sp]) ? WalkEnd::root : WalkEnd::cut;
    }
    if (rule.kind == Rule::Kind::signal_return) {
      if (++signal_frames > max_signal_frames || !arch::step_over_signal(registers, stack))
        return WalkEnd::cut;
      interrupted = innermost = true;
      continue;
    }
    if (exactly) {
      if (!interrupted && returns_to_itself(rule, registers)) return WalkEnd::cut;
      walk.cost += exact_step_cost;
      if (step_exactly(found.entry->module, address, registers, stack, interrupted, blocked)) {
        if (interrupted && ++signal_frames > max_signal_frames) return WalkEnd::cut;
        continue;
      }
      return WalkEnd::cut;
    }
    walk.cost += cached_step_cost;
    needs_exact = needs_all_registers(rule, innermost);
    if (needs_exact || !step_by_rule(rule, registers, stack)) return WalkEnd::cut;
    interrupted = innermost = false;
  }
}

WalkEnd Unwinder::walk(Walk& walk, Path& path, Segment& segment, const SignalsBlocked& blocked) {
  const std::uint32_t start = path.size();
  bool exactly = false;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const std::uint32_t epoch = rules_.epoch();
    bool needs_exact = false;
    const WalkEnd end = follow(walk, path, exactly, needs_exact, segment, blocked);
    if (!needs_exact && rules_.epoch() == epoch) return end;
    exactly = exactly || needs_exact;
    path.rewind(start);
  }
  return WalkEnd::refused;
}

bool Unwinder::climb_to(std::uint64_t return_address, arch::Registers& registers, const StackBounds& stack,
                        Segment& segment, const SignalsBlocked* blocked) {
  constexpr int max_frames = 8;
  StackReader reader(stack, registers.at[arch::sp]);
  for (int frame = 0; frame < max_frames && registers.at[arch::pc] != return_address; ++frame) {
    const std::uint64_t address = registers.at[arch::pc] - 1;
    const CachedRule* const entry =
        blocked ? look_up(address, segment, *blocked).entry : rules_.find(address);
    if (entry == nullptr) return false;
    const Rule rule = entry->rule;
    if (rule.kind != Rule::Kind::simple || needs_all_registers(rule, false)) return false;
    if (!step_by_rule(rule, registers, reader)) return false;
  }
  return registers.at[arch::pc] == return_address;
}

void Unwinder::begin_unload() {
  const SignalsBlocked blocked;
  const Mutex::Held held(mutex_, blocked);
  ++unloads_;
}

void Unwinder::end_unload(Segment& segment) {
  const SignalsBlocked blocked;
  const Mutex::Held held(mutex_, blocked);
  // Another dlclose may be unmapping what we would read. The last one to end looks for both.
  if (--unloads_ > 0 && are_copies_racy()) return;
  for (std::uint32_t index = 0; index < modules_.size(); ++index) {
    if (modules_[index].low == modules_[index].high || modules_[index].is_present()) continue;
    modules_.forget(index, segment, held);
    rules_.evict(index);
  }
}

void Unwinder::begin_fork() {
  const SignalsBlocked blocked;
  const Mutex::Held held(mutex_, blocked);
  ++forks_;
  own_forks = 1;
}

void Unwinder::end_fork() {
  own_forks = 0;
  --forks_;
}

}  // namespace ov::sampler
