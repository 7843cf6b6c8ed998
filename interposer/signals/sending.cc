#include "interposer/signals/sending.h"

#include <pthread.h>

#include "interposer/hooks.h"
#include "interposer/process.h"
#include "interposer/signals/masks.h"
#include "sampler/sources.h"

namespace ov::interposer {
namespace {

using sampler::system_call;

struct ForwardedSignal {
  std::atomic<int> signal;  // 0 if there is none.
  std::atomic<int> code;
  std::atomic<void*> value;
};
constinit thread_local ForwardedSignal forwarded{};

// A signalfd would read the wake-up in place of the signal.
std::atomic<std::uint64_t> read_by_signalfd;

// Our thread-local variables are at the same distance from each thread's descriptor.
template <class Variable>
Variable& of_thread(pthread_t thread, Variable& own) {
  return *reinterpret_cast<Variable*>(reinterpret_cast<std::uintptr_t>(&own) - pthread_self() + thread);
}

bool needs_forwarding(pthread_t thread, int signal) {
  return (signal == SIGURG || signal == SIGWINCH) && thread != pthread_self() &&
         (signal_bit(signal) & of_thread(thread, sample_signal_bit) & ~read_by_signalfd) != 0;
}

int forward_signal(pthread_t thread, int signal, int code, void* value) {
  ForwardedSignal& slot = of_thread(thread, forwarded);
  slot.code = code;
  slot.value = value;
  slot.signal = signal;
  const auto queue = reinterpret_cast<int (*)(pthread_t, int, sigval)>(next(Hook::of_pthread_sigqueue));
  return queue(thread, signal, sampler::Sources::wake_info(signal).si_value);
}

}  // namespace

bool take_forwarded(siginfo_t& info) {
  const int signal = forwarded.signal.load(std::memory_order_relaxed);
  if (signal != info.si_signo) return false;
  forwarded.signal = 0;
  info = {};
  info.si_signo = signal;
  info.si_code = forwarded.code;
  info.si_pid = static_cast<pid_t>(system_call(SYS_getpid));
  info.si_uid = static_cast<uid_t>(system_call(SYS_getuid));
  info.si_value.sival_ptr = forwarded.value;
  return true;
}

// A thread may give any origin to a signal that it addresses to itself. Addressed so by rt_sigqueueinfo, it
// goes to the whole process.
void send_again(const siginfo_t& info, bool to_thread) {
  const long self = system_call(SYS_gettid);
  if (to_thread || info.si_code == SI_TKILL) {
    system_call(SYS_rt_tgsigqueueinfo, system_call(SYS_getpid), self, info.si_signo, &info);
  } else {
    system_call(SYS_rt_sigqueueinfo, self, info.si_signo, &info);
  }
}

void discard_pending_samples(std::uint64_t signals) {
  const timespec no_wait{};
  siginfo_t others[4];
  std::size_t count = 0;
  while (count < std::size(others) &&
         system_call(SYS_rt_sigtimedwait, &signals, &others[count], &no_wait, sizeof signals) > 0) {
    take_forwarded(others[count]);
    if (sampler::Sources::cause_of(others[count], nullptr) == sampler::SignalCause::foreign) ++count;
  }
  for (std::size_t i = 0; i < count; ++i) send_again(others[i]);
}

// exports.map gives this glibc 2.34's version. The older one answers differently for a thread that has ended.
OV_WRAP(int, pthread_kill, pthread_t thread, int signal) {
  if (!needs_forwarding(thread, signal)) return OV_NEXT(pthread_kill)(thread, signal);
  forward_signal(thread, signal, SI_TKILL, nullptr);
  return 0;
}

OV_WRAP(int, pthread_sigqueue, pthread_t thread, int signal, sigval value) {
  return needs_forwarding(thread, signal) ? forward_signal(thread, signal, SI_QUEUE, value.sival_ptr)
                                          : OV_NEXT(pthread_sigqueue)(thread, signal, value);
}

OV_WRAP(int, signalfd, int descriptor, const sigset_t* set, int flags) {
  const int result = OV_NEXT(signalfd)(descriptor, set, flags);
  if (result < 0) return result;
  const std::uint64_t read = read_by_signalfd |= set->__val[0];
  if ((read & signal_bit(SIGURG)) != 0 && (read & signal_bit(SIGWINCH)) == 0 && is_own_memory())
    leave_sigurg();
  return result;
}

}  // namespace ov::interposer
