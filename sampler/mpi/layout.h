// MPI's part of the shared memory: a table of counters.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/mpi.h"

namespace ov::sampler::mpi {

using ov::mpi::CallClass;
using ov::mpi::Pattern;

inline constexpr std::int32_t unknown_rank = -1;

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

// The rounds of one class of length between two call paths. Times are in mpi::round_unit.
struct RoundCounts {
  static constexpr RowKind own_kind = RowKind::rounds;

  RowKind kind;
  Pattern pattern;
  std::uint8_t length_class;
  std::uint32_t node;        // The first call of the exchange.
  std::uint32_t start_node;  // The last call of the exchange before, or 0.
  std::uint32_t least_exchange;
  std::uint64_t count, work, exchange, exchange_squares, work_times_exchange, cpu_wait_squares;
};

// Holds one of those three. Only the thread that took a row writes to it, so counting needs no atomics.
struct alignas(64) Row {
  std::atomic<RowKind> kind;
  char rest[63];
};
static_assert(sizeof(CallCounts) <= sizeof(Row) && sizeof(RoundCounts) <= sizeof(Row));

}  // namespace ov::sampler::mpi
