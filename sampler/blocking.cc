#include "sampler/blocking.h"

#include <sys/resource.h>

#include <utility>

namespace ov::sampler {
namespace {

// A call that was only preempted did not block.
bool has_slept(Thread& thread) {
  rusage usage{};
  system_call(SYS_getrusage, RUSAGE_THREAD, &usage);
  return std::exchange(thread.voluntary_switches, usage.ru_nvcsw) != usage.ru_nvcsw;
}

}  // namespace

[[gnu::noinline]] void BlockingCall::place(std::uint64_t function, bool yields) const {
  Thread& thread = *thread_;
  const Nanos time = now();
  // A child of vfork runs on its parent's Thread, with clocks of its own.
  if (system_call(SYS_gettid) != thread.slot->facts.tid) return;
  // The call may have taken the signal to halt, as a read from a signalfd does.
  if (thread.process->stay_if_halted()) return;
  thread.catch_up(time);
  Nanos blocked = thread.off_cpu - thread.off_cpu_placed - unplaced_;
  if (!has_ring_) blocked = std::min(blocked, time - mark_);
  thread.off_cpu_placed += blocked;

  // A loop of slow calls that don't block, such as large reads from the page cache, pays for one look a tick.
  if (!has_ring_ && blocked < slow_call / 2) {
    thread.quick_call = 2 * (time - mark_);
    return;
  }

  if (yields) thread.slot->facts.yielded += blocked;
  if ((!yields && !has_slept(thread)) || !thread.is_recording(time)) return;
  blocked = std::min(blocked, time - std::min<Nanos>(time, thread.process->segment.header().pauses.until));

  if (blocked < thread.period) {
    thread.blocked_carry += blocked;
    if (thread.blocked_carry < thread.period) return;
    thread.blocked_carry -= thread.period;
    blocked = thread.period;
  }
  const SignalsBlocked signals;
  arch::Registers registers{};
  arch::capture(registers);
  thread.on_work_stack(signals, [&] {
    if (const std::uint32_t node = thread.locate(registers, function, signals)) {
      thread.log_time(EntryKind::blocked, node, blocked, time);
    }
    thread.apply_config(signals);
  });
}

}  // namespace ov::sampler
