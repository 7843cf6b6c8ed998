// Tells whose signal made a call fail with EINTR.
//
// Any handler that runs ends a sleep, a poll and their relatives with EINTR. A sample never wakes a sleeping
// thread. But the kernel wakes one to stop the process, or for an ignored signal that another thread blocks,
// and then restarts its call unseen. A sample in that moment turns the restart into EINTR. So does a signal
// that the application ignores or blocks, if we have taken it.
//
// Each thread therefore counts the handlers that run on it, ours and the application's apart. A call that
// only ours interrupted is made again.
#pragma once

#include <csignal>
#include <cstdint>

namespace ov::interposer {

// Only the thread's own handlers change these. Ours are counted only where they broke a wait.
struct InterruptionCounts {
  std::uint32_t by_application;
  std::uint16_t by_sample;
  std::uint16_t by_wakeup;  // Signals of ours that can wake a sleeping thread.
};
extern constinit thread_local InterruptionCounts interruptions;

// Whether the kernel restarts a call unseen when the process is stopped and continued. If not, as with
// epoll_wait, a sample can't be the cause of its EINTR.
enum class AfterStop : bool { fails, restarts };

// Make one before the call.
class InterruptionWatch {
 public:
  InterruptionWatch() : before_(interruptions) {}

  // For a call that failed with EINTR: whether it would have gone on without us.
  bool was_ours(AfterStop after_stop) const;

 private:
  InterruptionCounts before_;
};

inline bool is_handler(sighandler_t handler) {
  return handler != SIG_DFL && handler != SIG_IGN && handler != SIG_ERR && handler != SIG_HOLD;
}

// What to install for one of the application's handlers: a function that counts, and then jumps to it.
sighandler_t counted_handler(sighandler_t handler);
// The reverse. Any other value is returned as it is.
sighandler_t counted_handler_target(sighandler_t installed);

// Whether a handler was installed past libc, so that it may have run without being counted. In actions.cc.
bool has_uncounted_handlers();

}  // namespace ov::interposer
