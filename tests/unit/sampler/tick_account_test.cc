// Drives the tick account from a simulated kernel, in which the true time of each function is known.
#include "sampler/tick_account.h"

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <random>

#include "sampler/falling_rate.h"

namespace ov::sampler {
namespace {

constexpr Nanos microsecond = 1000, millisecond = 1000 * microsecond, second = 1000 * millisecond;
constexpr Nanos default_period = 5'217'000;

// One stretch of a simulated program: it computes, or stays in one system call or page fault.
struct Stretch {
  enum Mode { computing, system_call, page_fault } mode;
  Nanos length;
};

struct SimulatedHost {
  Nanos tick = 4 * millisecond;
  bool has_perf = true;
  bool is_tickless = false;  // The kernel then times each mode exactly, and not by its ticks.
  bool is_rate_fixed = true;
};

class SimulatedThread {
 public:
  explicit SimulatedThread(SimulatedHost host) : host_(host) {
    account_.start({host.tick, true, host.is_tickless}, default_period, 0, {}, 12345);
    if (host.has_perf) account_.start_perf(default_period, 0);
    set_timer(TickAccount::every_tick);
    rate_.start(host.is_rate_fixed);
  }

  void run(Nanos length, const std::function<Stretch()>& next) {
    for (const Nanos end = cpu_ + length; cpu_ < end;) {
      const Stretch stretch = next();
      truth[stretch.mode] += stretch.length;
      for (Nanos done = 0; done < stretch.length; done += step) advance(stretch.mode);
      if (timer_pending_) deliver_timer(stretch.mode);
    }
  }

  double percent(Nanos time) const { return 100.0 * static_cast<double>(time) / static_cast<double>(cpu_); }

  // By Stretch::Mode.
  std::array<Nanos, 3> truth{}, user{}, kernel{};
  int signals = 0, samples = 0;
  Nanos timer_armed = 0;

 private:
  static constexpr Nanos step = 10 * microsecond;

  void advance(Stretch::Mode mode) {
    cpu_ += step;
    Nanos& counted = mode == Stretch::computing ? ticked_.user : ticked_.system;
    const bool is_tick = cpu_ % host_.tick == 0;
    counted += host_.is_tickless ? step : is_tick ? host_.tick : 0;
    if (expiry_ != 0) timer_armed += step;
    if (is_tick && expiry_ != 0 && ticked_.user + ticked_.system >= expiry_) {
      timer_pending_ = true;
      do {
        expiry_ = interval_ == 0 ? 0 : expiry_ + interval_;
      } while (expiry_ != 0 && expiry_ <= ticked_.user + ticked_.system);
    }
    const bool ends_period = cpu_ >= next_sample_;
    if (ends_period) next_sample_ += account_.period();
    if (mode != Stretch::computing) return;
    if (timer_pending_) deliver_timer(mode);
    if (host_.has_perf && ends_period) take(account_.on_perf_sample(cpu_), mode);
  }

  void deliver_timer(Stretch::Mode mode) {
    timer_pending_ = false;
    take(account_.on_timer(cpu_, ticked_, mode == Stretch::system_call), mode);
  }

  void take(Charge charge, Stretch::Mode mode) {
    ++signals;
    samples += charge.user + charge.kernel > 0;
    user[mode] += charge.user;
    kernel[mode] += charge.kernel;
    if (charge.user > 0 && rate_.is_due(cpu_)) {
      account_.set_period(rate_.take_period(cpu_, default_period, cpu_ * 7919));
      next_sample_ = cpu_ + account_.period();
    }
    if (const auto setting = account_.take_timer_change(cpu_)) {
      account_.restart_ticks(ticked_);
      set_timer(*setting);
    }
  }

  void set_timer(TimerSetting setting) {
    expiry_ = setting.first == 0 ? 0 : ticked_.user + ticked_.system + setting.first;
    interval_ = setting.interval;
  }

