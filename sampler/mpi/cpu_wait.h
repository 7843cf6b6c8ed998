// How long a thread went without a CPU, in each MPI call and in each gap between two.
//
// The ring of context switches tells that exactly. Without one, it is the time off the CPU that no blocking
// call accounts for, provided that the kernel has preempted the thread.
#pragma once

#include "sampler/thread.h"

namespace ov::sampler::mpi {

// Starts as zeroed memory.
class CpuWait {
 public:
  struct Span {
    Nanos total = 0;
    Nanos last = 0;  // Of the last preemption, if the ring tells. Otherwise of all but the yields.
  };

  // For each call and gap, as it ends.
  [[gnu::always_inline]] Span in_span(Thread& thread, Nanos start, Nanos end) {
    return end > start + shortest_preemption ? measure(thread, end - start) : Span{};
  }

 private:
  static constexpr Nanos shortest_preemption = 10'000;

  Span measure(Thread& thread, Nanos length);
  Span measure_by_clocks(Thread& thread, Nanos length);

  Nanos preempted_, unplaced_, yielded_;
  long preemptions_;
};

}  // namespace ov::sampler::mpi
