#include "sampler/stack_walk.h"

#include "sampler/thread.h"

namespace ov::sampler {
namespace {

// Unwinding may take a fifth of a thread's time, and this much more for a while.
constexpr std::int64_t max_unwind_debt = 20'000'000;

// Even a stack that is cut short is known to be in its region, where it would otherwise count as waiting.
std::uint32_t truncated_node(Segment& segment, std::uint32_t region) {
  return segment.child(region, {{ContextKind::truncated, CodeLocation::no_module, 0}, 0, 0});
}

// In a large tree all recursion is folded, since each way through it would take nodes of its own.
std::uint32_t fold_from(const Segment& segment) {
  return segment.crowded() ? 1 : Path::usual_fold_from;
}

// Where a thread's own frames stop, if it opened the region that it is in.
std::uint64_t boundary_of(const Thread* thread, const Membership& team) {
  return team.region != nullptr && team.region->opener == thread ? team.region->registers.at[arch::sp] : 0;
}

// The first of a thread's named regions that the path of its OpenMP region doesn't have already.
std::uint32_t first_named_region(const Thread* thread, const Membership& team) {
  return team.region != nullptr && team.region->opener == thread ? team.region->named_regions : 0;
}

}  // namespace

// Adds the frames of `path` from `depth` on, below `node`.
std::uint32_t StackWalk::descend(Segment& segment, std::uint32_t node, Path& path, std::uint32_t depth) {
  for (; depth < path.size(); ++depth) {
    const std::uint32_t child = segment.child(node, path.from_root(depth), &prefetch_list_);
    if (child == 0) {
      segment.count(Loss::tree_full);
      node = segment.truncated_child(node, path.from_root(path.size() - 1));
      path.clear();
      break;
    }
    node = path.from_root(depth).node = child;
  }
  return node;
}

// The node for the region that the thread is in, or 0 if it is in none. Overwrites `path`.
std::uint32_t StackWalk::region_node(Thread& thread, Path& path, const SignalsBlocked& blocked) {
  // The regions around the thread whose nodes no member has found yet, innermost first.
  Membership unknown[Region::max_depth];
  int count = 0;
  std::uint32_t node = 0;
  for (Membership team = thread.team; count < Region::max_depth && team.is_current();
       team = team.region->outer) {
    const std::uint64_t known = team.region->known.load(std::memory_order_acquire);
    if (known >> 32 == team.run) {
      node = static_cast<std::uint32_t>(known);
      break;
    }
    unknown[count++] = team;
  }
  while (count > 0) node = unwind_opener(thread, unknown[--count], node, path, blocked);
  return node;
}

// Adds a region's node under its opener's call path. Returns 0 if the region has closed.
std::uint32_t StackWalk::unwind_opener(Thread& thread, const Membership team, std::uint32_t outer_node,
                                       Path& path, const SignalsBlocked& blocked) {
  Region& region = *team.region;
  const Thread* const opener = region.opener;
  const Membership outer = region.outer;
  const arch::Registers registers = region.registers;
  const CodeLocation location = region.record->location;
  // Another thread's stack can be unmapped as soon as the region closes, so it is read through the kernel.
  const StackBounds stack = opener == &thread || opener->stack.is_main ? opener->stack : StackBounds{};
  std::atomic_thread_fence(std::memory_order_acquire);
  if (!team.is_current()) return 0;

  Segment& segment = thread.process->segment;
  Walk walk{registers, true, stack, outer_node != 0 ? boundary_of(opener, outer) : 0};
  walk.prefetch_list = &prefetch_list_;
  path.clear(fold_from(segment));
  const WalkEnd end = python.walk(thread, *opener, walk, path, blocked);
  opener->region_frames.insert_into(path, outer_node != 0 ? first_named_region(opener, outer) : 0,
                                    region.named_regions, segment);
  std::atomic_thread_fence(std::memory_order_acquire);
  if (!team.is_current()) return 0;

  const std::uint32_t base = end == WalkEnd::cut ? truncated_node(segment, outer_node) : outer_node;
  const std::uint32_t opened_in = descend(segment, base, path, 0);
  std::uint32_t node = segment.child(opened_in, {location, 0, 0}, &prefetch_list_);
  if (node == 0) node = segment.truncated_child(opened_in, {location, 0, 0});
  region.known.store(std::uint64_t{team.run} << 32 | node, std::memory_order_release);
  return node;
}

void StackWalk::prefetch() const {
  __builtin_prefetch(&paths_[0]);
  __builtin_prefetch(&paths_[1]);
  prefetch_list_.prefetch();
  python.prefetch();
}

std::uint32_t StackWalk::locate(Thread& thread, const arch::Registers& registers, std::uint64_t leaf,
                                const SignalsBlocked& blocked) {
  Segment& segment = thread.process->segment;
  debt_ = std::max<std::int64_t>(0, debt_ - static_cast<std::int64_t>(thread.ticks.period() / 5));
  if (debt_ > max_unwind_debt) {
    segment.count(Loss::too_slow);
    // The slow sample stands for those that it displaces, or its time would go to the thread's shallow
    // stacks.
    return leaf == 0 ? last_sampled_ : 0;
  }

  has_run_ = true;
  prefetch_list_.clear();
  Path& last = paths_[last_path_];
  Path& path = paths_[1 - last_path_];
  std::uint32_t base = region_node(thread, path, blocked);
  thread.stack.follow(registers.at[arch::sp]);
  path.clear(fold_from(segment));
  if (leaf != 0) path.push(thread.process->unwinder.frame_at(leaf, segment, blocked));
  Walk walk{registers, leaf != 0, thread.stack, base != 0 ? boundary_of(&thread, thread.team) : 0};
  walk.prefetch_list = &prefetch_list_;
  const WalkEnd end = python.walk(thread, thread, walk, path, blocked);
  debt_ += static_cast<std::int64_t>(walk.cost);
  const bool is_below_region = base != 0 && (end != WalkEnd::root || walk.boundary == 0);
  thread.region_frames.insert_into(path, is_below_region ? first_named_region(&thread, thread.team) : 0,
                                   thread.region_frames.size(), segment);
  if (end == WalkEnd::cut) base = truncated_node(segment, base);
  // The opener is in the runtime's hands on either side of the boundary frame. Its whole stack needs no
  // region.
  if (end == WalkEnd::root && walk.boundary != 0) base = 0;

  std::uint32_t node = base;
  std::uint32_t depth = 0;
  const std::uint32_t shared = base == last_base_ ? std::min(path.size(), last.size()) : 0;
  for (; depth < shared && path.from_root(depth).location == last.from_root(depth).location; ++depth) {
    node = path.from_root(depth).node = last.from_root(depth).node;
  }
  last_path_ = 1 - last_path_;
  last_base_ = base;
  node = descend(segment, node, path, depth);
  if (leaf == 0) last_sampled_ = node;
  return node;
}

}  // namespace ov::sampler
