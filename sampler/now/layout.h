// The part of the shared memory that says which call each thread is in, and what that call waits for.
//
// A thread that sleeps takes no sample, and the collector can't read its stack. So a wrapper stores the
// call's node of the calling-context tree before it makes the call. MPI's handles and ranks are stored as the
// program gave them, and the collector interprets them.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/now.h"

namespace ov::sampler {

enum class CallKind : std::uint8_t {
  none,
  blocking,    // Current::detail is the thread that held the mutex as the call began, or 0.
  region_end,  // The thread has done its part of an OpenMP region. Current::detail numbers the RegionRecord.
  mpi,         // The calls that MPI itself makes are not shown.
};

struct MpiOperation {
  std::uint64_t communicator;
  std::int32_t peer;  // A rank in the communicator. For a collective, its root, or -1.
  std::int32_t tag;
  std::uint32_t node;  // Of the call that posted it.
  OperationKind kind;
};

// One for each thread. Only that thread writes to it. It holds together if `calls` is the same before and
// after it is read.
struct CallState {
  static constexpr std::uint32_t max_requests = 64;

  // One word, so that one store enters or leaves a call.
  struct Current {
    std::uint64_t bits = 0;

    Current() = default;
    Current(CallKind kind, std::uint32_t node, std::uint32_t detail = 0)
        : bits(node | std::uint64_t{detail} << 32 << 4 |
               std::uint64_t{static_cast<std::uint8_t>(kind)} << 32) {}
    std::uint32_t node() const { return static_cast<std::uint32_t>(bits); }  // 0 if the path is unknown.
    CallKind kind() const { return static_cast<CallKind>(bits >> 32 & 15); }
    std::uint32_t detail() const { return bits >> 36; }
  };

  Current current() const {
    Current read;
    read.bits = current_bits.load(std::memory_order_acquire);
    return read;
  }
  void set_current(Current next) { current_bits.store(next.bits, std::memory_order_release); }
  void enter(Current call) {
    calls.store(calls.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    set_current(call);
  }

  std::atomic<std::uint64_t> current_bits;
  std::atomic<std::uint32_t> calls;  // Those begun so far.

  // Of the present or the last MPI call. It names either requests or operations.
  std::uint32_t request_count;
  MpiOperation operations[2];

  std::uint32_t failed_polls;  // Since the last MPI call of another kind.
  std::uint32_t spaced_polls;  // Those that did not closely follow another call. It is never reset.
  std::uint32_t poll_runs;     // How often `failed_polls` has begun again.
  std::uint32_t poll_node;

  std::uint32_t calls_at_sample;
  std::uint64_t sampled_at;  // Also while sampling is paused.
  std::uint64_t active_at;   // The last sign of life, but for the second and later samples in one call.

  char name[24];                         // Of a call whose path is unknown.
  std::uint32_t requests[max_requests];  // The low halves of their handles.
};

// One for each process.
struct MpiHandles {
  static constexpr int post_bits = 10;

  struct Post {
    std::uint32_t request;
    MpiOperation operation;
  };
  // Its members agree on `id` without any message. See interposer/now/mpi_waits.cc.
  struct Communicator {
    std::atomic<std::uint64_t> handle;  // 0 for a free slot.
    std::uint64_t id;
    std::int32_t rank, size;
    std::uint64_t children;  // How many communicators have been made from it.
  };

  // A later request may take the slot.
  Post& post_of(std::uint32_t request) { return posts[request * 0x9e3779b9U >> (32 - post_bits)]; }

  std::uint64_t world;
  std::uint64_t children_of_world;
  std::uint32_t null_request;
  // A send that ends at once is given one of these: (request & complete_mask) == complete_request.
  std::uint32_t complete_mask, complete_request;
  std::int32_t null_rank;
  std::atomic<std::uint32_t> communicators_used;
  Communicator communicators[128];
  Post posts[1 << post_bits];
};

}  // namespace ov::sampler
