#include "symbols/inline_tree.h"

#include <dwarf.h>

#include <algorithm>

namespace ov::symbols {

using profile::none;

InlineTree::InlineTree(CompileUnit& unit, std::optional<Dwarf_Die> function) : unit_(unit) {
  if (!function) return;
  const auto is_outlined = [](Dwarf_Die& die) {
    return parse_outlined(CompileUnit::symbol(die)).has_value();
  };
  walk_entries(*function, none, [&](Dwarf_Die& die, std::uint32_t frame) -> std::optional<std::uint32_t> {
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block) return frame;
    if (tag != DW_TAG_inlined_subroutine) return std::nullopt;
    // clang wraps the body of a region or task in a second function, which is nothing that the user called.
    if (is_outlined(die)) return frame;
    const auto call = static_cast<std::uint32_t>(calls_.size());
    calls_.push_back({die, frame, call + 1});
    for (const Range range : code_ranges(die)) paint(range, call);
    return call;
  });
  for (auto call = calls_.rbegin(); call != calls_.rend(); ++call) {
    if (call->parent != none) calls_[call->parent].end = std::max(calls_[call->parent].end, call->end);
  }
}

void InlineTree::paint(Range range, std::uint32_t frame) {
  const auto end = frames_.try_emplace(range.end, frame_at(range.end)).first;
  frames_.erase(std::next(frames_.insert_or_assign(range.start, frame).first), end);
}

std::uint32_t InlineTree::frame_at(Address address) const {
  return std::prev(frames_.upper_bound(address))->second;
}

bool InlineTree::encloses(std::uint32_t outer, std::uint32_t inner) const {
  return outer == none || (outer <= inner && inner < calls_[outer].end);
}

std::uint32_t InlineTree::common_frame(std::uint32_t first, std::uint32_t second) const {
  while (!encloses(first, second)) first = parent(first);
  return first;
}

SourceLine InlineTree::line_in(std::uint32_t frame, Address address) {
  std::uint32_t inner = frame_at(address);
  if (inner == frame) return unit_.line_at(address);
  if (!encloses(frame, inner)) return {};
  while (parent(inner) != frame) inner = parent(inner);
  return call_site(inner);
}

}  // namespace ov::symbols
