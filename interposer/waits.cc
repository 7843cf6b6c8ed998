// Wrappers of the calls that any handler ends with EINTR. Those with a signal mask are in signal_masks.cc.
#include "interposer/waits.h"

#include <sys/time.h>

#include <utility>

#include "interposer/hooks.h"

namespace ov::interposer {
namespace {

using sampler::Nanos;

// In the caller's own unit. Negative is for ever.
template <class Count>
Count count_left(Count timeout, Nanos waited, Nanos unit) {
  return timeout <= 0 ? timeout : timeout - static_cast<Count>(std::min<Nanos>(timeout, waited / unit));
}

}  // namespace

OV_WRAP(int, poll, void* files, unsigned long count, int ms) {
  return wait_past_samples(ms > 0, [&](Nanos waited) {
    return call_blocking(OV_NEXT(poll), files, count, count_left(ms, waited, 1'000'000));
  });
}

OV_WRAP(int, __poll_chk, void* files, unsigned long count, int ms, size_t size) {
  return wait_past_samples(ms > 0, [&](Nanos waited) {
    return call_blocking(OV_NEXT(__poll_chk), files, count, count_left(ms, waited, 1'000'000), size);
  });
}

// Linux counts this timeout down.
OV_WRAP(int, select, int count, void* in, void* out, void* other, timeval* timeout) {
  return wait_past_samples(
      false, [&](Nanos) { return call_blocking(OV_NEXT(select), count, in, out, other, timeout); });
}

OV_WRAP(int, pause, void) {
  return wait_past_samples(false, [](Nanos) { return call_blocking(OV_NEXT(pause)); });
}

OV_WRAP(int, sem_timedwait, void* semaphore, const timespec* deadline) {
  return wait_past_samples(false,
                           [&](Nanos) { return call_blocking(OV_NEXT(sem_timedwait), semaphore, deadline); });
}

OV_WRAP(int, usleep, unsigned micros) {
  return wait_past_samples(
      true, [&](Nanos waited) { return call_blocking(OV_NEXT(usleep), count_left(micros, waited, 1000)); });
}

// The two arguments may be one object, so the kernel's own figure for what is left is used.
OV_WRAP(int, nanosleep, const timespec* span, timespec* left) {
  timespec own;
  if (left == nullptr) left = &own;
  return wait_past_samples(
      false, [&](Nanos) { return call_blocking(OV_NEXT(nanosleep), std::exchange(span, left), left); });
}

OV_WRAP(int, clock_nanosleep, clockid_t clock, int flags, const timespec* time, timespec* left) {
  timespec own;
  if (left == nullptr) left = &own;
  const timespec* const later = (flags & TIMER_ABSTIME) != 0 ? time : left;
  return wait_past_samples(
      false,
      [&](Nanos) {
        return call_blocking(OV_NEXT(clock_nanosleep), clock, flags, std::exchange(time, later), left);
      },
      [](int error) { return error == EINTR; });
}

// It returns whole seconds, and so 0 if it is interrupted in the last.
OV_WRAP(unsigned, sleep, unsigned seconds) {
  const timespec span{seconds, 0};
  TimeLeft left(&span);
  const int saved = errno;
  const auto attempt = [&](Nanos waited) {
    errno = 0;
    if (waited == 0) return call_blocking(OV_NEXT(sleep), seconds);
    timespec rest{};
    call_blocking(OV_NEXT(nanosleep), left.after(waited), &rest);
    return static_cast<unsigned>(rest.tv_sec);
  };
  const unsigned result = wait_past_samples(true, attempt, [](unsigned) { return errno == EINTR; });
  if (errno == 0) errno = saved;
  return result;
}

}  // namespace ov::interposer
