// Tells what one thread is doing, and since when, from successive readings of its CallState.
//
// It reads no clock and no file, so tests can drive it.
#pragma once

#include <functional>

#include "collector/clock.h"
#include "sampler/now/layout.h"

namespace ov::collector {

// What the kernel says of a thread.
enum class KernelState : std::uint8_t { unknown, runnable, sleeping, stopped };

struct ThreadReading {
  Nanos time = 0;
  sampler::CallState::Current current;
  std::uint32_t calls = 0, failed_polls = 0, spaced_polls = 0, poll_runs = 0, poll_node = 0;
  Nanos sampled_at = 0, active_at = 0;
  Nanos cpu = 0;  // As the thread last read it, which it does after each sleep.
};

class ThreadWatch {
 public:
  struct Result {
    ThreadState state = ThreadState::running;
    std::uint32_t node = 0;  // Of its call. If it is 0, the latest sample has the stack.
    Nanos since = 0;
    bool is_in_call = false;
    bool is_busy = false;
  };

  explicit ThreadWatch(Nanos start) : last_{.time = start}, result_{.since = start} {}

  // `ask_kernel` is called only where the reading leaves doubt. `has_unseen_work` says that the process used
  // CPU time of which no sample tells, as one long system call does.
  const Result& update(const ThreadReading& reading, bool has_unseen_work,
                       const std::function<KernelState()>& ask_kernel);

 private:
  bool only_polls(const ThreadReading& reading) const;
  Result in_call(const ThreadReading& reading, bool has_unseen_work,
                 const std::function<KernelState()>& ask_kernel) const;
  Result outside_calls(const ThreadReading& reading, const std::function<KernelState()>& ask_kernel) const;

  ThreadReading last_;
  Result result_;
};

}  // namespace ov::collector
