// What was counted of one process's MPI calls. Every table is ordered by its key, and checkpoints add to it.
#pragma once

#include <utility>

#include "base/mpi.h"
#include "profile/cells.h"

namespace ov::profile {

// The calls of one class from one call path, over all threads.
struct MpiCalls {
  std::uint32_t context = 0;  // The MPI function's own frame.
  mpi::CallClass call_class;
  std::uint64_t calls = 0;
  std::uint64_t nanos = 0;  // Wall time.
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;  // By blocking receives, one-sided calls and file reads.
  std::uint64_t load_bytes = 0;
  std::uint64_t back_to_back = 0;  // Calls that closely followed another MPI call.

  static void fields(auto& self, auto&& field) {
    field(1, self.context, Differences{});
    field(2, self.call_class.size);
    field(3, self.call_class.load);
    field(4, self.call_class.batch);
    field(5, self.call_class.group);
    field(6, self.call_class.duration);
    field(7, self.call_class.pattern);
    field(8, self.call_class.is_sized);
    field(9, self.calls);
    field(10, self.nanos);
    field(11, self.bytes_sent);
    field(12, self.bytes_received);
    field(13, self.load_bytes);
    field(14, self.back_to_back);
  }
  bool operator==(const MpiCalls&) const = default;

  std::uint64_t key() const { return std::uint64_t{context} << 32 | call_class.bits(); }
  void add(const MpiCalls& other) {
    calls += other.calls;
    nanos += other.nanos;
    bytes_sent += other.bytes_sent;
    bytes_received += other.bytes_received;
    load_bytes += other.load_bytes;
    back_to_back += other.back_to_back;
  }
};

// The point-to-point messages sent to one rank.
struct MpiMessages {
  std::uint32_t to = 0;  // Its world rank, or `none` for a process of another launch.
  bool is_on_host = false;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.to, Differences{});
    field(2, self.is_on_host);
    field(3, self.count);
    field(4, self.bytes);
  }
  bool operator==(const MpiMessages&) const = default;

  std::uint32_t key() const { return to; }
  void add(const MpiMessages& other) {
    is_on_host |= other.is_on_host;
    count += other.count;
    bytes += other.bytes;
  }
};

// The rounds of one class of length between two call paths. Times are in mpi::round_unit.
struct MpiRounds {
  std::uint32_t context = 0;  // The first call of the exchange.
  std::uint8_t length_class = 0;
  mpi::Pattern pattern = mpi::Pattern::local;
  std::uint64_t count = 0;
  std::uint64_t work = 0;
  std::uint64_t exchange = 0;
  std::uint64_t exchange_squares = 0;
  std::uint64_t work_times_exchange = 0;
  std::uint64_t least_exchange = 0;
  std::uint32_t start_context = 0;  // The last call of the exchange before. 0 if there was none.
  std::uint64_t cpu_wait_squares = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.context, Differences{});
    field(2, self.length_class);
    field(3, self.pattern);
    field(4, self.count);
    field(5, self.work);
    field(6, self.exchange);
    field(7, self.exchange_squares);
    field(8, self.work_times_exchange);
    field(9, self.least_exchange);
    field(10, self.start_context);
    field(11, self.cpu_wait_squares);
  }
  bool operator==(const MpiRounds&) const = default;

  std::uint64_t key() const {
    return std::uint64_t{context} << 36 | std::uint64_t{start_context} << 8 | length_class;
  }
  void add(const MpiRounds& other) {
    pattern = std::max(pattern, other.pattern);
    count += other.count;
    work += other.work;
    exchange += other.exchange;
    exchange_squares += other.exchange_squares;
    work_times_exchange += other.work_times_exchange;
    cpu_wait_squares += other.cpu_wait_squares;
    least_exchange = std::min(least_exchange, other.least_exchange);
  }
};

// The time sampled at one instruction in the work of those rounds.
struct MpiRoundWork {
  std::uint32_t round_context = 0;
  std::uint8_t length_class = 0;
  std::uint32_t context = 0;
  Micros time = 0;
  std::uint64_t time_times_exchange = 0;  // Each sample's time, times the exchange that followed it.
  std::uint32_t start_context = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.round_context, Differences{});
    field(2, self.length_class);
    field(3, self.context, Differences{});
    field(4, self.time);
    field(5, self.time_times_exchange);
    field(6, self.start_context);
  }
  bool operator==(const MpiRoundWork&) const = default;

  std::uint64_t key_of_rounds() const {
    return MpiRounds{.context = round_context, .length_class = length_class, .start_context = start_context}
        .key();
  }
  auto key() const { return std::pair(key_of_rounds(), context); }
  void add(const MpiRoundWork& other) {
    time += other.time;
    time_times_exchange += other.time_times_exchange;
  }
};

struct MpiCounts {
  bool is_linked_in = false;  // The executable holds MPI itself, so no call was counted.
  Table<MpiCalls> calls;
  Table<MpiMessages> messages;
  Table<MpiRounds> rounds;
  Table<MpiRoundWork> round_work;

  static void fields(auto& self, auto&& field) {
    field(1, self.is_linked_in);
    field(2, self.calls);
    field(3, self.messages);
    field(4, self.rounds);
    field(5, self.round_work);
  }
  bool operator==(const MpiCounts&) const = default;

  void add(MpiCounts checkpoint) {
    is_linked_in |= checkpoint.is_linked_in;
    add_cells(calls, checkpoint.calls);
    add_cells(rounds, checkpoint.rounds);
    add_cells(round_work, checkpoint.round_work);
    // A rank of an all-to-all job has thousands of these, and they are in order already.
    if (messages.empty() && std::ranges::is_sorted(checkpoint.messages, {}, &MpiMessages::to)) {
      messages = std::move(checkpoint.messages);
    } else {
      add_cells(messages, checkpoint.messages);
    }
  }

  bool refers_within(std::size_t contexts) const {
    return std::ranges::all_of(calls, [&](const MpiCalls& row) { return row.context < contexts; }) &&
           std::ranges::all_of(
               rounds,
               [&](const MpiRounds& row) { return std::max(row.context, row.start_context) < contexts; }) &&
           std::ranges::all_of(round_work, [&](const MpiRoundWork& row) {
             return std::max({row.context, row.round_context, row.start_context}) < contexts;
           });
  }
};

}  // namespace ov::profile
