// Decides how much user and kernel time each signal stands for, and how often the CPU timer must fire.
//
// Without privileges, a perf event gives no sample in the kernel. A CPU timer does: it expires at a scheduler
// tick, and its signal arrives when the system call or page fault returns. So if the tick was counted as
// system time, the interrupted stack is the one that entered the kernel.
//
// That needs a signal on every tick, which a thread that only computes should not pay for. The timer
// therefore has two modes. It fires on *every tick* while more than 3% of the thread's time is in the kernel.
// Otherwise it is *relaxed*: under the perf engine it is restarted at each sample, so that it only fires
// after a long stay in the kernel, and under the timer engine it fires once a period. Kernel time that passes
// unseen in that mode has no caller, and is at most 3% of the thread's time.
//
// Where a period spans several ticks, not all are watched. The perf engine lets a random number pass, and
// watches the next. If that one is in the kernel, its stack stands for those that passed too. The timer
// engine watches one tick in each period, which is also its sample of user time.
//
// On a shared CPU, a thread's turns can fall between the ticks, or end at them. Its ticks then say nothing
// about where its time went. That shows as more or fewer ticks than its CPU time predicts, and under the
// timer engine such time is charged as unknown.
//
// This class reads no clock and makes no system call.
#pragma once

#include <optional>

#include "sampler/pauses.h"

namespace ov::sampler {

// The kernel's counts of the ticks that found the thread in each mode, in nanoseconds.
struct TickedTime {
  Nanos user;
  Nanos system;
};

struct Charge {
  Nanos user = 0;
  Nanos kernel = 0;
  Nanos unknown = 0;  // CPU time that the ticks can't be trusted to place.
};

// For timer_settime. All zero disarms the timer.
struct TimerSetting {
  Nanos first = 0;
  Nanos interval = 0;

  bool operator==(const TimerSetting&) const = default;
};

// What the host's kernel does with CPU timers.
struct TickTraits {
  Nanos length;
  // Whether a CPU timer's signal waits for the return to user mode. If not, the timer runs on user time only,
  // since it would interrupt system calls.
  bool timers_see_kernel;
  // Some CPUs stop their tick (nohz_full), and any armed CPU timer would start it again.
  bool can_stop;
};

// In every call, `cpu` is the thread's exact CPU clock.
class TickAccount {
 public:
  static constexpr TimerSetting every_tick{100'000, 100'000};

  // The timer starts as `every_tick`, and as the only source. The first sample comes after a `random` part of
  // the period, so that short threads have their chance of one.
  void start(const TickTraits& traits, Nanos period, Nanos cpu, TickedTime ticked, std::uint64_t random);
  // From now on a perf event samples user time.
  void start_perf(Nanos period, Nanos cpu);
  // The rate falls. A perf event, if there is one, has been given this period.
  void set_period(Nanos period);

  Nanos period() const { return period_; }
  // If not, an estimate of the CPU clock will do for the next perf sample.
  bool needs_clocks(Nanos cpu) const { return !is_relaxed_ || cpu >= rearm_at_; }

  // Has the relaxed timer of the perf engine fire once, at the next tick, which charges nothing.
  void ask_for_tick();

  // `in_system_call` says that the signal came as a system call returned. `may_have_faulted` is false if the
  // thread is known to have had few page faults since its last tick in the kernel.
  Charge on_timer(Nanos cpu, TickedTime ticked, bool in_system_call, bool may_have_faulted = true);
  Charge on_perf_sample(Nanos cpu);

  // As the sources close: the time since the last signal, if ticks were due in it and none came.
  Nanos on_end(Nanos cpu);
  // After a handler that may have taken several periods, whose signals then merged into one. Returns the user
  // time that they stood for.
  Nanos on_overrun(Nanos cpu);

  // After a signal, how the timer is to be set, if that has changed. The caller then passes the ticked time
  // at that moment to restart_ticks, unless it has just passed it to on_timer.
  std::optional<TimerSetting> take_timer_change(Nanos cpu);
  void restart_ticks(TickedTime ticked) { ticked_ = ticked; }

 private:
  bool are_ticks_fair(Nanos due, Nanos received);
  void earn_credit(Nanos passed, Nanos in_kernel);
  Nanos place_kernel_time(Nanos user, Nanos system, bool in_system_call);
  Nanos watch_interval() const;
  bool skips_ticks() const;
  Nanos period_clock() const;
  Nanos watched_weight(Nanos watched) const;
  Nanos place_watched_tick(Nanos skipped, Nanos user, Nanos system, bool in_system_call);
  TimerSetting skip_ticks();
  Charge charge_timer_sample(Nanos passed, Nanos skipped, Nanos user, Nanos system, bool in_system_call);

  TickTraits traits_;
  Nanos period_;
  bool has_perf_;
  bool is_relaxed_;
  bool has_new_period_;
  bool must_skip_;  // A tick has been watched.
  Nanos skipping_;  // The ticked time that the timer was set to let pass. 0 if it fires at the next tick.
  std::int64_t unplaced_system_;  // System time less the weights of the watched ticks.
  std::uint64_t random_;
  enum class ExtraTick : std::uint8_t { no, asked, armed } extra_tick_;
  Nanos cpu_at_start_, cpu_at_timer_, cpu_at_sample_;
  TickedTime ticked_;
  // How much more kernel time may go without a caller. The timer fires on every tick while it is negative.
  std::int64_t credit_;
  Nanos rearm_at_;      // When the relaxed timer of the perf engine is about to expire, by the CPU clock.
  Nanos user_carry_;    // User time that waits for the next sample.
  Nanos kernel_carry_;  // System time that waits for a tick that is seen to be in the kernel.
  Nanos user_ticks_unsampled_;
  Nanos recent_due_, recent_received_;  // Ticks, as time, over the last second or two.
};

}  // namespace ov::sampler