  SimulatedHost host_;
  TickAccount account_{};
  FallingRate rate_{};
  Nanos cpu_ = 0, expiry_ = 0, interval_ = 0, next_sample_ = default_period;
  TickedTime ticked_{};
  bool timer_pending_ = false;
};

// Computes and enters the kernel by turns, for random lengths about these means.
std::function<Stretch()> by_turns(Nanos computing, Stretch in_kernel) {
  return [=, random = std::mt19937(7), turn = 0]() mutable {
    Stretch stretch = ++turn % 2 != 0 ? Stretch{Stretch::computing, computing} : in_kernel;
    const Nanos steps = stretch.length / (10 * microsecond);
    stretch.length =
        std::uniform_int_distribution<Nanos>(steps / 2, steps * 3 / 2)(random) * 10 * microsecond;
    return stretch;
  };
}

Stretch only_computing() {
  return {Stretch::computing, 10 * millisecond};
}

constexpr Nanos tick_lengths[] = {millisecond, 4 * millisecond, 10 * millisecond};

TEST(TickAccount, ATickThatFindsASlowSampleBeingDeliveredIsNotCountedTwice) {
  constexpr Nanos tick = 4 * millisecond, period = 100 * microsecond;
  const auto kernel_time = [&](bool in_system_call, bool may_have_faulted) {
    TickAccount account{};
    account.start({tick, true, false}, period, 0, {}, 1);
    account.start_perf(period, 0);
    account.on_perf_sample(period);
    return account.on_timer(period + 90 * microsecond, {0, tick}, in_system_call, may_have_faulted).kernel;
  };
  EXPECT_EQ(kernel_time(false, false), 0U);
  EXPECT_EQ(kernel_time(false, true), tick);
  EXPECT_EQ(kernel_time(true, false), tick);
}

TEST(TickAccount, AThreadThatOnlyComputesGetsAtMostOnePointTwoSignalsASample) {
  for (const Nanos tick : tick_lengths) {
    for (const bool has_perf : {true, false}) {
      SimulatedThread thread({tick, has_perf});
      thread.run(second, only_computing);
      EXPECT_LE(thread.signals, 1.2 * thread.samples) << tick << has_perf;
      EXPECT_NEAR(thread.percent(thread.user[Stretch::computing]), 100, 1.1) << tick << has_perf;
    }
  }
}

TEST(TickAccount, TheTimerRelaxesAgainAfterAPhaseInTheKernel) {
  SimulatedThread thread({millisecond});
  thread.run(10 * second, by_turns(millisecond, {Stretch::system_call, 5 * millisecond}));
  thread.run(3 * second, only_computing);
  thread.signals = thread.samples = 0;
  thread.run(second, only_computing);
  EXPECT_LE(thread.signals, 1.2 * thread.samples);
}

TEST(TickAccount, KernelTimeKeepsItsCallerWhateverItsShareAndRhythm) {
  struct Rhythm {
    Nanos computing, in_kernel;
  };
  for (const Nanos tick : tick_lengths) {
    for (const bool has_perf : {true, false}) {
      for (const Stretch::Mode mode : {Stretch::system_call, Stretch::page_fault}) {
        for (const Rhythm rhythm : {Rhythm{200 * microsecond, 200 * microsecond},
                                    {2 * millisecond, 200 * microsecond},
                                    {3 * millisecond, 3 * millisecond},
                                    {200 * millisecond, 20 * millisecond}}) {
          SimulatedThread thread({tick, has_perf});
          thread.run(20 * second, by_turns(rhythm.computing, {mode, rhythm.in_kernel}));
          EXPECT_NEAR(thread.percent(thread.kernel[mode]), thread.percent(thread.truth[mode]), 4)
              << tick << ' ' << has_perf << ' ' << mode << ' ' << rhythm.computing;
          EXPECT_EQ(thread.kernel[Stretch::computing], 0U);
        }
      }
    }
  }
}

TEST(TickAccount, FastTicksBringNoMoreSignalsThanSlowOnes) {
  SimulatedThread slow({4 * millisecond}), fast({millisecond});
  for (SimulatedThread* thread : {&slow, &fast})
    thread->run(10 * second, by_turns(400 * microsecond, {Stretch::system_call, 100 * microsecond}));
  EXPECT_LE(fast.signals, 1.02 * slow.signals);
}

TEST(TickAccount, TheTimerEngineTakesTwoSignalsASampleFromFastTicks) {
  SimulatedThread thread({.tick = millisecond, .has_perf = false});
  thread.run(10 * second, by_turns(200 * microsecond, {Stretch::page_fault, 200 * microsecond}));
  const double periods = 10.0 * second / default_period;
  EXPECT_NEAR(thread.samples, periods, 15);  // Each tick of the first 15 ms may be a sample.
  EXPECT_NEAR(thread.signals, 2 * periods, 15);
  EXPECT_NEAR(thread.percent(thread.user[Stretch::computing] + thread.kernel[Stretch::page_fault]), 100, 0.5);
  EXPECT_EQ(thread.user[Stretch::page_fault] + thread.kernel[Stretch::computing], 0U);
}

TEST(TickAccount, FiveMinutesAtAFallingRateTakeTenThousandSamplesThatAddUp) {
  for (const bool has_perf : {true, false}) {
    SimulatedThread thread({.has_perf = has_perf, .is_rate_fixed = false});
    thread.run(300 * second, only_computing);
    EXPECT_GE(thread.samples, 10'000);
    EXPECT_LE(thread.signals, 11'800);
    EXPECT_NEAR(thread.percent(thread.user[Stretch::computing]), 100, 0.02);
  }
}

// System calls and page faults stand for two callers. Chance alone moves 0.8 s between them.
TEST(TickAccount, AtTheLowestRateTwoCallersKeepTheirKernelTime) {
  for (const Nanos call : {200 * microsecond, 30 * millisecond, 200 * millisecond}) {
    for (const bool has_perf : {true, false}) {
      SimulatedThread thread({.has_perf = has_perf, .is_rate_fixed = false});
      thread.run(51 * second, only_computing);
      thread.signals = 0;
      const auto calls = by_turns(call, {Stretch::system_call, call});
      const auto faults = by_turns(200 * microsecond, {Stretch::page_fault, 100 * microsecond});
      for (int phase = 0; phase < 100; ++phase) {
        thread.run(300 * millisecond, calls);
        thread.run(300 * millisecond, faults);
      }
      for (const Stretch::Mode mode : {Stretch::system_call, Stretch::page_fault})
        EXPECT_NEAR(thread.kernel[mode], thread.truth[mode], 2.4 * second) << call << ' ' << mode << has_perf;
      EXPECT_EQ(thread.kernel[Stretch::computing], 0U);
      EXPECT_LT(thread.signals, 60 * 70);
    }
  }
}

TEST(TickAccount, OneLongSystemCallAfterMuchComputingKeepsItsCaller) {
  for (const bool has_perf : {true, false}) {
    SimulatedThread thread({.has_perf = has_perf});
    thread.run(10 * second, only_computing);
    thread.run(second, [] { return Stretch{Stretch::system_call, second}; });
    EXPECT_NEAR(thread.kernel[Stretch::system_call], second, 2 * default_period);
  }
}

TEST(TickAccount, OnATicklessCpuComputingArmsNoTimerAndGetsNoKernelTime) {
  SimulatedThread thread({.tick = millisecond, .is_tickless = true});
  thread.run(2 * second, only_computing);
  EXPECT_LT(thread.timer_armed, 30 * millisecond);

  thread.run(10 * second, by_turns(400 * microsecond, {Stretch::system_call, 100 * microsecond}));
  EXPECT_EQ(thread.kernel[Stretch::computing], 0U);
  EXPECT_NEAR(thread.percent(thread.kernel[Stretch::system_call]),
              thread.percent(thread.truth[Stretch::system_call]), 3);
}

// Under the timer engine, for 2 s, where each tick comes after about `cpu_per_tick` of the thread's time.
double percent_unknown(Nanos cpu_per_tick) {
  constexpr Nanos tick = 4 * millisecond;
  TickAccount account{};
  account.start({tick, true, false}, default_period, 0, {}, 0);
  std::mt19937 random(2);
  Nanos cpu = 0, ticked = 0, unknown = 0;
  while (cpu < 2 * second) {
    cpu += std::uniform_int_distribution<Nanos>(0, 2 * cpu_per_tick)(random);
    unknown += account.on_timer(cpu, {ticked += tick, 0}, false).unknown;
  }
  return 100.0 * static_cast<double>(unknown) / static_cast<double>(cpu);
}

TEST(TickAccount, TimeIsUnknownWhereAThreadGetsFarMoreOrFewerTicksThanAreDue) {
  EXPECT_EQ(percent_unknown(4 * millisecond), 0);
  EXPECT_GT(percent_unknown(40 * millisecond), 95);
  EXPECT_GT(percent_unknown(millisecond), 95);
}

TEST(TickAccount, AThreadThatNoTickFoundEndsWithUnknownTime) {
  for (const Nanos cpu : {6 * millisecond, second}) {
    TickAccount account{};
    account.start({4 * millisecond, true, false}, default_period, 0, {}, 0);
    EXPECT_EQ(account.on_end(cpu), cpu == second ? second : 0);
  }
}

TEST(TickAccount, PeriodsThatMergeInASlowHandlerAreGivenBack) {
  TickAccount account{};
  account.start({4 * millisecond, true, false}, millisecond, 0, {}, 0);
  account.start_perf(millisecond, 0);
  Nanos user = account.on_perf_sample(millisecond).user;
  user += account.on_overrun(6 * millisecond);
  user += account.on_perf_sample(6 * millisecond + 2).user;
  EXPECT_EQ(user, 6 * millisecond);
}

}  // namespace
}  // namespace ov::sampler
