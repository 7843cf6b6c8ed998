#include "symbols/debug_info.h"

#include <dwarf.h>

#include <algorithm>

namespace ov::symbols {

// The units' own ranges are used, since clang writes no .debug_aranges and a program can mix compilers.
DebugInfo::DebugInfo(ElfFile& file, const Directories& directories) : dwarf_(file, directories) {
  Dwarf_CU* unit = nullptr;
  std::uint8_t type = 0;
  Dwarf_Die die;
  while (dwarf_get_units(dwarf_.handle(), unit, &unit, nullptr, &type, &die, nullptr) == 0) {
    if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
    for (const Range range : code_ranges(die)) extents_.push_back({range, units_.size()});
    units_.push_back({die});
  }
  // Every unit that has a copy of an inline function may claim the one that the linker kept, which is the
  // first.
  const auto start = [](const Extent& extent) { return extent.range.start; };
  std::ranges::stable_sort(extents_, {}, start);
  const auto same_start = [&](const Extent& a, const Extent& b) { return start(a) == start(b); };
  extents_.erase(std::unique(extents_.begin(), extents_.end(), same_start), extents_.end());
}

CompileUnit* DebugInfo::unit_at(Address address) {
  const auto after =
      std::ranges::upper_bound(extents_, address, {}, [](auto& extent) { return extent.range.start; });
  if (after == extents_.begin() || !std::prev(after)->range.contains(address)) return nullptr;
  Unit& unit = units_[std::prev(after)->unit];
  if (!unit.opened) {
    dwarf_.hide_discarded_lines(unit.die);
    unit.opened = std::make_unique<CompileUnit>(unit.die);
  }
  return unit.opened.get();
}

}  // namespace ov::symbols
