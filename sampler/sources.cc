#include "sampler/sources.h"

namespace ov::sampler {
namespace {

// In si_value, this marks a signal as ours.
constexpr std::uint64_t signal_mark = 0x6f76636f6c6c6563;

bool create_timer(int signal, int& timer) {
  // A timer on user time is safe on an old kernel because it expires only at a tick in user mode. On a
  // nohz_full CPU that is not so, and its signal could interrupt a system call.
  const TickTraits& tick = system_info.tick;
  if (!tick.timers_see_kernel && tick.can_stop) return false;
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event.sigev_value.sival_ptr = reinterpret_cast<void*>(signal_mark);
  event._sigev_un._tid = static_cast<pid_t>(system_call(SYS_gettid));
  const CpuClock clock = tick.timers_see_kernel ? CpuClock::ticked : CpuClock::ticked_user;
  return system_call(SYS_timer_create, clock, &event, &timer) == 0;
}

}  // namespace

void Sources::start(Process& process, int signal) {
  signal_ = signal;
  replaced_descriptor_ = -1;
  faults.forget_signal();
  has_timer_ = process.timer_budget.fetch_sub(1) > 0 && create_timer(signal, timer_);
  if (!has_timer_) ++process.timer_budget;
  set_timer(TickAccount::every_tick);
}

void Sources::set_timer(TimerSetting setting) const {
  const itimerspec times{to_timespec(setting.interval), to_timespec(setting.first)};
  if (has_timer_) system_call(SYS_timer_settime, timer_, 0, &times, 0);
}

void Sources::open_events(Process& process, const Mutex::Held&) {
  const SamplingConfig& config = process.segment.header().config;
  has_opened_events_ = true;
  std::atomic<long>& budget = process.locked_page_budget;
  if (!process.took_spare_pages.exchange(true)) budget += config.spare_locked_pages;

  counters.open(config, signal_, process.segment, budget);
  if (config.engine == Engine::perf && open_clock(clock_, perf_period(config), process) &&
      !switches.is_open())
    switches.open(config.clock_offset, budget);
}

bool Sources::open_clock(PerfEvent& clock, Nanos period, Process& process) const {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_TASK_CLOCK;
  attributes.sample_period = period;
  return clock.open(attributes, signal_, counters.empty() ? 0 : 1, process.locked_page_budget);
}

// An event's period can only be changed through its descriptor, which we don't keep.
bool Sources::set_clock_period(Nanos period, Process& process, const Mutex::Held&) {
  PerfEvent replacement{};
  if (!open_clock(replacement, period, process)) return false;
  replaced_descriptor_ = clock_.former_descriptor();
  clock_.close(process.locked_page_budget);
  clock_ = replacement;
  return true;
}

void Sources::close(Process& process) {
  if (has_timer_) {
    system_call(SYS_timer_delete, timer_);
    ++process.timer_budget;
  }
  has_timer_ = has_opened_events_ = false;
  clock_.close(process.locked_page_budget);
  counters.close(process.locked_page_budget);
  faults.close(process.locked_page_budget);
}

SignalCause Sources::cause_of(const siginfo_t& info, const Sources* sources) {
  const bool is_marked = reinterpret_cast<std::uint64_t>(info.si_value.sival_ptr) == signal_mark;
  if (info.si_code == SI_TIMER && is_marked) return SignalCause::timer;
  if (info.si_code == SI_QUEUE && is_marked) return SignalCause::wake;
  if (info.si_code != POLL_IN) return SignalCause::foreign;
  if (sources != nullptr && (sources->counters.raised(info.si_fd) || sources->faults.raised(info.si_fd)))
    return SignalCause::event;
  const bool is_clock = sources == nullptr || info.si_fd == sources->clock_.former_descriptor() ||
                        info.si_fd == sources->replaced_descriptor_;
  if (is_clock) return SignalCause::clock;
  return sources->faults.has_had(info.si_fd) ? SignalCause::event : SignalCause::foreign;
}

siginfo_t Sources::wake_info(int signal) {
  siginfo_t info{};
  info.si_signo = signal;
  info.si_code = SI_QUEUE;
  info.si_value.sival_ptr = reinterpret_cast<void*>(signal_mark);
  return info;
}

bool Sources::has_clock_expired(SignalCause cause) {
  if (!clock_.is_open()) return false;
  if (counters.empty()) return cause == SignalCause::clock;
  bool has_expired = false;
  clock_.drain([&](const perf_event_header& header, const std::uint64_t*) {
    has_expired = has_expired || header.type == PERF_RECORD_SAMPLE;
  });
  return has_expired;
}

}  // namespace ov::sampler
