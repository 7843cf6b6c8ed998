// Tracks a thread's time off the CPU (wall-clock time less CPU time, so blocked or preempted), and how much
// of that time has been charged to a known call.
//
// This class reads no clock and makes no system call. sampler/blocking.h drives it.
#pragma once

#include <utility>

#include "sampler/pauses.h"

namespace ov::sampler {

class OffCpuAccount {
 public:
  // Without a ring of context switches, only a call that takes longer than this is looked at.
  static constexpr Nanos slow_call = 20'000;

  void start(Nanos time, Nanos cpu) {
    *this = {};
    total_ = time - cpu;
  }
  void update(Nanos time, Nanos cpu) { total_ = std::max(total_, time - cpu); }

  // To note before a call, and to pass to place_since after it.
  Nanos unplaced() const { return total_ - placed_; }

  // The time off the CPU during a call, which took at most `limit`. A call in a signal handler may have
  // placed a part of it already.
  Nanos place_since(Nanos unplaced_before, Nanos limit) {
    const Nanos blocked = std::min(std::max(unplaced(), unplaced_before) - unplaced_before, limit);
    placed_ += blocked;
    return blocked;
  }

  // The weight of the sample that a wait earns, or 0. Short waits add up, and are sampled once a period.
  Nanos weigh(Nanos blocked, Nanos period) {
    if (blocked >= period) return blocked;
    carry_ += blocked;
    if (carry_ < period) return 0;
    carry_ -= period;
    return period;
  }

  // A loop of slow calls that don't block, such as large reads from the page cache, should not pay for a look
  // at the clocks each time. After one such call, those up to twice as long are assumed not to have blocked,
  // until the next sample.
  bool may_have_blocked(Nanos duration) const { return duration > std::max(slow_call, assumed_on_cpu_); }
  // A call may also have no time left to place because one inside it has blocked, as write does in fwrite.
  void note_call_on_cpu(Nanos start, Nanos end) {
    if (last_blocked_at_ <= start) assumed_on_cpu_ = 2 * (end - start);
  }
  void note_call_blocked(Nanos end) { last_blocked_at_ = end; }
  void forget_calls_on_cpu() { assumed_on_cpu_ = 0; }

  // Whether the thread has slept since the last call, given the kernel's count. Otherwise it was preempted.
  bool has_slept(long voluntary_switches) {
    return std::exchange(voluntary_switches_, voluntary_switches) != voluntary_switches;
  }

 private:
  Nanos total_, placed_, carry_, assumed_on_cpu_, last_blocked_at_;
  long voluntary_switches_;
};

}  // namespace ov::sampler
