#pragma once

#include <optional>

#include "symbols/compile_unit.h"
#include "symbols/dwarf_file.h"

namespace ov::symbols {

// Finds the compile unit of an address. Only each unit's first entry is read until then.
class DebugInfo {
 public:
  DebugInfo(ElfFile& file, const Directories& directories);

  // Reads the units that hold these addresses, several at once.
  void read_units(std::span<const Address> addresses);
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

  Unit* find_unit(Address address);

  DwarfFile dwarf_;
  Dwarf* handle_;
  std::vector<Unit> units_;
  std::vector<Extent> extents_;
};

}  // namespace ov::symbols
