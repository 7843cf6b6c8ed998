// Unwind rules by address. Any thread may find or add one at any time, and none waits.
//
// An entry covers the part of a table's row that lies in one aligned block of code, and the index files it
// under that block. So one miss serves every instruction of a hot loop. Entries lie in the order in which
// they were added, so those of one stack share a page or two; that matters, since the application empties the
// TLB between samples. Once all are used, the oldest is overwritten. The index is only a hint: what it leads
// to is checked.
#pragma once

#include "sampler/unwind/modules.h"
#include "sampler/unwind/rule.h"
#include "sampler/unwind/versioned.h"

namespace ov::sampler {

struct CachedRule {
  std::uint64_t start;
  std::uint32_t function_offset;  // Of `start`. 0 where the function's start is unknown.
  LoadId load;
  std::uint32_t length;
  Rule rule;

  bool covers(std::uint64_t address) const { return address - start < length; }
};

// Lives in zeroed memory.
class RuleCache {
 public:
  static constexpr std::uint64_t block_size = 512;

  // Passes over the rules of modules that have been unloaded.
  [[gnu::always_inline]] bool find(std::uint64_t address, const ModuleTable& modules, CachedRule& rule,
                                   PrefetchList* prefetch_list) const {
    const std::uint32_t first = home(address);
    for (std::uint32_t step = 0; step < max_steps; ++step) {
      const std::uint16_t number = index_[(first + step) % index_size].load(std::memory_order_relaxed);
      if (number == 0) break;
      const Entry& entry = entries_[(number - 1) % capacity];
      if (entry.load(rule) == 0 || !rule.covers(address) || !modules.is_loaded(rule.load)) continue;
      if (prefetch_list != nullptr) {
        prefetch_list->add(&index_[first]);
        prefetch_list->add(&entry);
      }
      return true;
    }
    return false;
  }

  // The row of a `general` rule. False once it has been overwritten.
  bool find_row(const Rule& rule, Row& row) const {
    const std::uint32_t version = rows_[rule.offset].load(row);
    return version != 0 && version == static_cast<std::uint32_t>(rule.return_offset);
  }

  // `row` is kept only for a `general` rule. The entry displaces any other for `address`.
  void add(std::uint64_t address, CachedRule rule, const Row& row, const ModuleTable& modules) {
    if (rule.rule.kind == Rule::Kind::general) {
      rule.rule.offset = static_cast<std::int32_t>(next_row_.fetch_add(1) % row_capacity);
      rule.rule.return_offset = static_cast<std::int32_t>(rows_[rule.rule.offset].store(row));
    }
    const std::uint32_t serial = next_entry_.fetch_add(1);
    const std::uint32_t first = home(address);
    std::uint32_t step = 0;
    while (step < max_steps && !is_spare((first + step) % index_size, address, modules)) ++step;
    if (step == max_steps) step = serial % max_steps;
    entries_[serial % capacity].store(rule);
    index_[(first + step) % index_size].store(serial % capacity + 1, std::memory_order_relaxed);
  }

 private:
  static constexpr int index_bits = 14;
  static constexpr std::uint32_t index_size = 1 << index_bits;
  static constexpr std::uint32_t capacity = index_size / 2, row_capacity = 512;
  static constexpr std::uint32_t max_steps = 64;

  struct alignas(64) Entry : Versioned<CachedRule> {};
  static_assert(sizeof(Entry) == 64);

  static std::uint32_t home(std::uint64_t address) { return mix(address / block_size) >> (64 - index_bits); }

  // Whether a slot in the index is free, or leads to an entry that is of no more use there.
  bool is_spare(std::uint32_t slot, std::uint64_t address, const ModuleTable& modules) const {
    const std::uint16_t number = index_[slot].load(std::memory_order_relaxed);
    CachedRule old;
    return number == 0 || entries_[(number - 1) % capacity].load(old) == 0 || old.covers(address) ||
           !modules.is_loaded(old.load) || (slot - home(old.start)) % index_size >= max_steps;
  }

  std::atomic<std::uint32_t> next_entry_, next_row_;
  std::atomic<std::uint16_t> index_[index_size];  // An entry's number plus 1, or 0.
  Entry entries_[capacity];
  Versioned<Row> rows_[row_capacity];
};

}  // namespace ov::sampler
