// The headers of an unwind table's entries. The formats are those of DWARF 5, section 6.4.1, and of the Linux
// Standard Base's "Exception Frames".
#pragma once

#include "sampler/unwind/cfi.h"

namespace ov::sampler {

// A function's entry, with what it takes from its common entry.
struct TableEntry {
  std::uint64_t function = 0, function_size = 0;
  std::uint64_t common_program = 0, common_end = 0;
  std::uint64_t program = 0, end = 0;
  std::uint64_t code_factor = 0, data_factor = 0;  // Unsigned, so that a false one wraps around.
  std::uint64_t return_column = 0;
  std::uint8_t address_encoding = 0;
  bool has_extra_data = false;
  bool is_signal_frame = false;
};

// False for a common entry or a damaged one. `entry.end` is set even then, as long as the length can be read.
bool read_entry(const UnwindTable& table, std::uint64_t address, MemoryReader& memory,
                MemoryReader& common_memory, TableEntry& entry);

std::uint64_t take_address(ByteCursor& bytes, std::uint8_t encoding, const UnwindTable& table);

}  // namespace ov::sampler
