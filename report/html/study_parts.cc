// The parts that compare runs.
#include "report/html/study_parts.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/compare/trees.h"
#include "report/html/call_tree.h"
#include "report/strings.h"
#include "report/study/formats.h"
#include "report/study/tables.h"
#include "report/study/wording.h"

namespace ov::report::html {
namespace {

using analysis::none;
using analysis::PairedNode;
using analysis::Study;
using analysis::StudyObject;
using analysis::StudyRun;

constexpr std::size_t most_object_cells = 400'000;

// Both runs' paths as one tree, in which a node's time is the second run's and its total is that of both.
analysis::Tree united_tree(const std::vector<PairedNode>& pairs) {
  analysis::Tree tree;
  std::map<std::pair<std::string_view, std::uint32_t>, std::uint32_t> frames;
  for (const PairedNode& pair : pairs) {
    const auto [frame, is_new] = frames.try_emplace({pair.name, pair.functions[1]}, tree.frames.size());
    if (is_new) tree.frames.push_back({pair.name, pair.kind, pair.functions[1]});
    tree.nodes.push_back({.parent = pair.parent,
                          .frame = frame->second,
                          .self = static_cast<analysis::Micros>(std::round(pair.self[1])),
                          .total = static_cast<analysis::Micros>(pair.total[0] + pair.total[1])});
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
  table.add_column(link_column("loop"), [&study, run_of](const StudyObject* object) {
    const std::size_t run = run_of(object);
    return index_value(object->is_loop ? study.runs[run].source.model_loops[object->runs[run].index] : none);
  });
  table.add_column(link_column("function"), [&study, run_of](const StudyObject* object) {
    const StudyRun& run = study.runs[run_of(object)];
    const std::uint32_t index = object->runs[run_of(object)].index;
    return object->is_loop ? run.model.loops[run.source.model_loops[index]].function
                           : run.source.model_functions[index];
  });
  table.add_column(link_column("name"),
                   [](const StudyObject* object) { return object->is_loop ? "" : object->name; });
}

}  // namespace

void write_study(JsonWriter& json, const Study& study) {
  json.key("verdict").value(printable(study_verdict(study)));
  json.key("weak").value(study.scaling == analysis::Scaling::weak);
  json.key("headline").value(printable(study_headline(study)));
  json.key("gate").value(study.gate ? printable(gate_text(*study.gate)) : "");
  json.key("scales").value(study.kind == analysis::StudyKind::scaling);
  json.key("largest_run").value(study.largest_run);
  write_array(json, "warnings", study_warnings(study), printable);
  write_objects(json, "points", study.runs, [&](const StudyRun& run) {
    json.key("name").value(printable(run.name));
    json.key("workers").value(run.workers);
    json.key("speedup").value(run.speedup);
    json.key("ideal_speedup").value(run.ideal_speedup);
    json.key("efficiency").value(run.efficiency);
  });
  json.key("loop_numbers").begin_array();
  for (const StudyRun& run : study.runs) {
    json.begin_array();
    for (const std::uint32_t loop : run.study_loops) json.value(loop);
    json.end();
  }
  json.end();
  write_table(json, "runs", runs_table(study));

  Table limits = limits_table(study);
  limits.columns.emplace_back(link_column("function")).value = [&study](std::uint32_t row) {
    const std::uint32_t function = study.limits[row].function;
    if (function == none) return index_value(none);
    const std::uint32_t index = study.functions[function].runs[study.largest_run].index;
    return index_value(study.runs[study.largest_run].source.model_functions[index]);
  };
  limits.columns.emplace_back(link_column("call")).value = [&study](std::uint32_t row) {
    return index_value(study.limits[row].call);
  };
  write_table(json, "limits", limits);

  TableOf<const StudyObject*> objects = objects_table(study);
  add_object_links(objects, study);
  Omissions noted_in_table;
  cut_to_budget(objects, most_object_cells / objects.columns.size(), "functions", noted_in_table);
  write_table(json, "objects", objects);

  Table figures = figures_table(study);
  cut_to_budget(figures, most_object_cells / figures.columns.size(), "mpi", noted_in_table);
  write_table(json, "figures", figures);
}

void write_pair(JsonWriter& json, const Study& study, std::size_t other) {
  const std::vector<PairedNode> pairs = pair_trees(study, other);
  Omissions omissions;
  const CallTree tree(united_tree(pairs), omissions);
  tree.write_nodes(json, study.runs[other].model);
  std::vector<analysis::Micros> self_before(tree.size());
  std::vector<double> errors(tree.size());
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    self_before[tree.position_of(i)] += std::llround(pairs[i].self[0]);
    errors[tree.position_of(i)] += pairs[i].change.error.value_or(0);
  }
  write_array(json, "self_before", self_before);
  write_array(json, "errors", errors, [](double error) { return four_digits(std::llround(error)); });
  write_array(json, "omitted", omissions);
}

}  // namespace ov::report::html
