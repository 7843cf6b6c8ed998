// What a thread is doing, and what an MPI call waits for. The values are part of the file format.
#pragma once

#include <cstdint>

namespace ov {

enum class ThreadState : std::uint8_t {
  running,     // On a CPU, or ready for one. Its stack is its latest sample's.
  waiting,     // In one call that may block, or in one MPI call, which may spin.
  polling,     // It repeats an MPI test that fails, and does no work in between.
  region_end,  // In the barrier that ends an OpenMP region.
  idle,        // An OpenMP thread between regions.
  asleep,      // In a call that has no wrapper. Its stack is its latest sample's.
  stopped,     // By a signal or a debugger. Its stack is the last that is known.
  count
};

enum class OperationKind : std::uint8_t { none, receive, send, collective, count };

}  // namespace ov
