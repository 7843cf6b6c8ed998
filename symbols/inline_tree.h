#pragma once

#include "profile/schema.h"
#include "symbols/compile_unit.h"

namespace ov::symbols {

// The calls that were inlined into one function. A frame is one of them, or `profile::none` for the function
// itself.
class InlineTree {
 public:
  struct Call {
    Dwarf_Die die;
    std::uint32_t parent;
    std::uint32_t end;  // It is followed by the calls inside it, up to this index.
  };

  InlineTree(CompileUnit& unit, std::optional<Dwarf_Die> function);

  CompileUnit& unit() const { return unit_; }
  std::size_t size() const { return calls_.size(); }
  std::uint32_t parent(std::uint32_t call) const { return calls_[call].parent; }
  std::string name(std::uint32_t call) { return unit_.name(calls_[call].die); }
  SourceLine call_site(std::uint32_t call) { return unit_.call_site(calls_[call].die); }

  std::uint32_t frame_at(Address address) const;
  bool encloses(std::uint32_t outer, std::uint32_t inner) const;
  std::uint32_t common_frame(std::uint32_t first, std::uint32_t second) const;
  // The line of a frame that an address belongs to, directly or through calls. Unknown if it is outside the
  // frame.
  SourceLine line_in(std::uint32_t frame, Address address);

 private:
  void paint(Range range, std::uint32_t frame);

  CompileUnit& unit_;
  std::vector<Call> calls_;
  std::map<Address, std::uint32_t> frames_{{0, profile::none}};  // Each holds up to the next.
};

}  // namespace ov::symbols
