// The pictures' figures: by rank and thread, and over time.
#include "report/html/call_tree.h"
#include "report/html/parts.h"
#include "report/strings.h"

namespace ov::report::html {

using analysis::GridCell;
using analysis::Lane;
using analysis::Micros;
using analysis::Model;

namespace {

// One array for each category, which is empty if the job has no time in it.
void write_by_category(JsonWriter& json, const Model& model, const auto& cells) {
  json.key("categories").begin_array();
  for (std::size_t i = 0; i < model.categories.size(); ++i) {
    json.begin_array();
    if (model.categories[i].time > 0) {
      for (const auto& cell : cells)
        json.value(i < cell.categories.size() ? four_digits(cell.categories[i]) : 0);
    }
    json.end();
  }
  json.end();
}

void write_outline_nodes(JsonWriter& json, const Model& model) {
  constexpr std::size_t widest_name = 80;
  using analysis::OutlineNode;
  const std::vector<OutlineNode>& outline = model.detail->outline;
  json.key("outline").begin_object();
  write_array(json, "names", outline, [&](const OutlineNode& each) {
    return shorten_name(printable(model.tree.frames[model.tree.nodes[each.node].frame].name), widest_name);
  });
  write_array(json, "parents", outline, [](const OutlineNode& each) { return index_value(each.parent); });
  write_array(json, "is_region", outline, &OutlineNode::is_region);
  json.end();
}

// The entries of all slices, end to end, with the number that each slice has.
void write_outline_times(JsonWriter& json, const auto& slices) {
  std::vector<analysis::NodeTime> all;
  for (const auto& slice : slices) all.insert(all.end(), slice.outline.begin(), slice.outline.end());
  json.key("outline_times").begin_object();
  write_array(json, "counts", slices, [](const auto& slice) { return slice.outline.size(); });
  write_array(json, "nodes", all, &analysis::NodeTime::node);
  write_array(json, "times", all, [](const analysis::NodeTime& each) { return four_digits(each.time); });
  json.end();
}

}  // namespace

void write_grid(JsonWriter& json, const Model& model) {
  write_array(json, "columns", model.detail->columns);
  write_objects(json, "lanes", model.detail->lanes, [&](const Lane& lane) {
    json.key("name").value(printable(lane.name));
    json.key("members").value(lane.members);
    json.key("process").value(index_value(lane.processes.empty() ? analysis::none : lane.processes.front()));
    write_array(json, "threads", lane.columns, &GridCell::threads);
    write_array(json, "time", lane.columns, &GridCell::time);
    write_array(json, "useful", lane.columns, &GridCell::useful);
    write_array(json, "elapsed", lane.columns, &GridCell::elapsed);
    write_by_category(json, model, lane.columns);
  });
}

void write_spreads(JsonWriter& json, const Model& model) {
  write_objects(json, "spreads", model.detail->spreads, [&](const analysis::Spread& spread) {
    json.key("function").value(spread.function);
    write_array(json, "times", spread.times, four_digits);
  });
}

void write_timeline(JsonWriter& json, const Model& model) {
  json.key("start").value(model.detail->start);
  json.key("slice_length").value(model.detail->slice_length);
  json.key("slices").value(model.detail->slices.size());
  write_by_category(json, model, model.detail->slices);
  write_outline_nodes(json, model);
  write_outline_times(json, model.detail->slices);
  write_objects(json, "lanes", model.detail->lanes, [&](const Lane& lane) {
    write_by_category(json, model, lane.slices);
    write_outline_times(json, lane.slices);
    write_array(json, "blocked", lane.slices,
                [](const analysis::LaneSlice& slice) { return four_digits(slice.blocked); });
  });
}

}  // namespace ov::report::html
