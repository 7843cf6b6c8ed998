#pragma once

#include <elfutils/libdw.h>

#include "symbols/debug_files.h"

namespace ov::symbols {

// An ELF file opened with libdw, together with the file that it shares through dwz.
class DwarfFile {
 public:
  // The file outlives this, and is opened only once: its libelf handle is altered.
  DwarfFile(ElfFile& file, const Directories& directories);

  // Null if there is no readable debug information.
  Dwarf* handle() const { return dwarf_.get(); }

  // Takes the code that the linker discarded out of a unit's line table, before libdw first reads that.
  void hide_discarded_lines(Dwarf_Die& unit);

 private:
  using Handle = std::unique_ptr<Dwarf, int (*)(Dwarf*)>;

  Handle begin(ElfFile& file);

  std::vector<std::unique_ptr<std::uint8_t[]>> inflated_;
  std::span<std::uint8_t> line_tables_;
  std::unique_ptr<ElfFile> shared_file_;
  Handle shared_{nullptr, dwarf_end};
  Handle dwarf_{nullptr, dwarf_end};
};

}  // namespace ov::symbols
