// The call paths of one thread's calls that may block, found before each call is made.
//
// A path that has been seen costs one load a frame. A new one must be unwound, which takes microseconds, so a
// program whose every call has a new path must not pay that each time. Each unwinding is therefore charged to
// a budget that fills with time.
#pragma once

#include "sampler/system.h"

namespace ov::sampler {

class CallSites;
struct Caller;
struct Thread;

// Allows one use for each `interval` that has passed since `start`, and saves up `burst` of them.
template <Nanos interval, Nanos burst>
class UseBudget {
 public:
  bool take(Nanos time, Nanos start) {
    const Nanos from = std::max({spent_until_, start, time - std::min(time, burst * interval)});
    if (from + interval > time) return false;
    spent_until_ = from + interval;
    return true;
  }

 private:
  Nanos spent_until_ = 0;
};

// A part of the Thread that it is given. Starts as zeroed memory.
struct WaitSites {
  // For a call that is sure or likely to sleep, beside which unwinding is cheap.
  bool may_unwind_for_wait(Nanos time) { return for_waits_.take(time, 0); }
  // For a call that seldom sleeps. A short process never unwinds for those.
  bool may_unwind_for_other(Nanos time, Nanos process_start) {
    return for_others_.take(time, process_start + short_life);
  }

  CallSites* sites;  // Mapped at the first unwinding.
  // Above every frame of the present call, so that a sample shows if the thread has jumped out of it.
  std::uint64_t call_stack_pointer;

 private:
  static constexpr Nanos short_life = 50'000'000;

  UseBudget<200'000, 512> for_waits_;
  UseBudget<4'000'000, 256> for_others_;
};

}  // namespace ov::sampler
