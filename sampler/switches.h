// A thread's context switches, from a perf event that raises no signal.
#pragma once

#include "sampler/perf_event.h"

namespace ov::sampler {

class Switches {
 public:
  bool open(Nanos clock_offset, std::atomic<long>& budget);
  void close(std::atomic<long>& budget) { event_.close(budget); }

  bool is_open() const { return event_.is_open(); }
  std::span<const char> mapping() const { return event_.mapping(); }
  // Changes whenever the thread leaves the CPU, as long as update() makes room.
  std::uint64_t mark() const { return event_.head(); }
  bool has_moved_since_update() const { return mark() != mark_at_update_; }
  std::uint32_t cpu() const { return cpu_; }  // As of the last update.

  // The time in which the thread was ready but had no CPU, as of the last update. The last preemption is left
  // out if it began at `time` or later. A sched_yield counts; the wait for a CPU after a sleep doesn't.
  Nanos preempted_before(Nanos time) const {
    return preempted_ - (preempted_at_ >= time ? last_preemption_ : 0);
  }
  Nanos last_preemption() const { return last_preemption_; }

  // Brings the migrations and the longest spans up to `time`, when the thread is running.
  void update(ThreadFacts& facts, Nanos time);

 private:
  PerfEvent event_;
  Nanos clock_offset_;
  std::uint64_t mark_at_update_;
  std::uint32_t cpu_;
  Nanos on_cpu_since_;
  Nanos running_since_;  // unknown_time after records were lost.
  Nanos preempted_, preempted_at_, last_preemption_;
  bool is_preempted_;  // The last record was the start of a preemption.
};

std::uint32_t current_cpu();

}  // namespace ov::sampler
