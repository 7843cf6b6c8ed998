#pragma once

#include <elfutils/libdw.h>

#include "symbols/debug_files.h"

namespace ov::symbols {

// An ELF file opened with libdw, together with the file that it shares through dwz.
class DwarfFile {
 public:
  // The file outlives this, and is opened only once: its libelf handle is altered.
  DwarfFile(ElfFile& file, const Directories& directories);

  // A new handle that lives as long as this, or null if there is no readable debug information. libdw lets
  // one thread at a time use a handle.
  Dwarf* open();

  // Takes the code that the linker discarded out of a unit's line table, before libdw first reads that.
  void hide_discarded_lines(Dwarf_Die& unit);

 private:
  using Handle = std::unique_ptr<Dwarf, int (*)(Dwarf*)>;

  void prepare_sections(ElfFile& file);
  Dwarf* begin(ElfFile& file);

  ElfFile& file_;
  std::vector<std::unique_ptr<std::uint8_t[]>> inflated_;
  std::unique_ptr<ElfFile> shared_file_;
  std::vector<Handle> handles_;
};

}  // namespace ov::symbols
