#include "sampler/mpi/cpu_wait.h"

#include <sys/resource.h>

#include <utility>

namespace ov::sampler::mpi {
namespace {

// How much `seen` has grown, up to `limit`.
Nanos take_growth(Nanos& seen, Nanos present, Nanos limit) {
  return std::min(present - std::min(present, std::exchange(seen, present)), limit);
}

}  // namespace

CpuWait::Span CpuWait::measure(Thread& thread, Nanos length) {
  const Switches& switches = thread.sources.switches;
  if (!switches.is_open()) return measure_by_clocks(thread, length);
  // The kernel often preempts a thread as it reads its CPU clock. That belongs to the next span.
  Nanos end = Pauses::never;
  if (switches.has_moved_since_update()) thread.catch_up(end = now());
  const Nanos total = take_growth(preempted_, switches.preempted_before(end), length);
  return {total, std::min(total, switches.last_preemption())};
}

CpuWait::Span CpuWait::measure_by_clocks(Thread& thread, Nanos length) {
  // Reading the clock then costs under 0.2%, and another process's turn is seldom shorter.
  constexpr Nanos shortest_measured = 250'000;
  if (length < shortest_measured) return {};
  thread.catch_up(now());
  const Nanos off_cpu = take_growth(unplaced_, thread.off_cpu.unplaced(), length);
  const Nanos yielded = take_growth(yielded_, thread.slot->facts.yielded, length - off_cpu);
  if (off_cpu + yielded < shortest_preemption) return {};
  rusage usage{};
  system_call(SYS_getrusage, RUSAGE_THREAD, &usage);
  return std::exchange(preemptions_, usage.ru_nivcsw) != usage.ru_nivcsw ? Span{off_cpu + yielded, off_cpu}
                                                                         : Span{};
}

}  // namespace ov::sampler::mpi
