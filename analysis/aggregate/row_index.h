// A hash table from keys to the numbers of rows. Unlike the library's, it can fetch a key's slot ahead of
// its use. A large job's tables outgrow the cache, and a batch of look-ups then waits for memory only once.
#pragma once

#include <utility>
#include <vector>

#include "profile/schema.h"

namespace ov::analysis {

// `Hash` must spread keys over its low bits.
template <class Key, class Hash>
class RowIndex {
 public:
  // Enough look-ups to fill the time that one takes to come from memory.
  static constexpr std::size_t batch_size = 32;

  [[gnu::always_inline]] void prefetch(const Key& key) const { __builtin_prefetch(&slots_[first_slot(key)]); }

  // `none` for a key that was never added.
  std::uint32_t find(const Key& key) const { return slots_[slot_of(key)].row; }

  // The key's row, which is `new_row` if it had none.
  std::uint32_t find_or_add(const Key& key, std::uint32_t new_row) {
    Slot& slot = slots_[slot_of(key)];
    if (slot.row != profile::none) return slot.row;
    slot = {key, new_row};
    if (2 * ++size_ > slots_.size()) grow();
    return new_row;
  }

 private:
  struct Slot {
    Key key{};
    std::uint32_t row = profile::none;
  };

  std::size_t first_slot(const Key& key) const { return Hash()(key) & (slots_.size() - 1); }

  std::size_t slot_of(const Key& key) const {
    std::size_t slot = first_slot(key);
    while (slots_[slot].row != profile::none && slots_[slot].key != key)
      slot = (slot + 1) & (slots_.size() - 1);
    return slot;
  }

  [[gnu::noinline]] void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.row != profile::none) slots_[slot_of(slot.key)] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);  // Their number is a power of two.
  std::size_t size_ = 0;
};

// Adds to the row with that key, or appends one.
template <class Row>
void add_keyed_row(profile::Table<Row>& table, auto& index, std::uint64_t key, const Row& row) {
  const std::uint32_t position = index.find_or_add(key, table.size());
  if (position == table.size()) {
    table.push_back(row);
  } else {
    table[position].add(row);
  }
}

// Every bit of the key reaches the low bits.
struct NumberHash {
  std::size_t operator()(std::uint64_t key) const {
    const __uint128_t product = __uint128_t{key} * 0x9e3779b97f4a7c15;
    return static_cast<std::size_t>(product >> 64 ^ product >> 32);
  }
};

}  // namespace ov::analysis
