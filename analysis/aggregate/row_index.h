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

  [[gnu::always_inline]] void prefetch(const Key& key) const {
    __builtin_prefetch(&slots_[first_place(key)]);
  }

  // `none` for a key that was never added.
  std::uint32_t find(const Key& key) const { return slots_[place_of(key)].row; }

  // The key's row, which is `new_row` if it had none.
  std::uint32_t find_or_add(const Key& key, std::uint32_t new_row) {
    Slot& slot = slots_[place_of(key)];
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

  std::size_t first_place(const Key& key) const { return Hash()(key) & (slots_.size() - 1); }

  std::size_t place_of(const Key& key) const {
    std::size_t place = first_place(key);
    while (slots_[place].row != profile::none && slots_[place].key != key)
      place = (place + 1) & (slots_.size() - 1);
    return place;
  }

  [[gnu::noinline]] void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.row != profile::none) slots_[place_of(slot.key)] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);  // Their number is a power of two.
  std::size_t size_ = 0;
};

// Adds to the row with that key, or appends one.
template <class Row>
void add_keyed_row(profile::Table<Row>& table, auto& index, std::uint64_t key, const Row& row) {
  const std::uint32_t place = index.find_or_add(key, table.size());
  if (place == table.size()) {
    table.push_back(row);
  } else {
    table[place].add(row);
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
