// A sample never wakes a sleeping thread. But the kernel wakes one for an ignored signal that another thread
// has blocked, or to stop the process, and then restarts its call unseen. A sample in that moment turns the
// restart into EINTR, so these calls are made again.
#pragma once

#include <algorithm>
#include <cerrno>

#include "interposer/blocking_calls.h"
#include "interposer/signals.h"

namespace ov::interposer {

// `attempt(waited)` makes the call for what is left of its time. Without `is_timed`, `waited` stays 0.
// `is_interrupted(result)` tells a result that means EINTR.
template <class Attempt, class Test>
[[gnu::always_inline]] inline auto wait_past_samples(bool is_timed, Attempt attempt, Test is_interrupted) {
  const sampler::Thread* const thread = sampler::current_thread();
  const sampler::Nanos start = thread != nullptr && is_timed ? sampler::now() : 0;
  for (sampler::Nanos waited = 0;; waited = is_timed ? sampler::now() - start : 0) {
    const std::uint32_t before =
        thread != nullptr ? thread->signals_taken.load(std::memory_order_relaxed) : 0;
    const auto result = attempt(waited);
    if (!is_interrupted(result) || thread == nullptr || thread->signals_taken == before) return result;
    if (expects_interruptions()) return result;
  }
}

// For a call that returns -1 and sets errno.
template <class Attempt>
[[gnu::always_inline]] inline int wait_past_samples(bool is_timed, Attempt attempt) {
  return wait_past_samples(is_timed, attempt, [](int result) { return result == -1 && errno == EINTR; });
}

// The caller's own timeout at first, which may be null or invalid. Later, what is left of it.
class TimeLeft {
 public:
  explicit TimeLeft(const timespec* timeout) : timeout_(timeout) {}

  const timespec* after(sampler::Nanos waited) {
    if (waited == 0) return timeout_;
    constexpr long second = 1'000'000'000;
    left_ = {timeout_->tv_sec - static_cast<long>(waited / second),
             timeout_->tv_nsec - static_cast<long>(waited % second)};
    if (left_.tv_nsec < 0) left_ = {left_.tv_sec - 1, left_.tv_nsec + second};
    if (left_.tv_sec < 0) left_ = {};
    return &left_;
  }

 private:
  const timespec* timeout_;
  timespec left_{};
};

}  // namespace ov::interposer
