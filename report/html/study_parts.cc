// The parts that compare runs.
#include "report/html/study_parts.h"

#include <algorithm>
#include <map>

#include "report/html/call_tree.h"
#include "report/strings.h"
#include "report/study/tables.h"

namespace ov::report::html {
namespace {

using analysis::Model;
using analysis::none;
using analysis::PairedNode;
using analysis::Study;
using analysis::StudyObject;
using analysis::StudyRun;

constexpr std::size_t most_object_cells = 400'000;

// Both runs' paths as one tree, in which a node's time is the second run's and its total is that of both.
analysis::Tree united_tree(const std::vector<PairedNode>& pairs, const Model& after) {
  analysis::Tree tree;
  std::map<std::pair<std::string_view, std::uint32_t>, std::uint32_t> frames;
  for (const PairedNode& pair : pairs) {
    const std::uint32_t function =
        pair.nodes[1] == none ? none : after.tree.frames[after.tree.nodes[pair.nodes[1]].frame].function;
    const auto [frame, is_new] = frames.try_emplace({pair.name, function}, tree.frames.size());
    if (is_new) tree.frames.push_back({pair.name, pair.kind, function});
    tree.nodes.push_back({.parent = pair.parent,
                          .frame = frame->second,
                          .self = pair.self[1],
                          .total = pair.total[0] + pair.total[1]});
  }
  return tree;
}

// A row leads to the largest run, or else to the first that has it.
void add_object_links(TableOf<const StudyObject*>& table, const Study& study) {
  const auto run_of = [&study](const StudyObject* object) -> std::size_t {
    if (object->runs[study.largest_run].index != none) return study.largest_run;
    return std::ranges::min_element(object->runs, {}, [](const auto& run) { return run.index == none; }) -
           object->runs.begin();
  };
  table.add_column(link_column("run"), run_of);
  table.add_column(link_column("loop"), [run_of](const StudyObject* object) {
    return index_value(object->is_loop ? object->runs[run_of(object)].index : none);
  });
  table.add_column(link_column("function"), [&study, run_of](const StudyObject* object) {
    const std::size_t run = run_of(object);
    const std::uint32_t index = object->runs[run].index;
    return index_value(object->is_loop && index != none ? study.runs[run].model.loops[index].function
                                                        : index);
  });
}

}  // namespace

void write_study(JsonWriter& json, const Study& study) {
  json.key("verdict").value(printable(study.verdict));
  json.key("weak").value(study.scaling == analysis::Scaling::weak);
  json.key("before_after").value(study.before_after);
  json.key("largest_run").value(study.largest_run);
  write_array(json, "warnings", study.warnings, printable);
  write_objects(json, "points", study.runs, [&](const StudyRun& run) {
    json.key("name").value(printable(run.name));
    json.key("workers").value(run.workers);
    json.key("speedup").value(run.speedup);
    json.key("ideal_speedup").value(run.ideal_speedup);
    json.key("efficiency").value(run.efficiency);
  });
  write_table(json, "runs", runs_table(study));

  Table limits = limits_table(study);
  limits.columns.emplace_back(link_column("function")).value = [&study](std::uint32_t row) {
    const std::uint32_t function = study.limits[row].function;
    return index_value(function == none ? none : study.functions[function].runs[study.largest_run].index);
  };
  write_table(json, "limits", limits);

  TableOf<const StudyObject*> objects = objects_table(study);
  add_object_links(objects, study);
  Omissions noted_in_table;
  cut_to_budget(objects, most_object_cells / objects.columns.size(), "functions", noted_in_table);
  write_table(json, "objects", objects);
}

void write_pair(JsonWriter& json, const Model& before, const Model& after) {
  const std::vector<PairedNode> pairs = pair_trees(before, after);
  Omissions omissions;
  const CallTree tree(united_tree(pairs, after), omissions);
  tree.write_nodes(json, after);
  std::vector<analysis::Micros> self_before(tree.size());
  std::vector<double> errors(tree.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    self_before[tree.location_of(i)] += pairs[i].self[0];
    errors[tree.location_of(i)] += pairs[i].change.error.value_or(0);
  }
  write_array(json, "self_before", self_before);
  write_array(json, "errors", errors, [](double error) { return four_digits(std::llround(error)); });
  write_array(json, "omitted", omissions);
}

}  // namespace ov::report::html
