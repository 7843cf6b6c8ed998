#pragma once

#include <optional>

#include "symbols/elf_file.h"

namespace ov::symbols {

struct UnwindEntry {
  Range range;
  // Its first instruction already has a stack frame, so it continues a function and is not the start of one.
  bool continues_frame = false;
};

// The extents of functions according to .eh_frame, which stripping leaves in place. It is searched through
// the linker's index, so that only the entries asked for are read.
class UnwindTable {
 public:
  explicit UnwindTable(const ElfFile& file);

  // The last entry that starts at or before the address, whether or not it covers it.
  std::optional<UnwindEntry> preceding(Address address) const;
  Address next_start(Address address) const;

 private:
  std::size_t rows_up_to(Address address) const;
  Address cell(std::size_t row, std::size_t column) const;

  const ElfFile& file_;
  Address index_address_ = 0;
  Address frames_address_ = 0;
  Bytes rows_;
};

}  // namespace ov::symbols
