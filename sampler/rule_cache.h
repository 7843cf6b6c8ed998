// Unwind rules by address. Any thread may read while one, under the unwinder's lock, writes.
//
// An entry covers the part of an unwind row that lies in one aligned block of code, and is filed under that
// block. So one miss serves every instruction of a hot loop.
#pragma once

#include "sampler/rule.h"
#include "sampler/segment.h"

namespace ov::sampler {

struct CachedRule {
  std::uint64_t start;            // 0 in a free entry.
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
    for (std::uint32_t index = home(address);; index = (index + 1) % capacity) {
      const CachedRule& entry = entries_[index];
      const std::uint64_t start = __atomic_load_n(&entry.start, __ATOMIC_ACQUIRE);
      if (start == 0) return nullptr;
      if (address - start < entry.length) return &entry;
    }
  }

  const CachedRule* add(const CachedRule& rule) {
    if (++used_ > capacity * 3 / 4) {
      for (CachedRule& entry : entries_) __atomic_store_n(&entry.start, 0, __ATOMIC_RELAXED);
      epoch_.fetch_add(1);
      used_ = 1;
    }
    std::uint32_t index = home(rule.start);
    while (entries_[index].start != 0) index = (index + 1) % capacity;
    CachedRule& entry = entries_[index];
    entry.function_offset = rule.function_offset;
    entry.module = rule.module;
    entry.length = rule.length;
    entry.rule = rule.rule;
    __atomic_store_n(&entry.start, rule.start, __ATOMIC_RELEASE);
    return &entry;
  }

  void evict(std::uint32_t module) {
    for (CachedRule& entry : entries_) {
      if (entry.start != 0 && entry.module == module) entry.length = 0;
    }
  }

 private:
  static constexpr int capacity_bits = 14;
  static constexpr std::uint32_t capacity = 1 << capacity_bits;

  static std::uint32_t home(std::uint64_t address) {
    return mix(address / block_size) >> (64 - capacity_bits);
  }

  std::atomic<std::uint32_t> epoch_;
  std::uint32_t used_;
  alignas(64) CachedRule entries_[capacity];
};

}  // namespace ov::sampler
