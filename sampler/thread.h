// One sampled thread. It joins parts that each have one job: the sources that raise its signals, the accounts
// that weigh them, the stack walk, and the log that the results go to.
#pragma once

#include "sampler/falling_rate.h"
#include "sampler/instances/region_frames.h"
#include "sampler/instances/steps.h"
#include "sampler/log.h"
#include "sampler/loops/register_log.h"
#include "sampler/memory/touches.h"
#include "sampler/now/wait_sites.h"
#include "sampler/off_cpu_account.h"
#include "sampler/sources.h"
#include "sampler/stack_walk.h"

namespace ov::sampler {

class NamedRegions;

struct ThreadStart {
  Nanos time;
  StackBounds stack;
  std::uint64_t entry;  // The function that it runs.
  bool is_new;          // Its clocks start at 0. Not so for the main thread, which the loader has used.
};

// Starts as zeroed memory. After attach(), one thread after another can use it.
struct Thread {
  void attach(Process& owner, Slot& shared);
  void start(const ThreadStart& start, const SignalsBlocked&);
  void stop(const SignalsBlocked&);

  // Around exec, which a signal of ours must not outlive.
  void close_sources();
  void open_sources(const SignalsBlocked&);
  // For the handler: has the sources raise sample_signal from now on. False if that must be tried
  // again later.
  bool change_signal(const SignalsBlocked&);

  // For the handler.
  void take_sample(SignalCause cause, const ucontext_t& context, const SignalsBlocked&);

  // See StackWalk::locate.
  std::uint32_t locate(const arch::Registers& registers, std::uint64_t leaf, const SignalsBlocked& blocked) {
    return walk.locate(*this, registers, leaf, blocked);
  }

  // Adds a record to the log. False if the log is full, which is counted as a loss.
  template <class Record>
  bool append(const Record& record, Nanos time, std::size_t size = sizeof(Record)) {
    const bool is_logged = log.append(record, time, size);
    note_log_level(is_logged);
    return is_logged;
  }
  // Records an amount of a metric under a call path. An amount that finds the log full is recorded later,
  // with no call path.
  void record(Metric metric, std::uint32_t node, std::uint64_t amount, Nanos time);
  void record_time(Metric metric, std::uint32_t node, Nanos amount, Nanos time) {
    if (amount > 0) record(metric, node, (amount + 500) / 1000, time);
  }

  bool is_recording(Nanos time) const {
    const Header& header = process->segment.header();
    return !header.pauses.covers(time) && !header.stopped.load(std::memory_order_relaxed);
  }

  // Reads and returns the CPU clock, and notes the switches and the time off the CPU so far.
  Nanos catch_up(Nanos time);
  // The same, and sets aside the CPU time since the last call that fell in a pause. Called at each signal,
  // and by a thread that is about to pause, resume or end.
  Nanos account_pause(Nanos time);
  // The CPU clock at the last timer or clock signal. It may be an estimate that includes stolen time.
  Nanos cpu_at_signal() const { return cpu_at_signal_; }
  // Opens the perf events, if the collector has answered since the last call. Never waits.
  void apply_config(const SignalsBlocked&);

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

  alignas(16) char work_stack[40 * 1024];  // No guard page lies below it.

  bool active;
  Process* process;
  Slot* slot;
  StackBounds stack;
  LogWriter log;
  TickAccount ticks;
  OffCpuAccount off_cpu;
  Sources sources;
  RegisterLog register_log;
  WaitSites waits;
  memory::Touches touches;

  NamedRegions* named_regions;  // Null until the first one begins.
  StepTimers steps;
  Membership team;
  RegionFrames region_frames;
  Region regions[Region::max_depth];

  void* mpi_counts;  // Null until the first MPI call. See interposer/mpi/counting.cc.
  io::ThreadState io;

  StackWalk walk;

 private:
  struct Unlogged {
    Metric metric;
    std::uint64_t amount;
  };

  void start_timer();
  void open_events(const Mutex::Held& descriptor_mutex);
  void lower_rate(const SignalsBlocked&);
  TickedTime read_ticks();
  Charge weigh_signal(SignalCause cause, const ucontext_t& context, Nanos time, const SignalsBlocked&);
  void note_cpu(Nanos cpu, Nanos time);
  void note_log_level(bool is_logged);
  void log_unlogged(Nanos time);
  void record_unknown(Nanos amount, Nanos time);

  FallingRate falling_rate_;
  bool is_catching_up_;
  bool has_called_collector_;
  Nanos caught_up_at_, cpu_at_signal_;
  // The clocks at the last account_pause.
  Nanos accounted_time_, accounted_cpu_, accounted_pauses_;
  // The ticked time at the last read_ticks, and the CPU time in pauses until then.
  TickedTime ticked_;
  Nanos cpu_in_pauses_at_ticks_;
  std::uint32_t unlogged_count_;
  Unlogged unlogged_[metric_kinds.size() + SamplingConfig::max_sources];
};

extern constinit thread_local Thread* this_thread;

// Null on a thread that is not sampled.
inline Thread* current_thread() {
  Thread* const thread = this_thread;
  return thread != nullptr && thread->active && !is_unwiped_child() ? thread : nullptr;
}

}  // namespace ov::sampler
