// The application's view of whether a thread's sample signal is blocked. If it really were, samples would be
// lost, and a pending one would interrupt the next call that unblocked it.
#pragma once

#include <ucontext.h>

#include "interposer/signals/actions.h"

namespace ov::interposer {

// For a thread that has begun to be sampled: unblocks its sample signal, and records whether it was blocked.
void adopt_mask();
// The same in a handler, as the thread moves to another signal. `mask` is the one that will be restored.
void keep_unblocked(int signal, sigset_t& mask);

// The bit of the thread's sample signal if the application has blocked it, and else 0.
std::uint64_t blocked_by_application();

// In a handler: the mask that the application had in force when the signal arrived. That is not the one in
// `context` if the signal ended a wait with a mask of its own.
std::uint64_t applications_mask(const ucontext_t& context);

// The bit of a thread's sample signal, or 0 if it has none.
extern constinit thread_local std::uint64_t sample_signal_bit;

// Meanwhile the sample signal is really blocked if the application thinks so, for a new thread or program to
// inherit.
class MaskExposed {
 public:
  MaskExposed();
  MaskExposed(const MaskExposed&) = delete;
  ~MaskExposed();

 private:
  std::uint64_t added_;
};

// What the application has asked for the sample signal. siglongjmp, setcontext and the end of a handler all
// put an earlier mask back without calling us. So it counts as blocked only while one of the signals that
// were blocked along with it still is.
struct WantedMask {
  std::uint64_t blocked = 0;
  std::uint64_t companions = 0;
};

// For a call that waits under a mask of its own, which may be null. The kernel applies that mask as it is.
class TemporaryMask {
 public:
  explicit TemporaryMask(const sigset_t* mask);
  TemporaryMask(const TemporaryMask&) = delete;
  ~TemporaryMask();

 private:
  WantedMask before_;
  std::uint64_t signal_bit_;  // 0 if there is nothing to undo.
};

// Our handler really blocks a signal that it must leave pending. This undoes that, once it has been taken.
void unblock_sample_signal();

}  // namespace ov::interposer
