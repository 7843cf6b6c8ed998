// One sampled thread: its sources, and the log that its samples go to.
//
// Every thread starts on a CPU-time timer that rides on the kernel's tick. That costs microseconds to set up,
// and is all that a short thread ever has. Once the collector has chosen an engine, the thread's next tick
// opens a perf event for user time, and the timer goes on to charge kernel time to its callers.
#pragma once

#include <csignal>

#include "sampler/counters.h"
#include "sampler/process.h"
#include "sampler/switches.h"

namespace ov::sampler {

struct ThreadStart {
  Nanos time;
  StackBounds stack;
  std::uint64_t entry;  // The function that it runs.
  bool is_new;          // Its clocks start at 0. Not so for the main thread, which the loader has used.
};

// Starts as zeroed memory, with `process` and `slot` set. One thread after another can use it.
struct Thread {
  void start(const ThreadStart& start, const SignalsBlocked&);
  void stop(const SignalsBlocked&);
  // Around exec, which a signal of ours must not outlive.
  void close_sources();
  void open_sources(const SignalsBlocked&);

  // For the handler of SIGURG and SIGTRAP.
  static bool is_sample(int signal, const siginfo_t& info, const Thread* thread);
  void take_sample(int signal, const siginfo_t& info, const ucontext_t& context, const SignalsBlocked&);

  // Unwinds, and returns the node of the innermost frame. `leaf`, if not 0, is a function to put under it.
  // Counts the loss if there is no sample to be had, and then returns the last one's node, or 0.
  std::uint32_t locate(const arch::Registers& registers, std::uint64_t leaf, const SignalsBlocked&);
  void log(EntryKind kind, std::uint32_t node, std::uint64_t amount, Nanos time, std::uint32_t detail);
  void log_time(EntryKind kind, std::uint32_t node, Nanos amount, Nanos time);
  std::size_t log_room() const;
  bool is_recording(Nanos time) const;
  // Starts to fetch the memory that the next sample is likely to need.
  void prefetch() const;
  // Opens the perf events, if the collector has answered since the last call.
  void apply_config(const SignalsBlocked&);
  // Reads the CPU clock, and notes the switches and the time off the CPU so far.
  Nanos catch_up(Nanos time);
  // The same, and counts the CPU time since the last call as paused if sampling is off at `time`. Called at
  // each tick, and by a thread that is about to pause, resume or end.
  Nanos account_pause(Nanos time);

  // The application's stack may have no room for the unwinder.
  template <class Work>
  void on_work_stack(const SignalsBlocked&, Work work) {
    arch::ov_call_on_stack(
        &work, [](void* self) { (*static_cast<Work*>(self))(); }, work_stack + sizeof work_stack);
  }

  // A handler may read `team` between any two stores.
  void set_team(Membership membership) {
    team.region = nullptr;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    team.run = membership.run;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    team.region = membership.region;
  }

  alignas(16) char work_stack[40 * 1024];  // First, so that an overflow meets the guard page below.

  bool active;
  bool has_samples;
  std::atomic<std::uint32_t> signals_taken;  // Changed only by this thread's handler.
  Process* process;
  Slot* slot;
  std::uint64_t log_head;
  StackBounds stack;

  // Time off the CPU, for blocking.h.
  Switches switches;
  bool catching_up;
  std::uint64_t switches_seen;
  Nanos off_cpu, off_cpu_placed, blocked_carry;
  Nanos quick_call;  // Since the last tick, a call that took half this long did not block.
  long voluntary_switches;

  bool has_timer, has_config;
  int timer;
  PerfEvent clock;
  Nanos period;
  Nanos ticked, ticked_user, cpu_at_tick, cpu_accounted, user_carry, ticks_unsampled;
  std::int64_t unwind_debt;
  Counters counters;

  Membership team;
  Region regions[Region::max_depth];

  // The last stack is kept, since the next one mostly begins the same way.
  std::uint32_t last_path, last_base, last_sampled;
  PrefetchList prefetch_list;
  Path paths[2];
};

extern constinit thread_local Thread* this_thread;

// Null on a thread that is not sampled.
inline Thread* current_thread() {
  Thread* const thread = this_thread;
  return thread != nullptr && thread->active && !is_unwiped_child() ? thread : nullptr;
}

}  // namespace ov::sampler
