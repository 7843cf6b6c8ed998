#pragma once

#include <optional>

#include "symbols/compile_unit.h"
#include "symbols/dwarf_file.h"

namespace ov::symbols {

// Finds the compile unit of an address. Only each unit's first entry is read until then.
class DebugInfo {
 public:
  DebugInfo(ElfFile& file, const Directories& directories);

  // Null if no unit has the address. The result lives as long as this.
  CompileUnit* unit_at(Address address);

 private:
  struct Unit {
    Dwarf_Die die;
    std::unique_ptr<CompileUnit> opened;
  };
  struct Extent {
    Range range;
    std::size_t unit;
  };

  DwarfFile dwarf_;
  std::vector<Unit> units_;
  std::vector<Extent> extents_;
};

}  // namespace ov::symbols
