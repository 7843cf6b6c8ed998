// Detail::outline, and each lane's time in it.
#pragma once

#include "analysis/steps.h"

namespace ov::analysis {

class OutlineTimes {
 public:
  OutlineTimes() = default;
  OutlineTimes(const Model& model, const Inputs& in, std::size_t lanes, std::size_t slices);

  // `node` is one of the call tree's.
  void add(std::size_t lane, std::size_t slice, std::uint32_t node, Micros time) {
    times_[(lane * slices_ + slice) * outline_.size() + positions_[node]] += time;
  }

  // Fills in the outline of the whole, of each slice and of each lane's slices.
  void write_to(Detail& detail) const;

 private:
  std::vector<OutlineNode> outline_;
  std::vector<std::uint32_t>
      positions_;  // By node of the call tree: its own in the outline, or an ancestor's.
  std::size_t slices_ = 0;
  std::vector<Micros> times_;  // By lane, slice and node of the outline.
};

}  // namespace ov::analysis
