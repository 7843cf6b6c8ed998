// Wrappers of the calls that any handler ends with EINTR, and that have a timeout or a signal mask.
#include "interposer/signals/waits.h"

#include <sys/time.h>

#include <utility>

#include "interposer/hooks.h"
#include "interposer/signals/masks.h"
#include "interposer/signals/sending.h"

namespace ov::interposer {
namespace {

using sampler::Nanos;
using enum AfterStop;

// `call(left)` takes what is left of a timeout in units of `unit`. A negative one is for ever.
template <class Count, class Call>
[[gnu::always_inline]] inline int wait_for_count(AfterStop after_stop, Count timeout, Nanos unit, Call call) {
  return wait_past_samples(after_stop, timeout > 0, [&](Nanos waited) {
    return call(waited == 0 ? timeout
                            : timeout - static_cast<Count>(std::min<Nanos>(timeout, waited / unit)));
  });
}

constexpr Nanos millisecond = 1'000'000;

// The caller's own timeout at first, which may be null or invalid. Later, what is left of it, in `left`.
const timespec* time_left(const timespec* timeout, Nanos waited, timespec& left) {
  if (waited == 0) return timeout;
  const timespec passed = sampler::to_timespec(waited);
  left = {timeout->tv_sec - passed.tv_sec, timeout->tv_nsec - passed.tv_nsec};
  if (left.tv_nsec < 0) left = {left.tv_sec - 1, left.tv_nsec + 1'000'000'000};
  if (left.tv_sec < 0) left = {};
  return &left;
}

// `call(left)` waits under `mask`, which may be null, as may the timeout.
template <class Call>
[[gnu::always_inline]] inline int wait_for_span(AfterStop after_stop, const timespec* timeout,
                                                const sigset_t* mask, Call call) {
  const TemporaryMask temporary(mask);
  timespec left;
  return wait_past_samples(after_stop, timeout != nullptr,
                           [&](Nanos waited) { return call(time_left(timeout, waited, left)); });
}

}  // namespace

OV_WRAP(int, poll, void* files, unsigned long count, int ms) {
  return wait_for_count(restarts, ms, millisecond,
                        [&](int left) { return call_blocking(OV_NEXT(poll), files, count, left); });
}

OV_WRAP(int, __poll_chk, void* files, unsigned long count, int ms, size_t size) {
  return wait_for_count(restarts, ms, millisecond, [&](int left) {
    return call_blocking(OV_NEXT(__poll_chk), files, count, left, size);
  });
}

OV_WRAP(int, ppoll, void* files, unsigned long count, const timespec* timeout, const sigset_t* mask) {
  return wait_for_span(restarts, timeout, mask, [&](const timespec* left) {
    return call_blocking(OV_NEXT(ppoll), files, count, left, mask);
  });
}

OV_WRAP(int, __ppoll_chk, void* files, unsigned long count, const timespec* timeout, const sigset_t* mask,
        size_t size) {
  return wait_for_span(restarts, timeout, mask, [&](const timespec* left) {
    return call_blocking(OV_NEXT(__ppoll_chk), files, count, left, mask, size);
  });
}

OV_WRAP(int, pselect, int count, void* in, void* out, void* other, const timespec* timeout,
        const sigset_t* mask) {
  return wait_for_span(restarts, timeout, mask, [&](const timespec* left) {
    return call_blocking(OV_NEXT(pselect), count, in, out, other, left, mask);
  });
}

OV_WRAP(int, sigsuspend, const sigset_t* mask) {
  return wait_for_span(restarts, nullptr, mask,
                       [&](const timespec*) { return call_blocking(OV_NEXT(sigsuspend), mask); });
}

OV_WRAP(int, epoll_wait, int epoll, void* events, int count, int ms) {
  return wait_for_count(fails, ms, millisecond, [&](int left) {
    return call_blocking(OV_NEXT(epoll_wait), epoll, events, count, left);
  });
}

OV_WRAP(int, epoll_pwait, int epoll, void* events, int count, int ms, const sigset_t* mask) {
  const TemporaryMask temporary(mask);
  return wait_for_count(fails, ms, millisecond, [&](int left) {
    return call_blocking(OV_NEXT(epoll_pwait), epoll, events, count, left, mask);
  });
}

OV_WRAP(int, epoll_pwait2, int epoll, void* events, int count, const timespec* timeout,
        const sigset_t* mask) {
  return wait_for_span(fails, timeout, mask, [&](const timespec* left) {
    return call_blocking(OV_NEXT(epoll_pwait2), epoll, events, count, left, mask);
  });
}

OV_WRAP(int, semop, int set, void* operations, size_t count) {
  return call_past_samples(fails, OV_NEXT(semop), set, operations, count);
}

OV_WRAP(int, semtimedop, int set, void* operations, size_t count, const timespec* timeout) {
  return wait_for_span(fails, timeout, nullptr, [&](const timespec* left) {
    return call_blocking(OV_NEXT(semtimedop), set, operations, count, left);
  });
}

// The set may hold the sample signal, so this can take one of ours.
OV_WRAP(int, sigtimedwait, const sigset_t* set, siginfo_t* info, const timespec* timeout) {
  siginfo_t own_info;
  if (info == nullptr) info = &own_info;
  return wait_for_span(fails, timeout, nullptr, [&](const timespec* left) {
    for (;;) {
      const int signal = call_blocking(OV_NEXT(sigtimedwait), set, info, left);
      if (signal <= 0 || (signal_bit(signal) & taken_signals()) == 0) return signal;
      const sampler::Thread* const thread = sampler::current_thread();
      if (thread != nullptr && thread->process->stay_if_halted()) continue;
      // libc reports a signal from pthread_kill as one from kill.
      if (take_forwarded(*info) && info->si_code == SI_TKILL) info->si_code = SI_USER;
      const sampler::Sources* const sources = thread != nullptr ? &thread->sources : nullptr;
      if (sampler::Sources::cause_of(*info, sources) != sampler::SignalCause::foreign) continue;
      unblock_sample_signal();
      return signal;
    }
  });
}

OV_WRAP(int, sigwaitinfo, const sigset_t* set, siginfo_t* info) {
  return wrap_sigtimedwait(set, info, nullptr);
}

OV_WRAP(int, sigwait, const sigset_t* set, int* signal) {
  int result = 0;
  do {
    result = wrap_sigtimedwait(set, nullptr, nullptr);
  } while (failed_with_eintr(result));
  if (result < 0) return errno;
  *signal = result;
  return 0;
}

OV_WRAP(int, usleep, unsigned micros) {
  return wait_for_count(restarts, micros, 1000,
                        [](unsigned left) { return call_blocking(OV_NEXT(usleep), left); });
}

// In these three, the two timespecs may be one object, so the kernel's own figure for what is left is used.
OV_WRAP(int, nanosleep, const timespec* span, timespec* left) {
  timespec own;
  if (left == nullptr) left = &own;
  return wait_past_samples(restarts, false, [&](Nanos) {
    return call_blocking(OV_NEXT(nanosleep), std::exchange(span, left), left);
  });
}

OV_WRAP(int, thrd_sleep, const timespec* span, timespec* left) {
  timespec own;
  if (left == nullptr) left = &own;
  return wait_past_samples(
      restarts, false,
      [&](Nanos) { return call_blocking(OV_NEXT(thrd_sleep), std::exchange(span, left), left); },
      [](int result) { return result == -1; });
}

OV_WRAP(int, clock_nanosleep, clockid_t clock, int flags, const timespec* time, timespec* left) {
  timespec own;
  if (left == nullptr) left = &own;
  const timespec* const later = (flags & TIMER_ABSTIME) != 0 ? time : left;
  return wait_past_samples(
      restarts, false,
      [&](Nanos) {
        return call_blocking(OV_NEXT(clock_nanosleep), clock, flags, std::exchange(time, later), left);
      },
      [](int error) { return error == EINTR; });
}

// It returns whole seconds, and so 0 if it is interrupted in the last.
OV_WRAP(unsigned, sleep, unsigned seconds) {
  const timespec span{seconds, 0};
  const int saved = errno;
  const auto attempt = [&](Nanos waited) {
    errno = 0;
    if (waited == 0) return call_blocking(OV_NEXT(sleep), seconds);
    timespec left, rest{};
    call_blocking(OV_NEXT(nanosleep), time_left(&span, waited, left), &rest);
    return static_cast<unsigned>(rest.tv_sec);
  };
  const unsigned result = wait_past_samples(restarts, true, attempt, [](unsigned) { return errno == EINTR; });
  if (errno == 0) errno = saved;
  return result;
}

}  // namespace ov::interposer
