#include "sampler/names/table.h"

namespace ov::sampler {
namespace {

// Null for a number that a stray write has put in a link.
NameRecord* record_at(Segment& segment, std::uint32_t record) {
  const std::uint64_t offset = std::uint64_t{record} * NameRecord::unit;
  if (offset + sizeof(NameRecord) > segment.geometry().name_bytes) return nullptr;
  return reinterpret_cast<NameRecord*>(segment.names() + offset);
}

// Follows the trie to the key. At an empty link it puts `added`, unless that is 0.
std::uint32_t follow_key(Segment& segment, std::uint64_t key, std::uint32_t added) {
  std::atomic<std::uint32_t>* link = &segment.header().first_name;
  std::uint64_t turns = key;
  for (int depth = 0; depth <= 64; ++depth, turns <<= 1) {
    std::uint32_t found = link->load(std::memory_order_acquire);
    if (found == 0 &&
        (added == 0 || link->compare_exchange_strong(found, added, std::memory_order_acq_rel))) {
      return added;
    }
    NameRecord* const record = record_at(segment, found);
    if (record == nullptr) break;
    if (record->key == key) return found;
    link = &record->next[turns >> 63];
  }
  return added;
}

}  // namespace

std::uint32_t find_name(Segment& segment, std::uint64_t key) {
  return follow_key(segment, key, 0);
}

NewName reserve_name(Segment& segment, const NameDescription& description) {
  const std::uint64_t units =
      (sizeof(NameRecord) + description.bytes() + NameRecord::unit - 1) / NameRecord::unit;
  std::atomic<std::uint32_t>& used = segment.header().name_units_used;
  std::uint32_t before = used.load(std::memory_order_relaxed);
  do {
    // The first unit is left empty, so that no record has the number 0.
    if ((before + units + 1) * NameRecord::unit > segment.geometry().name_bytes) {
      segment.count(Loss::names_full);
      return {};
    }
  } while (!used.compare_exchange_weak(before, before + units, std::memory_order_relaxed));
  NameRecord* const record = record_at(segment, before + 1);
  record->description = description;
  return {before + 1, reinterpret_cast<char*>(record + 1)};
}

std::uint32_t publish_name(Segment& segment, const NewName& name, std::uint64_t key) {
  if (name.bytes == nullptr) return 0;
  record_at(segment, name.record)->key = key;
  return follow_key(segment, key, name.record);
}

}  // namespace ov::sampler
