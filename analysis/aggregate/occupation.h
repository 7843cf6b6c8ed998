#pragma once

#include "analysis/model/basics.h"

namespace ov::analysis {

// A thread's time within the window of the efficiencies, by what it was doing. Each time on a CPU, except
// `cpu` itself, includes its share of the thread's wait for a CPU.
struct Occupation {
  Micros compute = 0;
  Micros kernel = 0;        // Outside MPI, OpenMP and I/O.
  Micros unattributed = 0;  // Kernel time with no caller.
  Micros lost = 0;          // User time with no stack, as when its samples were lost.
  Micros io = 0;            // On a CPU.
  Micros mpi = 0;           // On a CPU or blocked.
  Micros blocked_io = 0;
  Micros asleep = 0;    // In a known call, outside MPI, OpenMP and I/O.
  Micros unplaced = 0;  // Blocked with no caller.
  Micros serial = 0;    // The part of compute, kernel and io that is outside every region.
  Micros cpu = 0;
  Micros preempted = 0;           // Ready to run with no CPU, so also in sched_yield.
  Micros yielded = 0;             // The part of `preempted` in sched_yield.
  Micros kernel_in_io = 0;        // The CPU time of `io` that was in the kernel.
  Micros blocked_on_storage = 0;  // The part of `blocked_io` that is known to be on files and devices.
  Micros start_and_exit = 0;      // The part of `kernel` that went to starting and ending processes.
  // The parts of `cpu` and `preempted` that the clocks put in counted MPI calls. Both are 0 where the wait
  // for a CPU is spread over those calls in proportion too.
  Micros counted_cpu = 0;
  Micros counted_preempted = 0;
  Micros awaiting_child = 0;  // The part of `asleep` in waitpid and its like.

  static void fields(auto& self, auto&& field) {
    field(1, self.compute);
    field(2, self.kernel);
    field(3, self.unattributed);
    field(4, self.io);
    field(5, self.mpi);
    field(6, self.blocked_io);
    field(7, self.asleep);
    field(8, self.unplaced);
    field(9, self.serial);
    field(10, self.cpu);
    field(11, self.preempted);
    field(20, self.yielded);
    field(21, self.kernel_in_io);
    field(12, self.lost);
    field(25, self.start_and_exit);
    field(41, self.blocked_on_storage);
    field(42, self.counted_cpu);
    field(43, self.counted_preempted);
    field(44, self.awaiting_child);
  }

  Micros useful() const { return compute + kernel + unattributed + lost + io + blocked_io; }
};

}  // namespace ov::analysis
