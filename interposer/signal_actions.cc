// Our handler, and the application's view of the actions for SIGURG and SIGTRAP.
#include <cerrno>

#include "interposer/hooks.h"
#include "interposer/process.h"
#include "interposer/signals.h"
#include "sampler/thread.h"

// libc's own, past any sanitizer, which would hold our signals back for later.
extern "C" int __sigaction(int signal, const struct sigaction* action, struct sigaction* old);

namespace ov::interposer {
namespace {

using Action = struct sigaction;
using sampler::SignalsBlocked;
using sampler::system_call;

bool taken;
sampler::Mutex actions_mutex;
Action wanted_for_urg, wanted_for_trap;
// What we added to the masks of other signals' handlers.
OurSignals added_to_mask[NSIG];
// A handler may remove itself, so this never forgets.
std::atomic<std::uint64_t> ever_handled;

Action& wanted_for(int signal) {
  return signal == SIGURG ? wanted_for_urg : wanted_for_trap;
}

bool has_handler(const Action& action) {
  return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
}

void note_handler(int signal, sighandler_t handler) {
  if (signal > 0 && signal < NSIG && handler != SIG_DFL && handler != SIG_IGN)
    ever_handled |= OurSignals::bit(signal);
}

bool is_virtual(int signal) {
  return taken && (signal == SIGURG || signal == SIGTRAP) && is_own_memory();
}

Action take_wanted_action(int signal) {
  const SignalsBlocked blocked{SignalsBlocked::InHandler()};
  const sampler::Mutex::Held held(actions_mutex, blocked);
  const Action action = wanted_for(signal);
  if (has_handler(action) && (action.sa_flags & SA_RESETHAND) != 0) wanted_for(signal).sa_handler = SIG_DFL;
  return action;
}

// Does what the kernel would have done with a signal that is not ours.
[[gnu::noinline]] void pass_on(int signal, siginfo_t* info, ucontext_t* context) {
  // A breakpoint instruction can be neither blocked nor ignored.
  const bool is_fault = signal == SIGTRAP && info->si_code > 0;
  if (!is_fault && blocked_by_application(context->uc_sigmask).has(signal)) {
    // Really block it, until the thread next changes its mask or waits, and leave the rest to the kernel.
    context->uc_sigmask.__val[0] |= OurSignals::bit(signal);
    return send_again(signal, *info);
  }
  const Action action = take_wanted_action(signal);
  if (!has_handler(action)) {
    if (signal == SIGURG || (action.sa_handler == SIG_IGN && !is_fault)) return;
    const Action fatal{};
    __sigaction(signal, &fatal, nullptr);
    system_call(SYS_rt_tgsigqueueinfo, system_call(SYS_getpid), system_call(SYS_gettid), signal, info);
    return;
  }
  const std::uint64_t itself = (action.sa_flags & SA_NODEFER) != 0 ? 0 : OurSignals::bit(signal);
  const std::uint64_t mask = context->uc_sigmask.__val[0] | action.sa_mask.__val[0] | itself;
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, sizeof mask);
  // The extra arguments do no harm to a handler that takes one.
  action.sa_sigaction(signal, info, context);
}

void handle_signal(int signal, siginfo_t* info, void* context) {
  sampler::Thread* const thread = sampler::current_thread();
  // The signal to halt may have merged with a sample.
  if (thread != nullptr && thread->process->stay_if_halted()) return;
  if (!sampler::Thread::is_sample(signal, *info, thread)) {
    pass_on(signal, info, static_cast<ucontext_t*>(context));
  } else if (thread != nullptr) {
    thread->take_sample(signal, *info, *static_cast<ucontext_t*>(context),
                        SignalsBlocked(SignalsBlocked::InHandler()));
  }
}

void install_handler(int signal, Action* old) {
  Action ours{};
  ours.sa_sigaction = handle_signal;
  // A sample interrupts no system call, so whether one restarts is the application's choice.
  const Action& wanted = wanted_for(signal);
  ours.sa_flags = SA_SIGINFO | SA_ONSTACK | (has_handler(wanted) ? wanted.sa_flags & SA_RESTART : SA_RESTART);
  // Unlike sigfillset, this also holds back the signal that cancels a thread.
  ours.sa_mask.__val[0] = ~std::uint64_t{0};
  __sigaction(signal, &ours, old);
}

void exchange_wanted_action(int signal, const Action* action, Action* old) {
  const Action wanted = action != nullptr ? *action : Action{};
  Action earlier;
  {
    const SignalsBlocked blocked;
    const sampler::Mutex::Held held(actions_mutex, blocked);
    earlier = wanted_for(signal);
    if (action != nullptr) {
      wanted_for(signal) = wanted;
      install_handler(signal, nullptr);
    }
  }
  if (old != nullptr) *old = earlier;
}

// For the older interfaces, which libc implements without calling sigaction.
sighandler_t set_handler(Hook hook, int signal, sighandler_t handler, int flags) {
  note_handler(signal, handler);
  if (!is_virtual(signal) || handler == SIG_ERR) {
    return reinterpret_cast<sighandler_t (*)(int, sighandler_t)>(next(hook))(signal, handler);
  }
  Action action{}, old{};
  action.sa_handler = handler;
  action.sa_flags = flags;
  exchange_wanted_action(signal, handler == SIG_HOLD ? nullptr : &action, &old);
  return old.sa_handler;
}

}  // namespace

