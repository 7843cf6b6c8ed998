// Time off the CPU, under the call that blocked.
//
// No signal is involved. A wrapper notes the thread's time off the CPU (the wall clock less its CPU clock)
// before the call, and looks again after it only if the thread may have left the CPU: its ring of context
// switches has moved or, with no ring, the call was slow. Short waits add up, and are sampled once a period.
#pragma once

#include "sampler/thread.h"

namespace ov::sampler {

class BlockingCall {
 public:
  [[gnu::always_inline]] BlockingCall() : thread_(current_thread()) {
    if (thread_ == nullptr) return;
    const Switches& switches = thread_->sources.switches;
    has_ring_ = switches.is_open();
    mark_ = has_ring_ ? switches.mark() : now();
    if (has_ring_ && switches.has_moved_since_update()) thread_->catch_up(now());
    unplaced_ = thread_->off_cpu.unplaced();
  }

  // `function` is the one that was called. A call that `yields` waits by letting other threads run, which the
  // kernel counts as preemption.
  [[gnu::always_inline]] void returned(const void* function, bool yields = false) const {
    if (thread_ == nullptr || thread_ != current_thread()) return;
    const Switches& switches = thread_->sources.switches;
    const bool moved = has_ring_ ? switches.is_open() && switches.mark() != mark_
                                 : thread_->off_cpu.may_have_blocked(now() - mark_);
    if (moved) record_wait(reinterpret_cast<std::uint64_t>(function), yields);
  }

 private:
  void record_wait(std::uint64_t function, bool yields) const;

  Thread* thread_;
  bool has_ring_ = false;
  std::uint64_t mark_ = 0;  // The ring's position as the call began; with no ring, the time.
  Nanos unplaced_ = 0;
};

}  // namespace ov::sampler
