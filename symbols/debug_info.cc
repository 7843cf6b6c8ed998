#include "symbols/debug_info.h"

#include <dwarf.h>

#include <algorithm>
#include <thread>

#include "base/share_jobs.h"

namespace ov::symbols {
namespace {

// A thread has to find its own way to each unit. With more of them, little else is left to gain.
constexpr std::size_t units_per_thread = 4;
constexpr std::size_t max_unit_threads = 8;

}  // namespace

// The units' own ranges are used, since clang writes no .debug_aranges and a program can mix compilers.
DebugInfo::DebugInfo(ElfFile& file, const Directories& directories)
    : dwarf_(file, directories), handle_(dwarf_.open()) {
  Dwarf_CU* unit = nullptr;
  std::uint8_t type = 0;
  Dwarf_Die die;
  while (dwarf_get_units(handle_, unit, &unit, nullptr, &type, &die, nullptr) == 0) {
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

DebugInfo::Unit* DebugInfo::find_unit(Address address) {
  const auto after =
      std::ranges::upper_bound(extents_, address, {}, [](auto& extent) { return extent.range.start; });
  if (after == extents_.begin() || !std::prev(after)->range.contains(address)) return nullptr;
  return &units_[std::prev(after)->unit];
}

void DebugInfo::read_units(std::span<const Address> addresses) {
  std::set<Unit*> unread;
  for (const Address address : addresses) {
    if (Unit* unit = find_unit(address); unit != nullptr && !unit->opened) unread.insert(unit);
  }
  const std::vector<Unit*> units(unread.begin(), unread.end());
  for (Unit* unit : units) dwarf_.hide_discarded_lines(unit->die);

  std::vector<Dwarf*> handles = {handle_};
  while (handles.size() < std::min(units.size() / units_per_thread, max_unit_threads) &&
         handles.size() < std::thread::hardware_concurrency()) {
    handles.push_back(dwarf_.open());
  }
  share_jobs(units.size(), handles.size(), [&](std::size_t worker, std::size_t job) {
    Dwarf_Die die;
    if (dwarf_offdie(handles[worker], dwarf_dieoffset(&units[job]->die), &die) != nullptr)
      units[job]->opened = std::make_unique<CompileUnit>(die);
  });
}

CompileUnit* DebugInfo::unit_at(Address address) {
  Unit* unit = find_unit(address);
  if (unit == nullptr) return nullptr;
  if (!unit->opened) read_units({&address, 1});
  return unit->opened.get();
}

}  // namespace ov::symbols
