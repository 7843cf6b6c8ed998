// The call trees of two runs as one, for a differential flame graph.
//
// A function has the time that the study's table gives it, divided among its call paths by their shares. So
// the graph agrees with the table and the verdict, whichever ranks were sampled and however many threads ran.
#pragma once

#include "analysis/compare/study.h"

namespace ov::analysis {

// One call path. Index 0 of each pair is the reference, whose times are divided by the ideal speed-up.
struct PairedNode {
  std::string name;  // The second run's, if it has the path.
  FrameKind kind = FrameKind::root;
  std::uint32_t parent = none;
  std::array<std::uint32_t, 2> functions{none, none};  // Into each run's Model::functions.
  std::array<double, 2> self{};
  std::array<double, 2> total{};
  double variance = 0;  // Of the difference between the totals.
  Change change;        // Of `total`.
};

// The reference against the run `other`: depth first from the root at 0, with the largest child first.
std::vector<PairedNode> pair_trees(const Study& study, std::size_t other);

}  // namespace ov::analysis
