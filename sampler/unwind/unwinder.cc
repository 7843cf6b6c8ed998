#include "sampler/unwind/unwinder.h"

#include <utility>

#include "sampler/unwind/scan.h"

namespace ov::sampler {
namespace {

constexpr std::uint64_t pushed_arguments = 16;  // What a frame may have added since its boundary was noted.
constexpr int max_stack_changes = 64;
constexpr std::uint64_t longest_entry_code = 64;
constexpr int scan_attempts = 6;

// Rough costs, by which a thread's time in the unwinder is limited.
constexpr Nanos step_cost = 25, row_cost = 200, fetch_cost = 1'500, scan_cost = 10'000;
// A false table can lead from a frame to itself for ever, and a path never fills.
constexpr Nanos max_walk_cost = 100'000'000;

}  // namespace

// A walk's present frame.
struct Unwinder::Cursor {
  Cursor(const arch::Registers& first, bool first_in_call, const StackBounds& bounds)
      : registers(first), in_call(first_in_call), stack(bounds, first.at[arch::sp]) {}

  // A return address can be the first byte of the next function, so a caller is looked up one byte earlier.
  std::uint64_t address() const { return registers.at[arch::pc] - (in_call ? 1 : 0); }
  Nanos total_cost() const { return cost + stack.fetches() * fetch_cost; }

