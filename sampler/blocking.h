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
    has_ring_ = thread_->switches.is_open();
    mark_ = has_ring_ ? thread_->switches.mark() : now();
    if (has_ring_ && mark_ != thread_->switches_seen) thread_->catch_up(now());
    unplaced_ = thread_->off_cpu - thread_->off_cpu_placed;
  }

  // `function` is the one that was called. A call that `yields` waits by letting other threads run, which the
  // kernel counts as preemption.
  [[gnu::always_inline]] void returned(const void* function, bool yields = false) const {
    if (thread_ == nullptr || thread_ != current_thread()) return;
    const bool moved = has_ring_ ? thread_->switches.is_open() && thread_->switches.mark() != mark_
                                 : now() - mark_ > std::max(slow_call, thread_->quick_call);
    if (moved) place(reinterpret_cast<std::uint64_t>(function), yields);
  }

 private:
  static constexpr Nanos slow_call = 20'000;

  void place(std::uint64_t function, bool yields) const;

  Thread* thread_;
  bool has_ring_ = false;
  std::uint64_t mark_ = 0;
  Nanos unplaced_ = 0;
};

}  // namespace ov::sampler
