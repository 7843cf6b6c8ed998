#include "interposer/signals/masks.h"

#include "interposer/hooks.h"
#include "interposer/process.h"
#include "interposer/signals/interruptions.h"
#include "interposer/signals/stack.h"
#include "sampler/interrupted.h"
#include "sampler/thread.h"

namespace ov::interposer {
namespace {

using sampler::system_call;

constinit thread_local WantedMask wanted_mask;

// The thread's wait with a mask of its own, from TemporaryMask. It lapses when one of the application's
// handlers runs, since that may jump out of the wait.
constinit thread_local struct {
  bool is_open;
  std::uint32_t handlers_run;
  std::uint64_t mask;
  WantedMask wanted_outside;
} masked_wait{};

std::uint64_t blocked_under(const WantedMask& wanted, const sigset_t& real_mask) {
  return wanted.companions == 0 || (real_mask.__val[0] & wanted.companions) != 0 ? wanted.blocked : 0;
}

// glibc keeps 32 and 33 for itself.
WantedMask wanted_in(std::uint64_t mask) {
  constexpr std::uint64_t unblockable =
      signal_bit(SIGKILL) | signal_bit(SIGSTOP) | signal_bit(32) | signal_bit(33);
  return {mask & sample_signal_bit, mask & ~(sample_signal_bit | unblockable)};
}

int change_mask(int (*change)(int, const sigset_t*, sigset_t*), int how, const sigset_t* set, sigset_t* old) {
  const std::uint64_t ours = sample_signal_bit;
  if (ours == 0) return change(how, set, old);
  const std::uint64_t before = old != nullptr || how != SIG_SETMASK ? blocked_by_application() : 0;
  sigset_t passed;
  if (set != nullptr) {
    passed = *set;
    std::uint64_t& bits = passed.__val[0];
    const std::uint64_t earlier = before != 0 ? before | wanted_mask.companions : 0;
    const WantedMask after = wanted_in(how == SIG_BLOCK     ? earlier | bits
                                       : how == SIG_UNBLOCK ? earlier & ~bits
                                       : how == SIG_SETMASK ? bits
                                                            : earlier);
    if ((after.blocked | wanted_mask.blocked) != 0 && !is_own_memory()) return change(how, set, old);
    wanted_mask = after;
    if (how != SIG_UNBLOCK) bits &= ~ours;
    // There, a sample might not fit. The mask goes back to what it was when the handler returns.
    if (is_on_applications_signal_stack()) bits = how == SIG_SETMASK ? bits | ours : bits & ~ours;
  }
  const int result = change(how, set != nullptr ? &passed : nullptr, old);
  if (result == 0 && old != nullptr) old->__val[0] = (old->__val[0] & ~ours) | before;
  return result;
}

}  // namespace

constinit thread_local std::uint64_t sample_signal_bit = 0;

// A signal that comes just before such a wait must stay pending for it, or the wait might never end.
std::uint64_t applications_mask(const ucontext_t& context) {
  const bool is_waiting = masked_wait.is_open && masked_wait.handlers_run == interruptions.by_application;
  if (is_waiting && sampler::arch::may_break_wait(context)) return masked_wait.mask;
  return (context.uc_sigmask.__val[0] & ~sample_signal_bit) |
         blocked_under(is_waiting ? masked_wait.wanted_outside : wanted_mask, context.uc_sigmask);
}

std::uint64_t blocked_by_application() {
  if (wanted_mask.blocked == 0) return 0;
  sigset_t real_mask{};
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, 0, &real_mask, sizeof(std::uint64_t));
  return blocked_under(wanted_mask, real_mask);
}

void keep_unblocked(int signal, sigset_t& mask) {
  mask.__val[0] |= blocked_under(wanted_mask, mask);
  sample_signal_bit = signal_bit(signal);
  wanted_mask = wanted_in(mask.__val[0]);
  mask.__val[0] &= ~sample_signal_bit;
}

void adopt_mask() {
  const sampler::Thread* const thread = sampler::current_thread();
  if (thread == nullptr) return;
  const std::uint64_t all = ~std::uint64_t{0};
  sigset_t mask{};
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, sizeof all);
  keep_unblocked(thread->sources.signal(), mask);
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof all);
}

void unblock_sample_signal() {
  system_call(SYS_rt_sigprocmask, SIG_UNBLOCK, &sample_signal_bit, 0, sizeof sample_signal_bit);
}

// A child of vfork sets its mask directly.
MaskExposed::MaskExposed() : added_(blocked_by_application()) {
  std::uint64_t old = added_;
  if (added_ != 0 && is_own_memory()) system_call(SYS_rt_sigprocmask, SIG_BLOCK, &added_, &old, sizeof old);
  added_ &= ~old;
}

MaskExposed::~MaskExposed() {
  if (added_ != 0) system_call(SYS_rt_sigprocmask, SIG_UNBLOCK, &added_, 0, sizeof added_);
}

TemporaryMask::TemporaryMask(const sigset_t* mask)
    : before_(wanted_mask), signal_bit_(mask != nullptr ? sample_signal_bit : 0) {
  if (signal_bit_ == 0) return;
  masked_wait = {true, interruptions.by_application, mask->__val[0], before_};
  std::atomic_signal_fence(std::memory_order_seq_cst);
  wanted_mask = {mask->__val[0] & signal_bit_};
}

// If the thread moved to another signal meanwhile, keep_unblocked has recorded its mask anew.
TemporaryMask::~TemporaryMask() {
  if (signal_bit_ == 0) return;
  if (signal_bit_ == sample_signal_bit) wanted_mask = before_;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  masked_wait.is_open = false;
}

OV_WRAP(int, sigprocmask, int how, const sigset_t* set, sigset_t* old) {
  return change_mask(OV_NEXT(sigprocmask), how, set, old);
}

OV_WRAP(int, pthread_sigmask, int how, const sigset_t* set, sigset_t* old) {
  return change_mask(OV_NEXT(pthread_sigmask), how, set, old);
}

}  // namespace ov::interposer
