// The wait that a thread is still in, which would be missing from a running job's profile and a killed one's.
//
// A thread logs a wait only as the call returns. So the collector counts a long one in advance, at each
// checkpoint, and takes that much off the thread's own record when it comes.
#pragma once

#include <utility>

#include "collector/clock.h"

namespace ov::collector {

class OpenWait {
 public:
  // Returns the time to count now. `call` is CallState::calls, and `since` is the thread's last sign of life.
  // A thread also gives none in a long system call, or while it has no CPU, so `is_runnable()` is asked.
  profile::Micros advance(std::uint32_t call, Nanos since, Nanos time, const auto& is_runnable) {
    // A call that ended in a pause has logged nothing. Its record may also be a checkpoint late.
    if (std::exchange(call_, call) == call) {
      overdue_ = 0;
    } else {
      overdue_ = std::exchange(counted_, 0);
    }
    const profile::Micros open = micros_between(std::max(since, counted_until_), time);
    if (open == 0 || (counted_ == 0 && open < shortest) || is_runnable()) return 0;
    counted_until_ = time;
    counted_ += open;
    return open;
  }

  // Returns the part of a logged wait that is not counted yet. The wait ended at `time`.
  profile::Micros take_logged(profile::Micros amount, Nanos time) {
    counted_until_ = std::max(counted_until_, time);
    return amount - std::min(amount, std::exchange(overdue_ != 0 ? overdue_ : counted_, 0));
  }

 private:
  // Far longer than the time between two samples of a thread that runs.
  static constexpr profile::Micros shortest = 100'000;

  std::uint32_t call_ = 0;
  Nanos counted_until_ = 0;
  profile::Micros counted_ = 0, overdue_ = 0;  // Of that call, and of the one before.
};

}  // namespace ov::collector
