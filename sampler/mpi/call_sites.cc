#include "sampler/mpi/call_sites.h"

namespace ov::sampler::mpi {
namespace {

// With the table of rows nearly full, new call paths share one row, so that each call's total stays exact.
bool has_room_for_paths(const Segment& segment) {
  return segment.header().mpi_rows_used.load(std::memory_order_relaxed) < segment.geometry().mpi_rows / 4 * 3;
}

std::uint32_t node_without_callers(Process& process, std::uint64_t function, const SignalsBlocked& blocked) {
  Segment& segment = process.segment;
  const std::uint32_t truncated =
      segment.child(0, {{ContextKind::truncated, CodeLocation::no_module, 0}, 0, 0});
  return segment.child(truncated, process.unwinder.frame_at(function, segment, blocked));
}

}  // namespace

void CallSites::remember_words(Thread& thread, const Caller& caller, const arch::Registers& here,
                               const SignalsBlocked& blocked) {
  std::uint64_t slots[max_frames];
  ReturnSlots found{slots, max_frames};
  Walk walk{here, true, thread.stack, 0};
  walk.return_slots = &found;
  scratch_.clear(Path::capacity / 4);
  thread.process->unwinder.walk(walk, scratch_, thread.process->segment, blocked);

  // A coroutine's stack may later be mapped again with another size. Only its present page is sure to be
  // there.
  const std::uint64_t low = caller.stack_pointer;
  const std::uint64_t high = thread.stack.holds(low) ? thread.stack.high : (low | 4095) + 1;
  for (std::uint32_t frame = 0; frame < found.count; ++frame) {
    if (slots[frame] < low || slots[frame] + sizeof(std::uint64_t) > high) continue;
    const auto* const address = reinterpret_cast<const std::uint64_t*>(slots[frame]);
    words_[words_used_++] = {address, *address};
  }
  for (; words_used_ % words_at_once != 0; ++words_used_) words_[words_used_] = words_[words_used_ - 1];
}

[[gnu::noinline]] std::uint32_t CallSites::learn(Thread& thread, const Caller& caller, std::uint64_t key) {
  const SignalsBlocked blocked;
  arch::Registers here{};
  arch::capture(here);
  // After this the key may be one that no search reaches, which only costs one more unwinding.
  if (words_used_ + max_frames > word_capacity || sites_.size() >= word_capacity / 4) forget();
  Site site{.first_word = words_used_};
  thread.on_work_stack(blocked, [&] {
    if (has_room_for_paths(thread.process->segment))
      site.node = thread.locate(here, caller.function, blocked);
    if (site.node == 0) site.node = node_without_callers(*thread.process, caller.function, blocked);
    remember_words(thread, caller, here, blocked);
  });
  site.word_count = words_used_ - site.first_word;
  if (Site* const entry = sites_.find_or_add(key)) *entry = site;
  return site.node;
}

}  // namespace ov::sampler::mpi
