// What a thread writes to its log. Each type names its kind. To add one, append it to RecordKind and handle
// it in collector/recorder.cc.
#pragma once

#include "base/metrics.h"
#include "sampler/layout.h"

namespace ov::sampler {

enum class RecordKind : std::uint16_t {
  amount,
  left_cpu,
  thread_begin,
  thread_end,
  round,
  registers,
  touch,
  file_wait
};

// An amount of one metric under one call path. Times are in microseconds.
struct AmountRecord {
  static constexpr RecordKind kind = RecordKind::amount;

  std::uint32_t node;  // 0 if the call path is unknown.
  Metric metric;
  Phase phase;
  std::uint64_t amount;
};

// The thread has moved on from a CPU, after running there for `time`.
struct LeftCpuRecord {
  static constexpr RecordKind kind = RecordKind::left_cpu;

  std::uint32_t cpu;
  Nanos time;
};

// The records that follow, up to a ThreadEndRecord, are those of this thread.
struct ThreadBeginRecord {
  static constexpr RecordKind kind = RecordKind::thread_begin;

  std::uint32_t serial;
};

struct ThreadEndRecord : ThreadFacts {
  static constexpr RecordKind kind = RecordKind::thread_end;
};

// A mark among a thread's samples: see sampler/mpi/rounds.h.
struct RoundRecord {
  static constexpr RecordKind kind = RecordKind::round;

  enum class Mark : std::uint8_t {
    work,       // The samples since the last mark are work of the next round.
    waiting,    // They were taken in a synchronising call.
    round_end,  // The open round has ended, and the next one's exchange has begun.
  };

  Mark mark;
  // Of the round that has ended. Its node is 0 if it is not counted.
  std::uint8_t length_class;
  std::uint16_t exchange;
  std::uint32_t node, start_node;
};

}  // namespace ov::sampler
