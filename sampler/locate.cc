// From registers to a node of the calling-context tree.
#include "sampler/thread.h"

namespace ov::sampler {
namespace {

// Unwinding may take a fifth of a thread's time, and this much more for a while.
constexpr std::int64_t max_unwind_debt = 20'000'000;

// Adds the frames of `path` from `depth` on, below `node`.
std::uint32_t descend(Thread& thread, std::uint32_t node, Path& path, std::uint32_t depth) {
  Segment& segment = thread.process->segment;
  for (; depth < path.size(); ++depth) {
    const std::uint32_t child = segment.child(node, path.from_root(depth), &thread.prefetch_list);
    if (child == 0) {
      segment.count(Loss::tree_full);
      path.clear(false);
      break;
    }
    node = path.from_root(depth).node = child;
  }
  return node;
}

// Even a stack that is cut short is known to be in its region, where it would otherwise count as waiting.
std::uint32_t truncated_node(Segment& segment, std::uint32_t region) {
  return segment.child(region, {{ContextKind::truncated, CodeLocation::no_module, 0}, 0, 0});
}

// Where a thread's own frames stop, if it opened the region that it is in.
std::uint64_t boundary_of(const Thread* thread, const Membership& team) {
  return team.region != nullptr && team.region->opener == thread ? team.region->registers.at[arch::sp] : 0;
}

// The node for a region under its opener's path, or 0 if the region has closed. Overwrites `path`.
std::uint32_t region_node(Thread& thread, const Membership team, Path& path, const SignalsBlocked& blocked,
                          int depth = 0) {
  if (!team.is_current() || depth == Region::max_depth) return 0;
  Region& region = *team.region;
  const std::uint64_t known = region.known.load(std::memory_order_acquire);
  if (known >> 32 == team.run) return static_cast<std::uint32_t>(known);

  const Thread* const opener = region.opener;
  const Membership outer = region.outer;
  const arch::Registers registers = region.registers;
  const CodeLocation place = region.record->place;
  // Another thread's stack can be unmapped as soon as the region closes, so it is read through the kernel.
  const StackBounds stack = opener == &thread || opener->stack.is_main ? opener->stack : StackBounds{};
  std::atomic_thread_fence(std::memory_order_acquire);
  if (!team.is_current()) return 0;

  Segment& segment = thread.process->segment;
  const std::uint32_t outer_node = region_node(thread, outer, path, blocked, depth + 1);
  Walk walk{registers, true, stack, outer_node != 0 ? boundary_of(opener, outer) : 0};
  walk.prefetch_list = &thread.prefetch_list;
  path.clear(segment.crowded());
  const WalkEnd end = thread.process->unwinder.walk(walk, path, segment, blocked);
  std::atomic_thread_fence(std::memory_order_acquire);
  if (end == WalkEnd::refused || !team.is_current()) return 0;

  const std::uint32_t base = end == WalkEnd::cut ? truncated_node(segment, outer_node) : outer_node;
  const std::uint32_t node =
      segment.child(descend(thread, base, path, 0), {place, 0, 0}, &thread.prefetch_list);
  region.known.store(std::uint64_t{team.run} << 32 | node, std::memory_order_release);
  return node;
}

}  // namespace

void Thread::prefetch() const {
  __builtin_prefetch(&slot->tail);
  __builtin_prefetch(&paths[0]);
  __builtin_prefetch(&paths[1]);
  prefetch_list.prefetch();
  __builtin_prefetch(&process->segment.header().pauses);
  __builtin_prefetch(slot->log() + log_head % process->segment.geometry().log_entries);
}

std::uint32_t Thread::locate(const arch::Registers& registers, std::uint64_t leaf,
                             const SignalsBlocked& blocked) {
  Segment& segment = process->segment;
  unwind_debt = std::max<std::int64_t>(0, unwind_debt - static_cast<std::int64_t>(period / 5));
  if (unwind_debt > max_unwind_debt || log_room() == 0) {
    segment.count(log_room() == 0 ? Loss::log_full : Loss::too_slow);
    // The slow sample stands for those that it displaces, or its time would go to the thread's shallow
    // stacks.
    return leaf == 0 && log_room() > 0 ? last_sampled : 0;
  }

  has_samples = true;
  prefetch_list.clear();
  Path& last = paths[last_path];
  Path& path = paths[1 - last_path];
  std::uint32_t base = region_node(*this, team, path, blocked);
  stack.follow(registers.at[arch::sp]);
  path.clear(segment.crowded());
  if (leaf != 0) path.push(process->unwinder.frame_at(leaf, segment, blocked));
  Walk walk{registers, leaf != 0, stack, base != 0 ? boundary_of(this, team) : 0};
  walk.prefetch_list = &prefetch_list;
  const WalkEnd end = process->unwinder.walk(walk, path, segment, blocked);
  unwind_debt += static_cast<std::int64_t>(walk.cost);
  if (end == WalkEnd::cut || end == WalkEnd::refused) base = truncated_node(segment, base);
  // The opener is in the runtime's hands on either side of the boundary frame. Its whole stack needs no
  // region.
  if (end == WalkEnd::root && walk.boundary != 0) base = 0;

  std::uint32_t node = base;
  std::uint32_t depth = 0;
  const std::uint32_t shared = base == last_base ? std::min(path.size(), last.size()) : 0;
  for (; depth < shared && path.from_root(depth).place == last.from_root(depth).place; ++depth) {
    node = path.from_root(depth).node = last.from_root(depth).node;
  }
  last_path = 1 - last_path;
  last_base = base;
  node = descend(*this, node, path, depth);
  if (leaf == 0) last_sampled = node;
  return node;
}

}  // namespace ov::sampler
