// The application's view of whether SIGURG and SIGTRAP are blocked. If they really were, samples would be
// lost, and a pending one would interrupt the next call that unblocked it.
#include <poll.h>
#include <sys/select.h>

#include <cerrno>

#include "interposer/blocking_calls.h"
#include "interposer/hooks.h"
#include "interposer/process.h"
#include "interposer/signals.h"

namespace ov::interposer {
namespace {

thread_local OurSignals wanted_blocked;

// Returns those that were really blocked.
OurSignals unblock_ours() {
  std::uint64_t old = 0;
  sampler::system_call(SYS_rt_sigprocmask, SIG_UNBLOCK, &OurSignals::all, &old, sizeof old);
  return {old & OurSignals::all};
}

int change_mask(int (*change)(int, const sigset_t*, sigset_t*), int how, const sigset_t* set, sigset_t* old) {
  if (!are_signals_taken()) return change(how, set, old);
  const OurSignals before = wanted_blocked;
  sigset_t passed;
  if (set != nullptr) {
    passed = *set;
    const std::uint64_t named = OurSignals::in(passed).bits;
    const std::uint64_t after = how == SIG_BLOCK     ? before.bits | named
                                : how == SIG_UNBLOCK ? before.bits & ~named
                                : how == SIG_SETMASK ? named
                                                     : before.bits;
    if (after != before.bits && !is_own_memory()) return change(how, set, old);
    wanted_blocked = {after};
    if (how != SIG_UNBLOCK) OurSignals().put_in(passed);
  }
  const int result = change(how, set != nullptr ? &passed : nullptr, old);
  if (result == 0 && old != nullptr) before.put_in(*old);
  return result;
}

// For a call that waits under a mask of its own. The kernel applies that one as it is: no sample is pending
// when the call starts, and none is raised before it returns.
template <class Function, class... Arguments>
[[gnu::always_inline]] inline int wait_with_mask(const sigset_t* mask, Function* function,
                                                 Arguments... arguments) {
  const OurSignals before = wanted_blocked;
  if (mask != nullptr && are_signals_taken()) wanted_blocked = OurSignals::in(*mask);
  const int result = call_blocking(function, arguments...);
  wanted_blocked = before;
  return result;
}

}  // namespace

OurSignals blocked_by_application() {
  return wanted_blocked;
}

void adopt_mask(OurSignals inherited) {
  wanted_blocked = {OurSignals::all};
  wanted_blocked = {inherited.bits | unblock_ours().bits};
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
    if (sampler::Thread::is_sample(signal, *info, sampler::current_thread())) continue;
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
  return wait_with_mask(mask, OV_NEXT(ppoll), fds, count, timeout, mask);
}

OV_WRAP(int, __ppoll_chk, pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask,
        size_t size) {
  return wait_with_mask(mask, OV_NEXT(__ppoll_chk), fds, count, timeout, mask, size);
}

OV_WRAP(int, pselect, int count, fd_set* in, fd_set* out, fd_set* other, const timespec* timeout,
        const sigset_t* mask) {
  return wait_with_mask(mask, OV_NEXT(pselect), count, in, out, other, timeout, mask);
}

OV_WRAP(int, epoll_pwait, int epoll, void* events, int count, int timeout, const sigset_t* mask) {
  return wait_with_mask(mask, OV_NEXT(epoll_pwait), epoll, events, count, timeout, mask);
}

}  // namespace ov::interposer
