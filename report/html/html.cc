#include "report/html/html.h"

#include <fmt/format.h>

#include "report/html/call_tree.h"
#include "report/html/parts.h"
#include "report/html/study_parts.h"
#include "report/strings.h"

namespace ov::report {
namespace {

using analysis::Model;
using analysis::Study;

void write_run_parts(Output& output, std::size_t run, const Model& model, const ReportOptions& options) {
  using namespace html;
  const auto part = [&](std::string_view name, const std::function<void(JsonWriter&)>& members) {
    write_part(output, fmt::format("{}-{}", run, name), members);
  };
  Omissions omissions;
  const CallTree tree(model.tree, omissions);
  const SourceOptions& source = options.view_options.tables.source;
  part("tree", [&](JsonWriter& json) { tree.write_nodes(json, model); });
  part("lane_profiles", [&](JsonWriter& json) { tree.write_profiles(json, model.detail->lanes); });
  part("slice_profiles", [&](JsonWriter& json) { tree.write_profiles(json, model.detail->slices); });
  part("functions", [&](JsonWriter& json) { write_functions(json, model, omissions); });
  part("routines", [&](JsonWriter& json) { write_routines(json, model); });
  part("source", [&](JsonWriter& json) { write_source(json, model, source, omissions); });
  part("loops", [&](JsonWriter& json) { write_loops(json, model, source, omissions); });
  part("spreads", [&](JsonWriter& json) { write_spreads(json, model); });
  part("grid", [&](JsonWriter& json) { write_grid(json, model); });
  part("timeline", [&](JsonWriter& json) { write_timeline(json, model); });
  part("topology", [&](JsonWriter& json) { write_topology(json, model, omissions); });
  part("hosts", [&](JsonWriter& json) { write_hosts(json, model, omissions); });
  part("parallel", [&](JsonWriter& json) { write_parallel(json, model, omissions); });
  part("workers", [&](JsonWriter& json) { write_workers(json, model, omissions); });
  part("instances", [&](JsonWriter& json) { write_instances(json, model, omissions); });
  part("now", [&](JsonWriter& json) { write_now(json, model, omissions); });
  part("memory", [&](JsonWriter& json) { write_memory(json, model, omissions); });
  part("timings", [&](JsonWriter& json) { write_timings(json, model, omissions); });
  part("overview", [&](JsonWriter& json) { write_overview(json, model, omissions); });
}

// `study` is null for a single experiment.
void write_index(Output& output, const Words& runs, const Study* study, const ReportOptions& options) {
  html::write_part(output, "index", [&](JsonWriter& json) {
    html::write_array(json, "runs", runs, printable);
    json.key("is_study").value(study != nullptr);
    json.key("first_run").value(study != nullptr ? study->largest_run : 0);
    json.key("view").value(options.view != nullptr ? options.view->name : "");
  });
}

}  // namespace

void write_html(Output& output, const Model& model, const ReportOptions& options) {
  html::begin_document(output);
  write_index(output, {model.run.name}, nullptr, options);
  write_run_parts(output, 0, model, options);
  html::end_document(output);
}

void write_study_html(Output& output, const Study& study, const ReportOptions& options) {
  html::begin_document(output);
  html::write_part(output, "study", [&](JsonWriter& json) { html::write_study(json, study); });
  Words names;
  for (std::size_t run = 0; run < study.runs.size(); ++run) {
    const Model& model = study.runs[run].model;
    names.push_back(study.runs[run].name);
    write_run_parts(output, run, model, options);
    if (run == 0) continue;
    html::write_part(output, fmt::format("{}-pair", run),
                     [&](JsonWriter& json) { html::write_pair(json, study, run); });
  }
  write_index(output, names, &study, options);
  html::end_document(output);
}

}  // namespace ov::report
