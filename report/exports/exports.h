// The profile in the formats of other tools. In each, the times add up to Model::total.
#pragma once

#include <span>

#include "analysis/model.h"
#include "report/output.h"

namespace ov::report {

// A line for each stack: its frames from the root joined by ';', a space, and microseconds.
void write_folded(Output& output, const analysis::Model& model);

// profile.proto, compressed with gzip.
void write_pprof(Output& output, const analysis::Model& model);

// One profile for time, and one for each other metric.
void write_speedscope(Output& output, const analysis::Model& model);

// A trace of track events. It needs Model::detail.
void write_perfetto(Output& output, const analysis::Model& model);

// Calls visit(node, frames) for each node but the root, with the frames from the root down to its own.
void for_each_stack(const analysis::Tree& tree, const auto& visit) {
  std::vector<std::uint32_t> frames;
  for (std::uint32_t node = 1; node < tree.nodes.size(); ++node) {
    frames.resize(tree.nodes[node].depth - 1);
    frames.push_back(tree.nodes[node].frame);
    visit(node, std::span<const std::uint32_t>(frames));
  }
}

// The metrics beside time that were measured, as indexes into Model::metrics and Tree::amounts.
inline std::vector<std::size_t> measured_metrics(const analysis::Model& model) {
  std::vector<std::size_t> measured;
  for (std::size_t i = 0; i < model.tree.amounts.size(); ++i) {
    if (!model.tree.amounts[i].empty()) measured.push_back(i);
  }
  return measured;
}

inline bool is_in_bytes(std::size_t metric) {
  return metric < metric_kinds.size() && metric_kinds[metric].unit == MetricUnit::bytes;
}

// The function that a frame is, if it is one. An inlined call is not in the file of the function that holds
// it.
inline const analysis::Function* own_function(const analysis::Model& model, const analysis::Frame& frame) {
  const bool is_function = frame.kind == analysis::FrameKind::function && frame.function != analysis::none;
  return is_function ? &model.functions[frame.function] : nullptr;
}

}  // namespace ov::report
