#include "sampler/blocking.h"

#include <sys/resource.h>

namespace ov::sampler {
namespace {

long voluntary_switches() {
  rusage usage{};
  system_call(SYS_getrusage, RUSAGE_THREAD, &usage);
  return usage.ru_nvcsw;
}

}  // namespace

[[gnu::noinline]] void BlockingCall::record_wait(std::uint64_t function, bool yields) const {
  Thread& thread = *thread_;
  const Nanos time = now();
  // A child of vfork runs on its parent's Thread, with clocks of its own.
  if (system_call(SYS_gettid) != thread.slot->facts.tid) return;
  // The call may have taken the signal to halt, as a read from a signalfd does.
  if (thread.process->stay_if_halted()) return;
  thread.catch_up(time);
  if (thread.slot->call.current().kind() != CallKind::mpi) thread.slot->call.active_at = time;
  OffCpuAccount& account = thread.off_cpu;
  const Nanos blocked = account.place_since(unplaced_, has_ring_ ? Pauses::never : time - mark_);
  if (!has_ring_ && blocked < OffCpuAccount::slow_call / 2) return account.note_call_on_cpu(mark_, time);
  account.note_call_blocked(time);

  if (yields) thread.slot->facts.yielded += blocked;
  if ((!yields && !account.has_slept(voluntary_switches())) || !thread.is_recording(time)) return;
  const Nanos since_pause = time - std::min(time, thread.process->segment.header().pauses.resumed_at());
  const Nanos weight = account.weigh(std::min(blocked, since_pause), thread.ticks.period());
  if (weight == 0) return;
  const SignalsBlocked signals;
  arch::Registers registers{};
  arch::capture(registers);
  thread.on_work_stack(signals, [&] {
    const std::uint32_t node = thread.locate(registers, function, signals);
    thread.record_time(Metric::blocked, node, weight, time);
    thread.io.last_wait = weight, thread.io.last_wait_node = node;
    thread.apply_config(signals);
  });
}

}  // namespace ov::sampler
