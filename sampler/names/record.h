// A named frame in shared memory: code that has a name but no address in a binary, such as a Python function.
//
// The table of names holds records of varying length, each followed by its name, its file and its line table.
// All three are stored as the process had them, and the collector decodes them. A node of the tree refers to
// a record by its number, which is its offset in the table in units of 8 bytes, and adds a position in it.
#pragma once

#include <atomic>
#include <cstdint>

#include "sampler/layout.h"

namespace ov::sampler {

// What turns a position into a line.
enum class LineTable : std::uint8_t {
  none,  // The position is the line.
  python_3_9,
  python_3_10,
  python_3_11,  // And later.
};

struct NameDescription {
  NamedFrameKind kind;
  LineTable line_table;
  // The bytes that each character takes: 1, 2 or 4 for code points, and 0 for text that is UTF-8 already.
  std::uint8_t name_width, file_width;
  std::uint32_t first_line;
  std::uint32_t name_bytes, file_bytes, line_table_bytes;

  std::uint64_t bytes() const { return std::uint64_t{name_bytes} + file_bytes + line_table_bytes; }
};

// The records form a binary trie on their keys.
struct NameRecord {
  static constexpr std::uint32_t unit = 8;

  std::uint64_t key;
  std::atomic<std::uint32_t> next[2];
  NameDescription description;
};

// The 48 address bits of a named frame's CodeLocation.
struct NamedPosition {
  static constexpr std::uint32_t max_position = (1 << 24) - 1;

  std::uint32_t record;
  std::uint32_t position;

  std::uint64_t address() const { return std::uint64_t{record} << 24 | position; }
  static NamedPosition at(std::uint64_t address) {
    return {static_cast<std::uint32_t>(address >> 24), static_cast<std::uint32_t>(address & max_position)};
  }
};

// The frame of a named region. Its kind tells it from a function, without a look at its record.
inline CodeLocation region_location(std::uint32_t record) {
  return {ContextKind::region, CodeLocation::named_module, NamedPosition{record, 0}.address()};
}

}  // namespace ov::sampler
