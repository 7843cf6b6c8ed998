// Unwind rules by address. Any thread may read while one, under the unwinder's lock, writes.
//
// An entry covers the part of an unwind row that lies in one aligned block of code, and is filed under that
// block. So one miss serves every instruction of a hot loop. Entries lie in the order in which they were
// learnt, so those of one stack share a page or two: between samples the application empties the TLB.
#pragma once

#include "sampler/rule.h"
#include "sampler/segment.h"

namespace ov::sampler {

struct CachedRule {
  std::uint64_t start;
  std::uint32_t function_offset;  // Of `start`.
  std::uint16_t module;
  std::uint16_t length;  // 0 once evicted.
  Rule rule;
};
static_assert(sizeof(CachedRule) == 32);

class RuleCache {
 public:
  static constexpr std::uint64_t block_size = 512;

  // Changes when the cache starts afresh. What was found since an older epoch may be torn.
  std::uint32_t epoch() const { return epoch_.load(std::memory_order_acquire); }

  const CachedRule* find(std::uint64_t address) const {
    for (std::uint32_t index = home(address);; index = (index + 1) % index_size) {
      const std::uint16_t number = numbers_[index].load(std::memory_order_acquire);
      if (number == 0) return nullptr;
      const CachedRule& entry = entries_[number];
      if (address - entry.start < entry.length) return &entry;
    }
  }

  // Where a search for the address begins.
  const void* first_read(std::uint64_t address) const { return &numbers_[home(address)]; }

  const CachedRule* add(const CachedRule& rule) {
    if (++used_ == capacity) {
      for (auto& number : numbers_) number.store(0, std::memory_order_relaxed);
      epoch_.fetch_add(1);
      used_ = 1;
    }
    std::uint32_t index = home(rule.start);
    while (numbers_[index].load(std::memory_order_relaxed) != 0) index = (index + 1) % index_size;
    entries_[used_] = rule;
    numbers_[index].store(used_, std::memory_order_release);
    return &entries_[used_];
  }

  void evict(std::uint32_t module) {
    for (std::uint32_t number = 1; number <= used_; ++number) {
      if (entries_[number].module == module) entries_[number].length = 0;
    }
  }

 private:
  static constexpr int index_bits = 14;
  static constexpr std::uint32_t index_size = 1 << index_bits;
  static constexpr std::uint32_t capacity = index_size * 3 / 4;

  static std::uint32_t home(std::uint64_t address) { return mix(address / block_size) >> (64 - index_bits); }

  std::atomic<std::uint32_t> epoch_;
  std::uint16_t used_;
  std::atomic<std::uint16_t> numbers_[index_size];  // Into entries_. 0 is free.
  alignas(64) CachedRule entries_[capacity];
};

}  // namespace ov::sampler
