// Adding named frames to the shared memory, from any thread or handler and without a lock.
//
// The caller makes a key from all that tells one name from another, and then:
//
//   std::uint32_t record = find_name(segment, key);
//   if (record == 0) {
//     const NewName name = reserve_name(segment, description);
//     ... copy the name, the file and the line table to name.bytes, if that is not null ...
//     record = publish_name(segment, name, key);
//   }
//   path.push(named_frame({record, position}));
#pragma once

#include <algorithm>

#include "sampler/names/record.h"
#include "sampler/segment.h"

namespace ov::sampler {

struct NewName {
  std::uint32_t record;
  char* bytes;  // Null if the table is full, which counts as a loss.
};

// The record with this key, or 0.
std::uint32_t find_name(Segment& segment, std::uint64_t key);
NewName reserve_name(Segment& segment, const NameDescription& description);
// Returns the record to use, which is another thread's if that published the same key first.
std::uint32_t publish_name(Segment& segment, const NewName& name, std::uint64_t key);

inline Frame named_frame(NamedPosition named) {
  named.position = std::min(named.position, NamedPosition::max_position);
  return {.location = {ContextKind::frame, CodeLocation::named_module, named.address()},
          .function_offset = named.position};
}

// Adds one word to a hash. Every bit of the result depends on every bit of both.
inline std::uint64_t hash_word(std::uint64_t hash, std::uint64_t word) {
  const auto product = __extension__ static_cast<unsigned __int128>(hash ^ word ^ 0x2d358dccaa6c78a5) *
                       std::uint64_t{0x9e3779b97f4a7c15};
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

}  // namespace ov::sampler
