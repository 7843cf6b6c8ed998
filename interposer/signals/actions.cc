#include "interposer/signals/actions.h"

#include "interposer/hooks.h"
#include "interposer/process.h"
#include "interposer/signals/interruptions.h"
#include "interposer/signals/masks.h"
#include "interposer/signals/sending.h"
#include "sampler/interrupted.h"
#include "sampler/thread.h"

// libc's own, past any sanitizer, which would hold our signals back for later.
extern "C" int __sigaction(int signal, const struct sigaction* action, struct sigaction* old);

namespace ov::interposer {
namespace {

using Action = struct sigaction;
using sampler::SignalCause;
using sampler::SignalsBlocked;
using sampler::system_call;

constexpr int sample_signals[] = {SIGURG, SIGWINCH};

// The application's action for a signal that we have taken. Our handler reads it without a lock.
struct WantedAction {
  Action get() const {
    Action action{};
    action.sa_handler = handler;
    action.sa_mask.__val[0] = mask;
    action.sa_flags = flags;
    return action;
  }
  void set(const Action& action) {
    mask = action.sa_mask.__val[0];
    flags = action.sa_flags;
    handler = action.sa_handler;
  }

  std::atomic<sighandler_t> handler;
  std::atomic<std::uint64_t> mask;
  std::atomic<int> flags;
};

std::atomic<std::uint64_t> taken_bits;
constinit WantedAction wanted_actions[2]{};
// The signals that we added to the mask of each handler.
std::atomic<std::uint64_t> added_to_mask[NSIG];

WantedAction& wanted_for(int signal) {
  return wanted_actions[signal == SIGWINCH];
}

bool is_taken(int signal) {
  return signal > 0 && signal < NSIG && (taken_bits & signal_bit(signal)) != 0;
}

// Does what the kernel would have done with a signal that is not ours.
[[gnu::noinline]] void pass_on(siginfo_t& info, ucontext_t& context, bool is_blocked, std::uint64_t mask) {
  const int signal = info.si_signo;
  if (is_blocked) {
    // Really block it, until the thread next changes its mask or waits, and leave the rest to the kernel.
    context.uc_sigmask.__val[0] |= signal_bit(signal);
    return send_again(info);
  }
  // It may have been left pending until this wait.
  context.uc_sigmask.__val[0] &= ~(signal_bit(signal) & sample_signal_bit);
  const Action action = wanted_for(signal).get();
  if (!is_handler(action.sa_handler)) return;
  if ((action.sa_flags & SA_RESETHAND) != 0 && wanted_for(signal).handler.exchange(SIG_DFL) == SIG_DFL)
    return;
  const std::uint64_t itself = (action.sa_flags & SA_NODEFER) != 0 ? 0 : signal_bit(signal);
  mask = (mask & ~sample_signal_bit) | action.sa_mask.__val[0] | itself;
  ++interruptions.by_application;
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
  // The extra arguments do no harm to a handler that takes one.
  action.sa_sigaction(signal, &info, &context);
}

[[gnu::noinline]] void move_thread(sampler::Thread& thread, ucontext_t& context,
                                   const SignalsBlocked& blocked) {
  const int old_signal = thread.sources.signal();
  bool has_moved = false;
  thread.on_work_stack(blocked, [&] {
    has_moved = thread.change_signal(blocked);
    if (has_moved) discard_pending_samples(signal_bit(old_signal));
  });
  if (has_moved) keep_unblocked(thread.sources.signal(), context.uc_sigmask);
}

void handle_signal(int, siginfo_t* info, void* saved) {
  ucontext_t& context = *static_cast<ucontext_t*>(saved);
  const SignalsBlocked blocked{SignalsBlocked::InHandler()};
  sampler::Thread* const thread = sampler::current_thread();
  const SignalCause cause = sampler::Sources::cause_of(*info, thread != nullptr ? &thread->sources : nullptr);
  if (sampler::arch::may_break_wait(context)) {
    ++(cause == SignalCause::timer || cause == SignalCause::clock ? interruptions.by_sample
                                                                  : interruptions.by_wakeup);
  }
  const std::uint64_t mask = applications_mask(context);
  const bool is_blocked = (mask & sample_signal_bit & signal_bit(info->si_signo)) != 0;
  if (thread != nullptr) {
    // The signal to halt may have merged with another.
    if (thread->process->stay_if_halted()) return;
    if (cause != SignalCause::foreign) thread->take_sample(cause, context, blocked);
    // A signal that must stay pending can't carry samples meanwhile.
    if (cause == SignalCause::foreign && is_blocked && info->si_signo == SIGURG) leave_sigurg();
    if (thread->sources.signal() != sampler::sample_signal) move_thread(*thread, context, blocked);
  }
  if (take_forwarded(*info) || cause == SignalCause::foreign) pass_on(*info, context, is_blocked, mask);
}

void install_handler(int signal) {
  Action ours{};
  ours.sa_sigaction = handle_signal;
  // A sample interrupts no system call, so whether one restarts is the application's choice.
  const Action wanted = wanted_for(signal).get();
  ours.sa_flags =
      SA_SIGINFO | SA_ONSTACK | (is_handler(wanted.sa_handler) ? wanted.sa_flags & SA_RESTART : SA_RESTART);
  // Unlike sigfillset, this also holds back the signal that cancels a thread.
  ours.sa_mask.__val[0] = ~std::uint64_t{0};
  __sigaction(signal, &ours, nullptr);
}

void take_signal(int signal) {
  Action action{};
  __sigaction(signal, nullptr, &action);
  if (action.sa_sigaction == handle_signal) return;
  action.sa_handler = counted_handler_target(action.sa_handler);
  wanted_for(signal).set(action);
  taken_bits |= signal_bit(signal);
  install_handler(signal);
}

void exchange_wanted_action(int signal, const Action* action, Action* old) {
  const Action earlier = wanted_for(signal).get();
  if (action != nullptr) {
    // Move first, so that no sample can absorb a signal that the new handler is to get.
    if (signal == SIGURG && is_handler(action->sa_handler)) leave_sigurg();
    wanted_for(signal).set(*action);
    install_handler(signal);
  }
  if (old != nullptr) *old = earlier;
}

// For the older interfaces, which libc implements without calling sigaction.
sighandler_t set_handler(Hook hook, int signal, sighandler_t handler, int flags) {
  if (!is_taken(signal) || handler == SIG_ERR || !is_own_memory()) {
    const auto set = reinterpret_cast<sighandler_t (*)(int, sighandler_t)>(next(hook));
    return counted_handler_target(set(signal, counted_handler(handler)));
  }
  Action action{}, old{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  exchange_wanted_action(signal, handler == SIG_HOLD ? nullptr : &action, &old);
  return old.sa_handler;
}

}  // namespace

void take_signals(const SignalsBlocked&) {
  if (taken_bits != 0) return;
  take_signal(SIGURG);
  if (is_handler(wanted_for(SIGURG).handler)) leave_sigurg();
}

std::uint64_t taken_signals() {
  return taken_bits.load(std::memory_order_relaxed);
}

void leave_sigurg() {
  static std::atomic<bool> has_left;
  if (taken_bits == 0 || has_left.exchange(true)) return;
  // Handlers on an alternate stack must now hold back SIGWINCH too. See wrap_sigaction.
  for (int signal = 1; signal < NSIG; ++signal) {
    Action action{};
    if (added_to_mask[signal] == 0 || __sigaction(signal, nullptr, &action) != 0) continue;
    added_to_mask[signal] |= signal_bit(SIGWINCH) & ~action.sa_mask.__val[0];
    action.sa_mask.__val[0] |= signal_bit(SIGWINCH);
    __sigaction(signal, &action, nullptr);
  }
  take_signal(SIGWINCH);
  sampler::sample_signal = SIGWINCH;
  if (sampler::current_thread() != nullptr) send_again(sampler::Sources::wake_info(SIGURG), true);
}

void expose_ignored_signals() {
  for (const int signal : sample_signals) {
    const Action wanted = wanted_for(signal).get();
    if (!is_taken(signal) || wanted.sa_handler != SIG_IGN) continue;
    Action current{};
    __sigaction(signal, nullptr, &current);
    if (current.sa_sigaction == handle_signal) __sigaction(signal, &wanted, nullptr);
  }
}

void retake_signals() {
  for (const int signal : sample_signals) {
    if (is_taken(signal) && wanted_for(signal).handler == SIG_IGN) install_handler(signal);
  }
}

bool has_uncounted_handlers() {
  for (int signal = 1; signal < NSIG; ++signal) {
    // libc refuses the two signals that it keeps for itself.
    Action action{};
    __sigaction(signal, nullptr, &action);
    if (is_handler(action.sa_handler) && action.sa_sigaction != handle_signal &&
        counted_handler_target(action.sa_handler) == action.sa_handler) {
      return true;
    }
  }
  return false;
}

OV_WRAP(int, sigaction, int signal, const Action* action, Action* old) {
  if (signal <= 0 || signal >= NSIG) return OV_NEXT(sigaction)(signal, action, old);
  if (is_taken(signal) && is_own_memory()) {
    exchange_wanted_action(signal, action, old);
    return 0;
  }

  Action changed = action != nullptr ? *action : Action{};
  changed.sa_handler = counted_handler(changed.sa_handler);
  // An alternate stack may have room for one signal only, so no sample may interrupt a handler there.
  const std::uint64_t added =
      (changed.sa_flags & SA_ONSTACK) != 0 ? taken_bits & ~changed.sa_mask.__val[0] : 0;
  changed.sa_mask.__val[0] |= added;
  if (OV_NEXT(sigaction)(signal, action != nullptr ? &changed : nullptr, old) != 0) return -1;
  if (old != nullptr) {
    old->sa_handler = counted_handler_target(old->sa_handler);
    old->sa_mask.__val[0] &= ~added_to_mask[signal];
  }
  if (action != nullptr && added != added_to_mask[signal] && is_own_memory()) added_to_mask[signal] = added;
  return 0;
}

OV_WRAP(sighandler_t, signal, int signal, sighandler_t handler) {
  return set_handler(Hook::of_signal, signal, handler, SA_RESTART);
}

OV_WRAP(sighandler_t, bsd_signal, int signal, sighandler_t handler) {
  return wrap_signal(signal, handler);
}

OV_WRAP(sighandler_t, ssignal, int signal, sighandler_t handler) {
  return wrap_signal(signal, handler);
}

OV_WRAP(sighandler_t, sysv_signal, int signal, sighandler_t handler) {
  return set_handler(Hook::of_sysv_signal, signal, handler, SA_RESETHAND | SA_NODEFER);
}

// What signal() becomes in strict ISO C.
OV_WRAP(sighandler_t, __sysv_signal, int signal, sighandler_t handler) {
  return wrap_sysv_signal(signal, handler);
}

OV_WRAP(sighandler_t, sigset, int signal, sighandler_t handler) {
  return set_handler(Hook::of_sigset, signal, handler, 0);
}

OV_WRAP(int, sigignore, int signal) {
  if (!is_taken(signal) || !is_own_memory()) return OV_NEXT(sigignore)(signal);
  wrap_signal(signal, SIG_IGN);
  return 0;
}

}  // namespace ov::interposer
