// Reads unwind tables: DWARF's call frame information, in its two forms .eh_frame and .debug_frame.
//
// A table has an entry (FDE) for each function. The entry holds a small program, which starts with the
// instructions of a common entry (CIE) and builds one row for each stretch of the function's code. The reader
// keeps no state and allocates nothing, so any number of handlers can use it at once. It trusts no byte.
#pragma once

#include <optional>

#include "sampler/unwind/rule.h"

namespace ov::sampler {

struct UnwindTable {
  // Sorted by `start`. This is the layout of the table in .eh_frame_hdr.
  struct IndexEntry {
    std::int32_t start;  // Of a function, from `code_base`.
    std::int32_t entry;  // From `entry_base`.
  };

  std::uint64_t index = 0;  // The address of `count` IndexEntries.
  std::uint64_t count = 0;
  std::uint64_t code_base = 0, entry_base = 0;
  // For .debug_frame, whose section starts at `entry_base` and whose addresses are the file's.
  bool is_debug_frame = false;
  std::uint64_t bias = 0;

  // The table behind a module's .eh_frame_hdr. Empty if the header is not in the form that linkers write.
  static UnwindTable from_header(std::uint64_t eh_frame_hdr, MemoryReader& memory);
};

// Where a row applies.
struct RowExtent {
  std::uint64_t function;  // The start of its entry's code.
  std::uint64_t start, end;
};

// Fills in the row for an address. Nothing if no entry covers it, or if its entry is damaged.
std::optional<RowExtent> find_row(const UnwindTable& table, std::uint64_t address, MemoryReader& memory,
                                  Row& row);

// For building an index: what the entry at an address covers, and where the next one starts.
struct EntrySummary {
  std::uint64_t function = 0;  // 0 for a common entry, or one that can't be read.
  std::uint64_t next = 0;      // 0 at the end.
};
EntrySummary summarise_entry(const UnwindTable& table, std::uint64_t entry, MemoryReader& memory);

}  // namespace ov::sampler
