#include "sampler/calls/call_sites.h"

namespace ov::sampler {
namespace {

std::uint32_t node_without_callers(Process& process, std::uint64_t function, const SignalsBlocked& blocked) {
  Segment& segment = process.segment;
  const std::uint32_t truncated =
      segment.child(0, {{ContextKind::truncated, CodeLocation::no_module, 0}, 0, 0});
  return segment.child(truncated, process.unwinder.frame_at(function, segment, blocked));
}

}  // namespace

bool CallSites::is_free(const Thread& thread, const Access* asking) const {
  const bool is_on_own_stack = thread.stack.holds(word_of(asking));
  if (!is_on_own_stack && system_call(SYS_gettid) != thread.slot->facts.tid) return false;
  if (user_ == nullptr) return true;
  // A handler may have jumped out of that use. Its frame is then gone, or has been overwritten.
  return is_on_own_stack && thread.stack.holds(word_of(user_)) &&
         (word_of(user_) <= word_of(asking) || user_->sites_ != this);
}

// For the words of one more site. Most threads have few, so the memory for them grows as it is needed.
bool CallSites::make_room() {
  // After this the caller's key may be one that no search reaches, which only costs one more unwinding.
  if (words_used_ + max_frames > max_words || sites_.size() >= max_words / 4) forget();
  if (words_used_ + max_frames <= word_capacity_) return true;
  const std::uint32_t capacity = std::max(4 * max_frames, 4 * word_capacity_);
  auto* const words = reinterpret_cast<StackWord*>(map_private(capacity * sizeof(StackWord)));
  if (words == nullptr) return false;
  std::copy_n(words_, words_used_, words);
  if (words_ != nullptr) system_call(SYS_munmap, words_, word_capacity_ * sizeof(StackWord));
  words_ = words;
  word_capacity_ = capacity;
  return true;
}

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

[[gnu::noinline]] std::uint32_t CallSites::learn(Thread& thread, const Caller& caller, std::uint64_t key,
                                                 bool wants_callers) {
  const SignalsBlocked blocked;
  arch::Registers here{};
  arch::capture(here);
  const bool can_remember = make_room();
  Site site{.first_word = words_used_};
  thread.on_work_stack(blocked, [&] {
    if (wants_callers) site.node = thread.locate(here, caller.function, blocked);
    if (site.node == 0) site.node = node_without_callers(*thread.process, caller.function, blocked);
    if (can_remember) remember_words(thread, caller, here, blocked);
  });
  site.word_count = words_used_ - site.first_word;
  if (Site* const entry = can_remember ? sites_.find_or_add(key) : nullptr) *entry = site;
  return site.node;
}

}  // namespace ov::sampler
