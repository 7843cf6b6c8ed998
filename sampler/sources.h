// The timer and the perf events that raise one thread's samples.
//
// Every thread starts on a CPU timer. That costs microseconds to set up, and is all that a short thread ever
// has. Once the collector has chosen an engine, the thread's next signal opens its perf events.
#pragma once

#include <csignal>

#include "sampler/counters.h"
#include "sampler/memory/fault_event.h"
#include "sampler/process.h"
#include "sampler/switches.h"
#include "sampler/tick_account.h"

namespace ov::sampler {

// The signal that new sources are to raise. It can change once: see interposer/signals/actions.h.
inline constinit std::atomic<int> sample_signal = SIGURG;

// Why a sample's signal arrived.
enum class SignalCause : std::uint8_t {
  foreign,  // It is not ours.
  timer,
  clock,  // The perf event for user time.
  event,  // One that the user named, or a page fault.
  wake,   // Another thread wants the handler to run. See Sources::wake_info.
};

class Sources {
 public:
  // Starts the timer, if the process can afford one. All sources will raise `signal`.
  void start(Process& process, int signal);
  // Opens the perf events that the collector has asked for.
  void open_events(Process& process, const Mutex::Held& descriptor_mutex);
  // Replaces the clock's event with one of this period. If that fails, the old one goes on.
  bool set_clock_period(Nanos period, Process& process, const Mutex::Held& descriptor_mutex);
  // Closes those that raise signals. `switches` stays open until the thread ends: a handler may call this
  // while the code that it interrupted is reading that ring.
  void close(Process& process);

  int signal() const { return signal_; }
  bool has_timer() const { return has_timer_; }
  bool has_opened_events() const { return has_opened_events_; }
  Engine engine() const {
    return clock_.is_open() ? Engine::perf : has_timer_ ? Engine::timer : Engine::none;
  }

  void set_timer(TimerSetting setting) const;

  // `sources` is null on a thread that is not sampled, or no longer is.
  static SignalCause cause_of(const siginfo_t& info, const Sources* sources);
  // A signal that makes a thread run our handler, and is no sample.
  static siginfo_t wake_info(int signal);

  // Whether the clock's period has ended since the last call. With named events, signals merge while they are
  // pending, so the clock's ring has to tell.
  bool has_clock_expired(SignalCause cause);

  Counters counters;
  Switches switches;
  memory::FaultEvent faults;  // Opened by memory::Touches.

 private:
  bool open_clock(PerfEvent& clock, Nanos period, Process& process) const;

  int signal_;
  int timer_;
  bool has_timer_, has_opened_events_;
  PerfEvent clock_;
  int replaced_descriptor_;  // That of the clock's previous event, whose last signal may still be pending.
};

// The period of the perf event for user time.
inline Nanos perf_period(const SamplingConfig& config) {
  return std::max(config.period, SamplingConfig::shortest_period);
}

}  // namespace ov::sampler
