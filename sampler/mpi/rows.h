// The rows of the shared table that one thread has taken, by their keys.
#pragma once

#include <cstring>

#include "sampler/calls/word_map.h"

namespace ov::sampler::mpi {

inline Row* first_row(const Segment& segment) {
  return reinterpret_cast<Row*>(reinterpret_cast<char*>(&segment.header()) +
                                segment.geometry().mpi_rows_offset());
}

template <class Counts>
class OwnRows {
 public:
  // `make` returns the content of a new row. Null if the table is full, which is counted as a loss.
  template <class Make>
  [[gnu::always_inline]] Counts* find(const Segment& segment, std::uint64_t key, Make make) {
    Counts* const* const known = rows_.find(key);
    return known != nullptr ? *known : take(segment, key, make());
  }

 private:
  [[gnu::noinline]] Counts* take(const Segment& segment, std::uint64_t key, const Counts& counts) {
    std::atomic<std::uint32_t>& used = segment.header().mpi_rows_used;
    const std::uint32_t capacity = segment.geometry().mpi_rows;
    const std::uint32_t index = used.load(std::memory_order_relaxed) < capacity ? used++ : capacity;
    Counts** const entry = index < capacity ? rows_.find_or_add(key) : nullptr;
    if (entry == nullptr) {
      segment.count(Loss::mpi_uncounted);
      return nullptr;
    }
    Row& row = first_row(segment)[index];
    std::memcpy(static_cast<void*>(&row), &counts, sizeof counts);
    row.kind.store(Counts::own_kind, std::memory_order_release);
    return *entry = reinterpret_cast<Counts*>(&row);
  }

  WordMap<Counts*> rows_;
};

}  // namespace ov::sampler::mpi
