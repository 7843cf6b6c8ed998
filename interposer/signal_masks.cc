// The application's view of whether SIGURG and SIGTRAP are blocked. If they really were, samples would be
// lost, and a pending one would interrupt the next call that unblocked it.
#include <poll.h>
#include <sys/select.h>

#include <cerrno>

#include "interposer/blocking_calls.h"
#include "interposer/hooks.h"
#include "interposer/process.h"
#include "interposer/signals.h"
#include "interposer/waits.h"

namespace ov::interposer {
namespace {

// siglongjmp, setcontext, sigsetmask and the end of a handler all put an earlier mask back without calling
// us. So ours count as blocked only while one of the signals that were blocked along with them still is.
struct WantedMask {
  OurSignals ours;
  std::uint64_t companions = 0;
};
thread_local WantedMask wanted;

// glibc keeps 32 and 33 for itself.
constexpr std::uint64_t possible_companions =
    ~(OurSignals::all | OurSignals::bit(SIGKILL) | OurSignals::bit(SIGSTOP) | OurSignals::bit(32) |
      OurSignals::bit(33));

// Returns the mask as it was.
std::uint64_t unblock_ours() {
  std::uint64_t old = 0;
  sampler::system_call(SYS_rt_sigprocmask, SIG_UNBLOCK, &OurSignals::all, &old, sizeof old);
  return old;
}

int change_mask(int (*change)(int, const sigset_t*, sigset_t*), int how, const sigset_t* set, sigset_t* old) {
  if (!are_signals_taken()) return change(how, set, old);
  const bool needs_before = old != nullptr || how != SIG_SETMASK;
  const OurSignals before = needs_before ? blocked_by_application() : OurSignals();
  sigset_t passed;
  if (set != nullptr) {
    passed = *set;
    const std::uint64_t earlier = before.bits != 0 ? before.bits | wanted.companions : 0;
    const std::uint64_t after = how == SIG_BLOCK     ? earlier | passed.__val[0]
                                : how == SIG_UNBLOCK ? earlier & ~passed.__val[0]
                                : how == SIG_SETMASK ? passed.__val[0]
                                                     : earlier;
    const OurSignals ours{after & OurSignals::all};
    if ((ours.bits | wanted.ours.bits) != 0 && !is_own_memory()) return change(how, set, old);
    wanted = {ours, after & possible_companions};
    if (how != SIG_UNBLOCK) OurSignals().put_in(passed);
    // There, a sample might not fit. The mask goes back to what it was when the handler returns.
    if (is_on_applications_signal_stack())
      OurSignals{how == SIG_SETMASK ? OurSignals::all : 0}.put_in(passed);
  }
  const int result = change(how, set != nullptr ? &passed : nullptr, old);
  if (result != 0 || old == nullptr) return result;
  // A thread that is not sampled keeps the real mask that it inherited.
  const std::uint64_t real = sampler::current_thread() == nullptr ? OurSignals::in(*old).bits : 0;
  OurSignals{before.bits | real}.put_in(*old);
  return result;
}

// For a call that waits under a mask of its own. The kernel applies that one as it is: no sample is pending
// when the call starts, and none is raised before it returns.
template <class Function, class... Arguments>
[[gnu::always_inline]] inline int wait_with_mask(const sigset_t* mask, Function* function,
                                                 Arguments... arguments) {
  const WantedMask before = wanted;
  if (mask != nullptr && are_signals_taken()) wanted = {OurSignals::in(*mask)};
  const int result = call_blocking(function, arguments...);
  wanted = before;
  return result;
}

// One with a mask of its own is waiting for a signal, and is not made again.
template <class Call>
[[gnu::always_inline]] inline int wait_with_timeout(const timespec* timeout, const sigset_t* mask,
                                                    Call call) {
  if (mask != nullptr) return call(timeout);
  TimeLeft left(timeout);
  return wait_past_samples(timeout != nullptr,
                           [&](sampler::Nanos waited) { return call(left.after(waited)); });
}

}  // namespace

OurSignals blocked_by_application(const sigset_t& real_mask) {
  return wanted.companions == 0 || (real_mask.__val[0] & wanted.companions) != 0 ? wanted.ours : OurSignals();
}

OurSignals blocked_by_application() {
  if (wanted.ours.bits == 0) return {};
  sigset_t real_mask{};
  sampler::system_call(SYS_rt_sigprocmask, SIG_BLOCK, 0, &real_mask, sizeof(std::uint64_t));
  return blocked_by_application(real_mask);
}

// A child of vfork sets its mask directly.
MaskExposed::MaskExposed() : added_(blocked_by_application().bits) {
  std::uint64_t old = OurSignals::all;
  if (added_ != 0 && is_own_memory())
    sampler::system_call(SYS_rt_sigprocmask, SIG_BLOCK, &added_, &old, sizeof old);
  added_ &= ~old;
}

MaskExposed::~MaskExposed() {
  if (added_ != 0) sampler::system_call(SYS_rt_sigprocmask, SIG_UNBLOCK, &added_, 0, sizeof added_);
}

void adopt_mask() {
  wanted = {{OurSignals::all}};
  const std::uint64_t mask = unblock_ours();
  wanted = {{mask & OurSignals::all}, mask & possible_companions};
}

OV_WRAP(int, sigprocmask, int how, const sigset_t* set, sigset_t* old) {
  return change_mask(OV_NEXT(sigprocmask), how, set, old);
}

OV_WRAP(int, pthread_sigmask, int how, const sigset_t* set, sigset_t* old) {
  return change_mask(OV_NEXT(pthread_sigmask), how, set, old);
}

OV_WRAP(int, sigtimedwait, const sigset_t* set, siginfo_t* info, const timespec* timeout) {
  siginfo_t own_info;
  if (info == nullptr) info = &own_info;
  for (;;) {
    const int signal = call_blocking(OV_NEXT(sigtimedwait), set, info, timeout);
    if (!are_signals_taken() || (signal != SIGURG && signal != SIGTRAP)) return signal;
    const sampler::Thread* const thread = sampler::current_thread();
    if (thread != nullptr && thread->process->stay_if_halted()) continue;
    if (sampler::Thread::is_sample(signal, *info, thread)) continue;
    unblock_ours();
    return signal;
  }
}

OV_WRAP(int, sigwaitinfo, const sigset_t* set, siginfo_t* info) {
  return wrap_sigtimedwait(set, info, nullptr);
}

OV_WRAP(int, sigwait, const sigset_t* set, int* signal) {
  int result = 0;
  do {
    result = wrap_sigtimedwait(set, nullptr, nullptr);
  } while (result < 0 && errno == EINTR);
  if (result < 0) return errno;
  *signal = result;
  return 0;
}

OV_WRAP(int, sigsuspend, const sigset_t* mask) {
  return wait_with_mask(mask, OV_NEXT(sigsuspend), mask);
}

OV_WRAP(int, ppoll, pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  return wait_with_timeout(timeout, mask, [&](const timespec* left) {
    return wait_with_mask(mask, OV_NEXT(ppoll), fds, count, left, mask);
  });
}

OV_WRAP(int, __ppoll_chk, pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask,
        size_t size) {
  return wait_with_timeout(timeout, mask, [&](const timespec* left) {
    return wait_with_mask(mask, OV_NEXT(__ppoll_chk), fds, count, left, mask, size);
  });
}

OV_WRAP(int, pselect, int count, fd_set* in, fd_set* out, fd_set* other, const timespec* timeout,
        const sigset_t* mask) {
  return wait_with_timeout(timeout, mask, [&](const timespec* left) {
    return wait_with_mask(mask, OV_NEXT(pselect), count, in, out, other, left, mask);
  });
}

OV_WRAP(int, epoll_pwait, int epoll, void* events, int count, int timeout, const sigset_t* mask) {
  return wait_with_mask(mask, OV_NEXT(epoll_pwait), epoll, events, count, timeout, mask);
}

}  // namespace ov::interposer