void take_signals(const SignalsBlocked&) {
  if (taken) return;
  sampler::system_info.handler = reinterpret_cast<std::uint64_t>(&handle_signal);
  for (const int signal : our_signals) install_handler(signal, &wanted_for(signal));
  taken = true;
}

bool are_signals_taken() {
  return taken;
}

bool expects_interruptions() {
  std::uint64_t ruled_out = 0;
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, 0, &ruled_out, sizeof ruled_out);
  ruled_out |= blocked_by_application().bits;
  // Fortran and MPI run-times catch these, only to print a backtrace and die.
  for (const int signal :
       {SIGQUIT, SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGSEGV, SIGXCPU, SIGXFSZ, SIGSYS}) {
    ruled_out |= OurSignals::bit(signal);
  }
  return (ever_handled & ~ruled_out) != 0;
}

void reset_signals_after_fork() {
  actions_mutex.reset_after_fork();
}

void expose_ignored_signals() {
  for (const int signal : our_signals) {
    Action current{};
    __sigaction(signal, nullptr, &current);
    if (current.sa_sigaction == handle_signal && wanted_for(signal).sa_handler == SIG_IGN) {
      __sigaction(signal, &wanted_for(signal), nullptr);
    }
  }
}

void retake_signals() {
  for (const int signal : our_signals) install_handler(signal, nullptr);
}

// A thread may give any origin to a signal that it addresses to itself. Addressed so by rt_sigqueueinfo, it
// goes to the whole process.
void send_again(int signal, const siginfo_t& info) {
  const long self = system_call(SYS_gettid);
  if (info.si_code == SI_TKILL) {
    system_call(SYS_rt_tgsigqueueinfo, system_call(SYS_getpid), self, signal, &info);
  } else {
    system_call(SYS_rt_sigqueueinfo, self, signal, &info);
  }
}

OV_WRAP(int, sigaction, int signal, const Action* action, Action* old) {
  if (action != nullptr) note_handler(signal, action->sa_handler);
  if (is_virtual(signal)) {
    exchange_wanted_action(signal, action, old);
    return 0;
  }
  if (!taken || signal <= 0 || signal >= NSIG) return OV_NEXT(sigaction)(signal, action, old);

  // An alternate stack may have room for one signal only, so no sample may interrupt a handler there.
  Action changed = action != nullptr ? *action : Action{};
  OurSignals added;
  if ((changed.sa_flags & SA_ONSTACK) != 0) {
    added.bits = OurSignals::all & ~OurSignals::in(changed.sa_mask).bits;
    OurSignals{OurSignals::all}.put_in(changed.sa_mask);
  }
  if (OV_NEXT(sigaction)(signal, action != nullptr ? &changed : nullptr, old) != 0) return -1;
  if (old != nullptr) old->sa_mask.__val[0] &= ~added_to_mask[signal].bits;
  if (action != nullptr && added.bits != added_to_mask[signal].bits && is_own_memory())
    added_to_mask[signal] = added;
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
  if (!is_virtual(signal)) return OV_NEXT(sigignore)(signal);
  wrap_signal(signal, SIG_IGN);
  return 0;
}

}  // namespace ov::interposer
