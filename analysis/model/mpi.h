// What was counted of MPI's calls and messages, and who made the ranks wait. These times are wall-clock.
#pragma once

#include <map>

#include "analysis/model/basics.h"
#include "profile/mpi/counts.h"

namespace ov::analysis {

// Calls whose messages are of one kind of size, and their time without waiting.
struct MessageCost {
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  std::uint64_t nanos = 0;
};

// Exact, and summed over ranks and threads.
struct CountedCalls {
  std::uint64_t calls = 0;
  std::uint64_t nanos = 0;
  // False if the library's binary interface was unknown. So then is all that follows.
  bool is_sized = true;
  std::uint64_t waiting_nanos = 0;  // For another rank. The rest is transfer.
  std::uint64_t local_nanos =
      0;  // The part of that transfer in which no other rank takes part, as with files.
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  bool lacks_received = false;  // What non-blocking receives and collectives receive is not counted.
  std::map<std::uint64_t, std::uint64_t> sizes;  // Calls, by the power of two that their message fits in.
  MessageCost small;                             // Only those that closely followed another call.
  MessageCost large;

  std::uint64_t transfer_nanos() const { return nanos - waiting_nanos; }
};

// Point-to-point messages between two world ranks, or between two blocks of them.
struct RankPair {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.from, profile::Differences{});
    field(2, self.to, profile::Differences{});
    field(3, self.count);
    field(4, self.bytes);
  }

  std::uint64_t key() const { return std::uint64_t{from} << 32 | to; }
  void add(const RankPair& other) {
    count += other.count;
    bytes += other.bytes;
  }
};

struct MessageTotals {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t count_on_host = 0;
  std::uint64_t bytes_on_host = 0;
  std::uint64_t count_to_other_launches = 0;  // These are in no pair.

  static void fields(auto& self, auto&& field) {
    field(1, self.count);
    field(2, self.bytes);
    field(3, self.count_on_host);
    field(4, self.bytes_on_host);
    field(5, self.count_to_other_launches);
  }
};

// An all-to-all job of 10,000 ranks has 100 million pairs. So ranks are joined in the smallest blocks that
// leave few enough pairs, which doesn't depend on the order in which they are added.
struct Messages {
  static constexpr std::size_t most_pairs = 1 << 19;

  MessageTotals totals;
  std::uint32_t ranks_per_block = 1;  // A power of two. A block is named by its first rank.
  profile::Table<RankPair> pairs;     // In a model, ordered by sender and receiver.
  std::size_t ordered = 0;            // Until then, the pairs after these may repeat.

  static void fields(auto& self, auto&& field) {
    field(1, self.totals);
    field(2, self.ranks_per_block);
    field(3, self.pairs);
  }

  void add(std::uint32_t sender, const profile::Table<profile::MpiMessages>& sent);
  // Leaves the pairs in order.
  void merge(Messages other);
  // Joins blocks until they have that many ranks.
  void coarsen(std::uint32_t block);

 private:
  void compact();
};

}  // namespace ov::analysis
