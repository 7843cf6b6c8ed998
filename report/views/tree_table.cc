#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/strings.h"
#include "report/views/cells.h"
#include "report/views/tables.h"

namespace ov::report {
namespace {

using analysis::FrameKind;
using analysis::Micros;
using analysis::Model;
using analysis::Node;
using analysis::none;

struct CallRow {
  std::uint32_t frame = 0;
  std::uint32_t depth = 0;
  Micros total = 0;
  Micros self = 0;
  std::uint32_t node = none;  // If it is exactly one node of the model's tree.
  std::uint32_t repeats = 1;  // Levels of recursion that it stands for.
};

bool reaches_threshold(const Model& model, Micros time) {
  return analysis::percent(time, model.total) >= model.threshold_pct;
}

std::vector<CallRow> rows_from_roots(const Model& model, bool fold_recursion) {
  const std::vector<Node>& nodes = model.tree.nodes;
  std::vector<std::uint32_t> listed_children(nodes.size());
  for (const Node& node : nodes) {
    if (node.parent != none && reaches_threshold(model, node.total)) ++listed_children[node.parent];
  }
  std::vector<CallRow> rows;
  std::vector<std::uint32_t> child_depths(nodes.size());
  for (std::uint32_t i = 1; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    if (!reaches_threshold(model, node.total)) continue;
    const bool repeats = node.parent != 0 && nodes[node.parent].frame == node.frame;
    if (fold_recursion && repeats && listed_children[node.parent] == 1) {
      rows.back().self += node.self;
      rows.back().node = none;
      ++rows.back().repeats;
    } else {
      rows.push_back({node.frame, child_depths[node.parent], node.total, node.self, i});
    }
    child_depths[i] = rows.back().depth + 1;
  }
  return rows;
}

// Every node with its own time or, in a search, the sought functions' nodes with their callees' time.
std::vector<analysis::NodeTime> starting_nodes(const analysis::Tree& tree, const TableOptions& options) {
  std::vector<std::uint32_t> counted_until;  // By frame, so that recursion counts once.
  for (const analysis::Frame& frame : tree.frames)
    counted_until.push_back(options.is_sought && options.is_sought(frame.name) ? 0 : none);
  std::vector<analysis::NodeTime> starts;
  for (std::uint32_t i = 1; i < tree.nodes.size(); ++i) {
    const Node& node = tree.nodes[i];
    if (!options.is_sought && node.self > 0) starts.push_back({i, node.self});
    if (i < counted_until[node.frame]) continue;
    counted_until[node.frame] = node.end;
    starts.push_back({i, node.total});
  }
  return starts;
}

// Walks up from those nodes a level at a time, so that only listed rows are ever built.
std::vector<CallRow> rows_from_leaves(const Model& model, const TableOptions& options) {
  const std::vector<Node>& nodes = model.tree.nodes;
  // Each node's nearest caller with another frame: direct recursion says nothing about who is to blame.
  std::vector<std::uint32_t> callers(nodes.size());
  struct Branch {
    CallRow row;
    std::vector<analysis::NodeTime> stacks;  // How far up each stack has got, with its leaf's time.
  };
  for (std::uint32_t i = 1; i < nodes.size(); ++i) {
    const std::uint32_t parent = nodes[i].parent;
    callers[i] = parent != 0 && nodes[parent].frame == nodes[i].frame ? callers[parent] : parent;
  }

  std::vector<Branch> pending;
  const auto branch_out = [&](const std::vector<analysis::NodeTime>& stacks, std::uint32_t depth) {
    std::map<std::uint32_t, Branch> by_frame;
    for (const auto& [node, time] : stacks) {
      Branch& branch =
          by_frame.try_emplace(nodes[node].frame, Branch{{nodes[node].frame, depth}}).first->second;
      branch.row.total += time;
      if (callers[node] != 0) branch.stacks.push_back({callers[node], time});
    }
    const auto first = static_cast<std::ptrdiff_t>(pending.size());
    for (auto& [frame, branch] : by_frame) {
      if (reaches_threshold(model, branch.row.total)) pending.push_back(std::move(branch));
    }
    std::ranges::stable_sort(pending.begin() + first, pending.end(), {},
                             [](const Branch& branch) { return branch.row.total; });
  };
  std::vector<CallRow> rows;
  for (branch_out(starting_nodes(model.tree, options), 0); !pending.empty();) {
    const Branch branch = std::move(pending.back());
    pending.pop_back();
    rows.push_back(branch.row);
    branch_out(branch.stacks, branch.row.depth + 1);
  }
  return rows;
}

std::string call_label(const analysis::Frame& frame, std::uint32_t repeats) {
  return frame.name + (frame.kind == FrameKind::inlined ? " [inlined]" : "") +
         (repeats > 1 ? fmt::format(" [{} deep]", with_commas(repeats)) : "");
}

}  // namespace

Table tree_table(const Model& model, const TableOptions& options) {
  // The rows stay a flat list in JSON, because its parsers give up at depths that recursive programs reach.
  TableOf<CallRow> table("tree", options.inverted
                                     ? fmt::format("Call tree, from the {} functions to their callers",
                                                   options.is_sought ? "matching" : "running")
                                     : "Call tree");
  for (const CallRow& row :
       options.inverted ? rows_from_leaves(model, options) : rows_from_roots(model, options.for_text)) {
    table.add_row(row, row.depth);
  }
  const auto frame = [&model](const CallRow& row) -> const analysis::Frame& {
    return model.tree.frames[row.frame];
  };
  if (!options.for_text) {
    table.add_column({"depth", "Depth", Unit::id,
                      "A row's parent is the last one before it that is less deep.", Show::always},
                     &CallRow::depth);
  }
  table.add_column(
      {"total_pct", "Total", Unit::percent, "This call path's share of all thread time.", Show::always},
      [&model](const CallRow& row) { return analysis::percent(row.total, model.total); });
  table.add_column({"total_s", "Total", Unit::seconds, "Its time, summed over threads.", Show::on_request},
                   [](const CallRow& row) { return seconds(row.total); });
  if (!options.inverted) {
    table.add_column({"self_pct", "Self", Unit::percent, "Its share without its callees.", Show::always},
                     [&model](const CallRow& row) { return analysis::percent(row.self, model.total); });
    table.add_column({"self_s", "Self", Unit::seconds, "Its time without its callees.", Show::on_request},
                     [](const CallRow& row) { return seconds(row.self); });
  }
  table.add_column(
      {"name", "Call Path", Unit::name, "A function, under the one before it on the path.", Show::always},
      [frame, for_text = options.for_text](const CallRow& row) {
        return for_text ? call_label(frame(row), row.repeats) : frame(row).name;
      });
  table.add_column({"module", "Module", Unit::text, "The executable or library that holds it."},
                   [&model, frame](const CallRow& row) {
                     return frame(row).function == none ? Absent{}
                                                        : module_of_function(model, frame(row).function);
                   });
  table.add_column(
      {"inlined", "Inlined", Unit::text, "Whether the compiler inlined this call.", Show::on_request},
      [frame](const CallRow& row) { return frame(row).kind == FrameKind::inlined; });
  add_metric_columns(table, model, [&model](const CallRow& row, std::size_t metric) -> Value {
    if (row.node == none) return Absent{};
    return model.tree.amounts[metric].empty() ? Value() : Value(model.tree.amounts[metric][row.node]);
  });
  if (model.threshold_pct > 0) {
    table.notes.push_back(fmt::format(
        "Call paths under {}% are left out, but count in the totals: see --threshold.", model.threshold_pct));
  }
  return table;
}

}  // namespace ov::report
