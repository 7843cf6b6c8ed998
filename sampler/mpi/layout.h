// MPI's part of the shared memory: a table of counters, and each thread's present call.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/mpi.h"

namespace ov::sampler::mpi {

using ov::mpi::CallClass;
using ov::mpi::Pattern;

inline constexpr std::int32_t unknown_rank = -1, any_rank = -2, any_tag = -1;

// A row's kind is stored last, once its key is in place.
enum class RowKind : std::uint8_t { unused, calls, messages, rounds };

// The calls of one class from one call path.
struct CallCounts {
  static constexpr RowKind own_kind = RowKind::calls;

  RowKind kind;
  CallClass call_class;
  std::uint32_t node;  // The MPI function, under the path.
  std::uint64_t calls, nanos, bytes_sent, bytes_received, load_bytes;
  std::uint64_t back_to_back;  // Calls that closely followed another MPI call.
};

// The point-to-point messages sent to one rank.
struct MessageCounts {
  static constexpr RowKind own_kind = RowKind::messages;

  RowKind kind;
  std::int32_t world_rank;  // unknown_rank for a process of another launch.
  std::uint64_t count, bytes;
};

// The rounds of one class of length whose exchange began at one call path. Times are in mpi::round_unit.
struct RoundCounts {
  static constexpr RowKind own_kind = RowKind::rounds;

  RowKind kind;
  Pattern pattern;
  std::uint8_t length_class;
  std::uint32_t node;
  std::uint64_t count, work, exchange, exchange_squares, work_times_exchange, least_exchange;
};

// Holds one of those three. Only the thread that took a row writes to it, so counting needs no atomics.
struct alignas(64) Row {
  std::atomic<RowKind> kind;
  char rest[63];
};
static_assert(sizeof(CallCounts) <= sizeof(Row) && sizeof(RoundCounts) <= sizeof(Row));

// The other end of an operation.
struct Partner {
  std::uint64_t communicator;  // Its handle, or 0 if the operation has none.
  std::int32_t group_size;     // 0 if unknown.
  std::int32_t rank;           // In the communicator; any_rank for a wildcard, unknown_rank in a collective.
  std::int32_t world_rank;
  std::int32_t tag;
  bool is_world;
  bool is_send;
};

// What a thread is doing in MPI, for a reader that wants to know where a job is stuck. Nothing orders the
// stores, so the state holds together only if `calls` is the same before and after it is read.
struct CallState {
  static constexpr std::uint32_t remembered_posts = 16;

  struct Post {
    std::uint64_t request;
    Partner partner;
  };

  std::uint64_t calls;  // Those begun so far.
  std::uint32_t node;   // The present or last call, under its call path.
  bool is_inside;
  bool is_polling;      // The last call was a test that found nothing.
  std::uint64_t since;  // When the call, or the run of failed tests, began, by CLOCK_MONOTONIC.
  Partner partner;      // Of a blocking call.
  // A wait or a test names requests instead. `request` is the first that is not null. Post i is kept in
  // posts[i % remembered_posts].
  std::uint64_t request;
  std::uint32_t request_count;
  std::uint64_t post_count;
  Post posts[remembered_posts];
};

}  // namespace ov::sampler::mpi