  arch::Registers registers;
  bool in_call;
  int stack_changes = 0;
  Nanos cost = 0;
  StackReader stack;
  Row row;  // That of the present frame, if its rule is `general`.
};

[[gnu::always_inline]] inline bool Unwinder::find_cached(Cursor& cursor, CachedRule& found,
                                                         PrefetchList* prefetch_list) const {
  return rules_.find(cursor.address(), modules_, found, prefetch_list) &&
         (found.rule.kind != Rule::Kind::general || rules_.find_row(found.rule, cursor.row));
}

// `is_lasting` is set to false if the code gave a rule that doesn't fit this stack: the stack may be at
// fault.
Rule Unwinder::scan(Cursor& cursor, MemoryReader& code, bool& is_lasting) {
  bool has_misfit = false;
  for (int attempt = 0; attempt < scan_attempts; ++attempt) {
    cursor.cost += scan_cost;
    const Rule rule = arch::rule_from_code(cursor.registers.at[arch::pc], cursor.in_call, attempt, code);
    if (rule.kind == Rule::Kind::unknown) continue;
    arch::Registers caller = cursor.registers;
    if (rule.kind != Rule::Kind::simple ||
        (step_by_rule(rule, caller, cursor.stack) && arch::call_before(caller.at[arch::pc], code))) {
      return rule;
    }
    has_misfit = true;
  }
  is_lasting = is_lasting && !has_misfit;
  return {};
}

// Finds the rule for the present frame, and caches it. Returns the frame, whose kind is `truncated` if the
// address seems to be no code.
[[gnu::noinline]] Frame Unwinder::learn(Cursor& cursor, Rule& rule, Segment& segment) {
  const std::uint64_t address = cursor.address();
  const std::optional<LoadedModule> module = modules_.find(address, segment);
  MemoryReader memory;
  bool is_lasting = true;
  if (!module) {
    // Generated code may be replaced at any time, so its rules are not cached.
    cursor.cost += 10 * fetch_cost;
    const bool is_code = !cursor.in_call || arch::call_before(address + 1, memory);
    rule = is_code ? scan(cursor, memory, is_lasting) : Rule{};
    return {{is_code ? ContextKind::frame : ContextKind::truncated, CodeLocation::no_module, address}};
  }

  std::optional<RowExtent> extent =
      find_row(UnwindTable::from_header(module->eh_frame_hdr, memory), address, memory, cursor.row);
  if (!extent) extent = find_row(debug_frames_.table_of(*module, segment), address, memory, cursor.row);
  const std::uint64_t function = extent ? extent->function : address;
  if (extent && !(extent->start == function && arch::is_false_first_row(function, extent->end, memory))) {
    rule = simplify(cursor.row);
  } else {
    const Nanos cost_before = cursor.cost;
    extent = {function, address, address + 1};
    rule = scan(cursor, memory, is_lasting);
    // The program's entry point never returns. Nor does the loader's, under which constructors run.
    const bool is_entry = address - loader.entry_point < longest_entry_code || module->is_loader();
    if (rule.kind == Rule::Kind::unknown && is_entry) rule.kind = Rule::Kind::root;
    if (is_lasting) cursor.cost = cost_before;
  }

  const std::uint64_t block = address & ~(RuleCache::block_size - 1);
  const std::uint64_t start = std::max(extent->start, block);
  const std::uint64_t end = std::min(extent->end, block + RuleCache::block_size);
  if (is_lasting) {
    rules_.add(address,
               {.start = start,
                .function_offset = static_cast<std::uint32_t>(start - function),
                .load = module->load,
                .length = static_cast<std::uint32_t>(end - start),
                .rule = rule},
               cursor.row, modules_);
  }
  return {module->location(ContextKind::frame, address), static_cast<std::uint32_t>(address - function)};
}

// For code that has no table and from which no path leads to a return: an endless loop, a function that ends
// by calling exit, or Go's switch to another stack.
[[gnu::noinline]] bool Unwinder::step_without_rule(Cursor& cursor) {
  constexpr std::uint64_t longest_leaf = 4096;
  std::uint64_t* const at = cursor.registers.at;
  MemoryReader code;
  cursor.cost += 2 * fetch_cost;
  if (!cursor.in_call) {
    // The function may be a leaf with no frame, whose caller the frame pointer would skip.
    if (arch::has_link_register) return false;
    std::uint64_t top = 0;
    if (const auto target =
            cursor.stack.read(at[arch::sp], top) ? arch::call_before(top, code) : std::nullopt) {
      at[arch::sp] += 8;
      return std::exchange(at[arch::pc], top) - *target < longest_leaf;
    }
  }
  const std::uint64_t record = at[arch::fp];
  if (record < at[arch::sp] &&
      (cursor.stack.is_own_stack(record) || ++cursor.stack_changes > max_stack_changes))
    return false;
  if (!cursor.stack.read(record, at[arch::fp]) || !cursor.stack.read(record + 8, at[arch::pc])) return false;
  at[arch::sp] = record + 16;
  return_to(at[arch::pc], cursor.registers);
  return arch::call_before(at[arch::pc], code).has_value();
}

[[gnu::always_inline]] inline Unwinder::Step Unwinder::step(Cursor& cursor, const Rule& rule) {
  bool has_stepped = false, was_interrupted = false;
  cursor.cost += step_cost;
  if (rule.kind == Rule::Kind::simple) [[likely]] {
    has_stepped = step_by_rule(rule, cursor.registers, cursor.stack);
  } else if (rule.kind == Rule::Kind::root) {
    return cursor.stack.could_be_root(cursor.registers.at[arch::sp]) ? Step::root : Step::stuck;
  } else if (rule.kind == Rule::Kind::general) {
    cursor.cost += row_cost;
    has_stepped = step_by_row(cursor.row, cursor.registers, cursor.stack);
    was_interrupted = cursor.row.is_signal_frame;
  } else if (rule.kind == Rule::Kind::signal_return) {
    has_stepped = was_interrupted = arch::step_over_signal(cursor.registers, cursor.stack);
  } else {
    has_stepped = step_without_rule(cursor);
  }
  cursor.in_call = !was_interrupted;
  if (has_stepped && was_interrupted) {
    if (++cursor.stack_changes > max_stack_changes) return Step::stuck;
    cursor.stack.start_at(cursor.registers.at[arch::sp]);
  }
  if (!has_stepped) return Step::stuck;
  // Coroutine libraries end a stack with a return address of 0.
  if (cursor.registers.at[arch::pc] != 0) return Step::stepped;
  return cursor.stack.could_be_root(cursor.registers.at[arch::sp]) ? Step::root : Step::stuck;
}

WalkEnd Unwinder::walk(Walk& walk, Path& path, Segment& segment, const SignalsBlocked&) {
  Cursor cursor(walk.registers, walk.in_call, walk.stack);
  WalkEnd end = WalkEnd::cut;
  while (cursor.total_cost() < max_walk_cost) {
    const std::uint64_t sp = cursor.registers.at[arch::sp], address = cursor.address();
    if (walk.boundary != 0 && walk.boundary - sp <= pushed_arguments) {
      end = WalkEnd::boundary;
      break;
    }
    CachedRule found;
    Frame frame;
    if (find_cached(cursor, found, walk.prefetch_list)) [[likely]] {
      frame = {modules_.location(found.load, address),
               found.function_offset + static_cast<std::uint32_t>(address - found.start)};
      if (walk.prefetch_list != nullptr)
        walk.prefetch_list->add(reinterpret_cast<const void*>(sp - sizeof sp));
    } else {
      frame = learn(cursor, found.rule, segment);
      if (frame.location.kind() != ContextKind::frame) break;
    }
    frame.sp = sp;
    path.push(frame);
    if (const Step result = step(cursor, found.rule); result != Step::stepped) {
      if (result == Step::root) end = WalkEnd::root;
      break;
    }
    if (walk.return_slots != nullptr && !found.rule.returns_by_register) {
      // On x86-64 a call leaves its return address just below the caller's frame.
      const std::uint64_t caller_sp = cursor.registers.at[arch::sp];
      const std::uint64_t usual = cursor.in_call && !arch::has_link_register ? caller_sp - 8 : 0;
      walk.return_slots->add(found.rule.kind == Rule::Kind::simple ? caller_sp + found.rule.return_offset
                                                                   : usual);
    }
  }
  if (path.is_shortened()) segment.count(Loss::stack_too_deep);
  walk.cost += cursor.total_cost();
  return end;
}

Frame Unwinder::frame_at(std::uint64_t address, Segment& segment, const SignalsBlocked&) {
  if (CachedRule cached; rules_.find(address, modules_, cached, nullptr))
    return {modules_.location(cached.load, address)};
  const std::optional<LoadedModule> module = modules_.find(address, segment);
  return {module ? module->location(ContextKind::frame, address)
                 : CodeLocation(ContextKind::frame, CodeLocation::no_module, address)};
}

bool Unwinder::climb_to(std::uint64_t return_address, arch::Registers& registers, const StackBounds& stack,
                        Segment& segment, const SignalsBlocked* blocked) {
  constexpr int max_frames = 12;
  Cursor cursor(registers, true, stack);
  for (int frame = 0; frame < max_frames && cursor.registers.at[arch::pc] != return_address; ++frame) {
    CachedRule found;
    if (!find_cached(cursor, found, nullptr)) {
      if (blocked == nullptr) return false;
      learn(cursor, found.rule, segment);
    }
    if (step(cursor, found.rule) != Step::stepped) return false;
  }
  registers = cursor.registers;
  return registers.at[arch::pc] == return_address;
}

}  // namespace ov::sampler
