// A hash table from one word to a plain value, in memory of its own rather than the application's heap.
#pragma once

#include <bit>

#include "sampler/segment.h"
#include "sampler/system.h"

namespace ov::sampler {

// Starts as zeroed memory. No key may be 0. Adding a key may move every value.
template <class Value>
class WordMap {
 public:
  [[gnu::always_inline]] Value* find(std::uint64_t key) const {
    if (items_ == nullptr) return nullptr;
    Item& item = slot_of(key);
    return item.key == key ? &item.value : nullptr;
  }

  // A new value is zeroed. Null if there is no memory for it.
  Value* find_or_add(std::uint64_t key) {
    if (Value* const known = find(key)) return known;
    if (2 * size_ >= mask_ && !grow()) return nullptr;
    Item& item = slot_of(key);
    item.key = key;
    ++size_;
    return &item.value;
  }

  std::size_t size() const { return size_; }

  void clear() {
    if (items_ != nullptr) system_call(SYS_munmap, items_, (mask_ + 1) * sizeof(Item));
    *this = {};
  }

 private:
  struct Item {
    std::uint64_t key;
    Value value;
  };

  // The item with that key, or the empty one where it belongs.
  [[gnu::always_inline]] Item& slot_of(std::uint64_t key) const {
    std::size_t index = mix(key) >> shift_;
    while (items_[index].key != key && items_[index].key != 0) index = (index + 1) & mask_;
    return items_[index];
  }

  [[gnu::noinline]] bool grow() {
    const std::size_t capacity = items_ == nullptr ? 128 : 4 * (mask_ + 1);
    WordMap larger = *this;
    larger.items_ = reinterpret_cast<Item*>(map_private(capacity * sizeof(Item)));
    if (larger.items_ == nullptr) return false;
    larger.mask_ = capacity - 1;
    larger.shift_ = 64 - std::countr_zero(capacity);
    for (std::size_t index = 0; items_ != nullptr && index <= mask_; ++index) {
      if (items_[index].key != 0) larger.slot_of(items_[index].key) = items_[index];
    }
    clear();
    *this = larger;
    return true;
  }

  Item* items_ = nullptr;
  std::size_t mask_ = 0;
  std::size_t size_ = 0;
  int shift_ = 0;
};

// One key for two words. Two pairs have the same by a chance of 1 in 2^63.
inline std::uint64_t combine_keys(std::uint64_t first, std::uint64_t second) {
  const __uint128_t product = __uint128_t{first ^ 0x2d358dccaa6c78a5} * (second ^ 0x8bb84b93962eacc9);
  return (static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64)) | 1;
}

}  // namespace ov::sampler
