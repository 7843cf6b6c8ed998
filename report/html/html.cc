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

void write_run_parts(html::PartWriter& parts, std::size_t run, const Model& model,
                     const ReportOptions& options) {
  using namespace html;
  const auto part = [&](std::string_view name, const std::function<void(JsonWriter&)>& members) {
    parts.write(fmt::format("{}-{}", run, name), members);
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
  part("io", [&](JsonWriter& json) { write_io(json, model, omissions); });
  part("workers", [&](JsonWriter& json) { write_workers(json, model, omissions); });
  part("instances", [&](JsonWriter& json) { write_instances(json, model, omissions); });
  part("now", [&](JsonWriter& json) { write_now(json, model, omissions); });
  part("memory", [&](JsonWriter& json) { write_memory(json, model, omissions); });
  part("timings", [&](JsonWriter& json) { write_timings(json, model, omissions); });
  part("overview", [&](JsonWriter& json) { write_overview(json, model, omissions); });
}

// `study` is null for a single experiment.
void write_index(html::PartWriter& parts, const Words& runs, const Study* study,
                 const ReportOptions& options) {
  parts.write("index", [&](JsonWriter& json) {
    html::write_array(json, "runs", runs, printable);
    json.key("is_study").value(study != nullptr);
    json.key("scales").value(study != nullptr && study->kind == analysis::StudyKind::scaling);
    json.key("first_run").value(study != nullptr ? study->largest_run : 0);
    json.key("view").value(options.view != nullptr ? options.view->name : "");
  });
}

void write_study_parts(html::PartWriter& parts, const Study& study, const ReportOptions& options) {
  parts.write("study", [&](JsonWriter& json) { html::write_study(json, study); });
  for (std::size_t run = 0; run < study.runs.size(); ++run) {
    write_run_parts(parts, run, study.runs[run].model, options);
    if (run == 0) continue;
    parts.write(fmt::format("{}-pair", run), [&](JsonWriter& json) { html::write_pair(json, study, run); });
  }
}

}  // namespace

void write_html(Output& output, const Model& model, const ReportOptions& options) {
  html::begin_document(output);
  html::PartWriter parts(output);
  write_index(parts, {model.run.name}, nullptr, options);
  write_run_parts(parts, 0, model, options);
  if (options.unfolded_model != nullptr) write_run_parts(parts, 0, *options.unfolded_model, options);
  html::end_document(output);
}

void write_study_html(Output& output, const Study& study, const ReportOptions& options) {
  html::begin_document(output);
  html::PartWriter parts(output);
  write_study_parts(parts, study, options);
  if (options.unfolded_study != nullptr) write_study_parts(parts, *options.unfolded_study, options);
  Words names;
  for (const analysis::StudyRun& run : study.runs) names.push_back(run.name);
  write_index(parts, names, &study, options);
  html::end_document(output);
}

}  // namespace ov::report
