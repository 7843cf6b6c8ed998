#include "sampler/tick_account.h"

#include <utility>

#include "sampler/random.h"

namespace ov::sampler {
namespace {

constexpr Nanos millisecond = 1'000'000;
// The share of a thread's time that may be in the kernel before the timer fires on every tick.
constexpr Nanos tolerated_percent = 3;
// A thread's first milliseconds are mostly page faults.
constexpr Nanos first_watch = 15 * millisecond;
// The longest stay in the kernel that the relaxed timer may miss, in an old thread.
constexpr Nanos longest_unseen = 80 * millisecond;
// What it takes to deliver a signal and return from it, in a virtual machine.
constexpr Nanos signal_cost = 40'000;
// The same on a busy host, where the thread may also be switched out and in before the next signal.
constexpr Nanos longest_signal_cost = 250'000;

Nanos excess(Nanos a, Nanos b) {
  return a > b ? a - b : 0;
}

std::int64_t tolerated_part(Nanos time) {
  return static_cast<std::int64_t>(time * tolerated_percent / 100);
}

}  // namespace

void TickAccount::start(const TickTraits& traits, Nanos period, Nanos cpu, TickedTime ticked,
                        std::uint64_t random) {
  user_ticks_unsampled_ = random % std::max<Nanos>(period, 1);
  traits_ = traits;
  period_ = period;
  has_perf_ = is_relaxed_ = has_new_period_ = must_skip_ = false;
  skipping_ = unplaced_system_ = 0;
  random_ = random;
  extra_tick_ = ExtraTick::no;
  cpu_at_start_ = cpu_at_timer_ = cpu_at_sample_ = cpu;
  ticked_ = ticked;
  credit_ = -tolerated_part(first_watch);
  rearm_at_ = user_carry_ = kernel_carry_ = recent_due_ = recent_received_ = 0;
}

void TickAccount::start_perf(Nanos period, Nanos cpu) {
  period_ = period;
  has_perf_ = true;
  rearm_at_ = 0;
  user_carry_ += excess(cpu, cpu_at_timer_);
  cpu_at_sample_ = cpu;
}

void TickAccount::set_period(Nanos period) {
  period_ = period;
  has_new_period_ = true;
  extra_tick_ = ExtraTick::no;
  rearm_at_ = 0;
}

// One stray sample in the kernel doesn't use up a full credit. The debt is limited so that the timer relaxes
// within about 3 s of a kernel-heavy phase; or 30 s where no relaxed timer will notice the next one.
void TickAccount::earn_credit(Nanos passed, Nanos in_kernel) {
  const Nanos step = std::max(period_, traits_.length);
  const Nanos most_debt = std::max(longest_unseen, 4 * step) * (traits_.can_stop ? 10 : 1);
  credit_ = std::clamp<std::int64_t>(credit_ + tolerated_part(passed) - static_cast<std::int64_t>(in_kernel),
                                     -static_cast<std::int64_t>(most_debt), step * 5 / 4);
}

// If only system time grew, it belongs to the interrupted stack. Both kinds grow between two signals of the
// relaxed timer, and on a nohz_full CPU, where the kernel times each call. The stack then gets kernel time
// only if it is seen to be in a system call.
Nanos TickAccount::place_kernel_time(Nanos user, Nanos system, bool in_system_call) {
  if (user == 0) return system;
  kernel_carry_ += system;
  const Nanos placed = in_system_call ? std::min(kernel_carry_, std::max(system, traits_.length)) : 0;
  kernel_carry_ = std::min(kernel_carry_ - placed, 16 * traits_.length);
  return placed;
}

// The mean time between watched ticks. Each takes two signals, so at the first rate they come 250 times a
// second, as on a host whose ticks are all watched.
Nanos TickAccount::watch_interval() const {
  return period_ * 31 / 20;
}

bool TickAccount::skips_ticks() const {
  if (is_relaxed_ || traits_.can_stop) return false;
  if (has_perf_) return watch_interval() >= 3 * traits_.length;
  return period_ >= 3 * traits_.length && cpu_at_timer_ > cpu_at_start_ + first_watch;
}

// The timer engine watches each tick at which this passes a multiple of the period.
Nanos TickAccount::period_clock() const {
  return ticked_.user + ticked_.system + random_ % period_;
}

// The time that the latest ticks stand for, if they were `watched`.
Nanos TickAccount::watched_weight(Nanos watched) const {
  if (has_perf_) return watch_interval() + excess(watched, traits_.length);
  return (period_clock() / period_ - excess(period_clock(), watched) / period_) * period_;
}

// The first signal only says that the skipped ticks have passed, and the second says where the next one was.
// The two merge if a system call lasts over both. A watched tick stands for the mean interval, which favours
// no caller. Each weight also makes up a quarter of the error so far, so that they add up to the system time.
Nanos TickAccount::place_watched_tick(Nanos skipped, Nanos user, Nanos system, bool in_system_call) {
  const Nanos watched = excess(user + system, skipped);
  if (watched < traits_.length / 2) return 0;
  must_skip_ = true;
  if (system == 0 || (user > 0 && (skipped == 0 || !in_system_call))) return 0;
  const auto expected = static_cast<std::int64_t>(watched_weight(watched));
  if (expected == 0) return 0;
  const std::int64_t weight = std::max<std::int64_t>(expected + (unplaced_system_ - expected) / 4, 0);
  unplaced_system_ -= weight;
  return weight;
}

// Under the perf engine, each tick has the same chance of being watched, whatever came before it.
TimerSetting TickAccount::skip_ticks() {
  if (has_perf_) {
    for (skipping_ = 0;; skipping_ += traits_.length) {
      if ((next_random(random_) >> 24) % watch_interval() < traits_.length) break;
    }
  } else {
    skipping_ = (period_ - 1 - period_clock() % period_) / traits_.length * traits_.length;
  }
  return skipping_ == 0 ? every_tick : TimerSetting{skipping_ - traits_.length / 2, every_tick.interval};
}

// By chance alone, the number of ticks varies by up to its square root. They are taken for unfair beyond 2.5
// times that, and two more.
bool TickAccount::are_ticks_fair(Nanos due, Nanos received) {
  recent_due_ += due;
  recent_received_ += received;
  const auto gap = static_cast<double>(excess(
      std::max(recent_due_, recent_received_) - std::min(recent_due_, recent_received_), 2 * traits_.length));
  const bool is_chance =
      gap * gap <= 6.25 * static_cast<double>(recent_due_) * static_cast<double>(traits_.length);
  if (recent_due_ > 2000 * millisecond) recent_due_ /= 2, recent_received_ /= 2;
  return is_chance;
}

Nanos TickAccount::on_end(Nanos cpu) {
  const Nanos passed = excess(cpu, cpu_at_timer_);
  return has_perf_ || are_ticks_fair(excess(passed, period_), 0) || !traits_.timers_see_kernel ? 0 : passed;
}

// Without a perf event, the ticks split the time that really passed.
Charge TickAccount::charge_timer_sample(Nanos passed, Nanos skipped, Nanos user, Nanos system,
                                        bool in_system_call) {
  if (!are_ticks_fair(passed, user + system)) return {.unknown = passed + std::exchange(user_carry_, 0)};
  if (user + system == 0) return {};
  const Nanos seen = traits_.timers_see_kernel ? passed : user;
  // A tick in the kernel is signalled late, as the call returns. That delay belongs to the next tick, so a
  // tick's worth is taken from many signals, and not from the time since the last.
  const double tick_worth = traits_.timers_see_kernel
                                ? static_cast<double>(recent_due_) / static_cast<double>(recent_received_)
                                : static_cast<double>(user) / static_cast<double>(user + system);
  user_carry_ += seen;
  const Nanos in_kernel = std::min(static_cast<Nanos>(static_cast<double>(system) * tick_worth), user_carry_);
  user_carry_ -= in_kernel;
  earn_credit(seen, in_kernel);
  if (skips_ticks()) {
    unplaced_system_ += static_cast<std::int64_t>(in_kernel);
    const bool is_user_sample = system == 0 && watched_weight(excess(user, skipped)) > 0;
    return {.user = is_user_sample ? std::exchange(user_carry_, 0) : 0,
            .kernel = place_watched_tick(skipped, user, system, in_system_call)};
  }
  Charge charge{.kernel = place_kernel_time(user, in_kernel, in_system_call)};
  user_ticks_unsampled_ += user;
  const bool is_due = is_relaxed_ || user_ticks_unsampled_ + traits_.length / 2 >= period_;
  if (user > 0 && charge.kernel == 0 && is_due) {
    user_ticks_unsampled_ = 0;
    std::swap(charge.user, user_carry_);
  }
  return charge;
}

void TickAccount::ask_for_tick() {
  const bool can_tick = has_perf_ && is_relaxed_ && traits_.timers_see_kernel && !traits_.can_stop;
  if (!can_tick || extra_tick_ != ExtraTick::no) return;
  extra_tick_ = ExtraTick::asked;
  rearm_at_ = 0;
}

Charge TickAccount::on_timer(Nanos cpu, TickedTime ticked, bool in_system_call, bool may_have_faulted) {
  const Nanos passed = excess(cpu, std::exchange(cpu_at_timer_, cpu));
  const Nanos user = excess(ticked.user, ticked_.user);
  const Nanos system = excess(ticked.system, ticked_.system);
  ticked_ = ticked;
  const bool is_extra = std::exchange(extra_tick_, ExtraTick::no) == ExtraTick::armed;
  if (is_extra) rearm_at_ = 0;
  const Nanos skipped = std::exchange(skipping_, 0);
  if (!has_perf_) return charge_timer_sample(passed, skipped, user, system, in_system_call);
  // A tick right after a sample found the kernel delivering that sample, whose weight has this time already.
  const Nanos delivery = may_have_faulted ? std::min(signal_cost, period_ / 2) : longest_signal_cost;
  if (skipped == 0 && !in_system_call && cpu < cpu_at_sample_ + delivery) return {};
  if (skips_ticks()) {
    unplaced_system_ += static_cast<std::int64_t>(system);
    return {.kernel = place_watched_tick(skipped, user, system, in_system_call)};
  }
  if (!is_relaxed_) return {.kernel = place_kernel_time(user, system, in_system_call)};
  if (is_extra && cpu < cpu_at_sample_ + period_ * 3 / 2 + traits_.length) return {};

  // Samples have stopped coming. On average, the thread stayed in user mode for half a period after the last.
  credit_ = std::min<std::int64_t>(credit_, -1);
  return {.kernel = in_system_call ? std::min(system, excess(cpu, cpu_at_sample_ + period_ / 2)) : 0};
}

// The perf event skips the periods that end in the kernel, which shows kernel time even if no tick saw it.
Charge TickAccount::on_perf_sample(Nanos cpu) {
  const Nanos passed = excess(cpu, std::exchange(cpu_at_sample_, cpu));
  earn_credit(passed, passed > period_ * 3 / 2 ? passed - period_ : 0);
  return {.user = period_ + std::exchange(user_carry_, 0)};
}

Nanos TickAccount::on_overrun(Nanos cpu) {
  const Nanos merged = has_perf_ ? excess(cpu, cpu_at_sample_ + period_) : 0;
  cpu_at_sample_ += merged;
  return merged;
}

std::optional<TimerSetting> TickAccount::take_timer_change(Nanos cpu) {
  const bool was_relaxed = std::exchange(is_relaxed_, credit_ >= 0 || !traits_.timers_see_kernel);
  const bool has_new_period = std::exchange(has_new_period_, false);
  const bool must_skip = std::exchange(must_skip_, false);
  if (!is_relaxed_) {
    extra_tick_ = ExtraTick::no;
    if (was_relaxed) return every_tick;
    return must_skip ? std::optional(skip_ticks()) : std::nullopt;
  }
  skipping_ = unplaced_system_ = 0;
  if (!has_perf_)
    return was_relaxed && !has_new_period ? std::nullopt : std::optional(TimerSetting{period_, period_});
  if (was_relaxed && cpu < rearm_at_) return std::nullopt;
  if (extra_tick_ == ExtraTick::asked) {
    extra_tick_ = ExtraTick::armed;
    rearm_at_ = Pauses::never;
    return TimerSetting{.first = every_tick.first};
  }
  // An older thread lets more samples pass before it pushes the timer back.
  const Nanos slack = std::min(excess(cpu, cpu_at_start_) / 100, longest_unseen);
  rearm_at_ = cpu + slack;
  if (traits_.can_stop || !traits_.timers_see_kernel) return TimerSetting{};
  return TimerSetting{.first = slack + period_ * 3 / 2 + traits_.length};
}

}  // namespace ov::sampler
