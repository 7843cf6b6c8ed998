// The parts that are mostly the text views' tables.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/excerpt/excerpt.h"
#include "report/findings/summary.h"
#include "report/html/parts.h"
#include "report/strings.h"
#include "report/view.h"
#include "report/views/calls_tables.h"
#include "report/views/cells.h"
#include "report/views/workers_tables.h"
#include "report/warnings.h"

namespace ov::report::html {
namespace {

using analysis::Model;
using analysis::none;

constexpr std::size_t most_hot_spots = 8;
constexpr std::size_t most_parallel_rows = 10'000;
constexpr std::size_t most_timing_rows = 30'000;

// The terminal's summary starts with the same rows.
Table hottest_table(const Model& model) {
  TableOf<HotSpot> table = hot_spots_table(model);
  limit_rows(table, most_hot_spots);
  const Table functions = functions_table(model, {});
  for (Column& column : table.columns) column.help = functions.column(column.key).help;
  table.columns.front().title = "Name";
  table.columns.front().help = "A function, an MPI call with all that it calls, or a whole runtime.";
  table.add_column(link_column("function"), [](const HotSpot& spot) { return index_value(spot.function); });
  table.add_column(link_column("call"), [](const HotSpot& spot) { return index_value(spot.mpi_call); });
  table.add_column(link_column("openmp"), [](const HotSpot& spot) { return spot.is_openmp ? 1 : 0; });
  return table;
}

// `place_of(i)` is where the outermost row number i leads.
void link_outermost_rows(Table& table, const auto& location_of) {
  const auto locations = std::make_shared<std::map<std::uint32_t, analysis::SourceLocation>>();
  for (const Row& row : table.rows) {
    if (row.depth == 0) locations->emplace(row.index, location_of(locations->size()));
  }
  table.columns.emplace_back(link_column("function")).value = [locations](std::uint32_t row) {
    return index_value(locations->contains(row) ? locations->at(row).function : none);
  };
  table.columns.emplace_back(link_column("line")).value = [locations](std::uint32_t row) {
    return locations->contains(row) ? locations->at(row).line : 0;
  };
}

Table linked_hot_path(const Model& model) {
  TableOf<std::uint32_t> table = hot_path_table(model);
  const auto frame_of = [&model](std::uint32_t node) -> const analysis::Frame& {
    return model.tree.frames[model.tree.nodes[node].frame];
  };
  table.add_column(link_column("function"),
                   [frame_of](std::uint32_t node) { return index_value(frame_of(node).function); });
  table.add_column(link_column("name"), [frame_of](std::uint32_t node) {
    return frame_of(node).kind == analysis::FrameKind::inlined ? frame_of(node).name : "";
  });
  return table;
}

// The page makes the rows of a span's functions itself.
Table function_headings(const Model& model) {
  Table table = functions_table(model, {});
  table.rows.clear();
  return table;
}

Words merging_notes(const analysis::Merging& merging) {
  Words notes;
  if (merging.processes_per_lane > 1)
    notes.push_back(
        fmt::format("Each lane holds up to {} neighbouring ranks or processes.", merging.processes_per_lane));
  if (merging.threads_per_column > 1)
    notes.push_back(
        fmt::format("Each column holds up to {} neighbouring threads.", merging.threads_per_column));
  if (merging.lacks_spreads) {
    notes.push_back(fmt::format("Only the {} hottest functions have a spread over ranks and threads.",
                                analysis::Detail::max_spreads));
  }
  for (const auto& [least, whole] : {std::pair(merging.least_share_of_lane, "a lane's flame graph"),
                                     std::pair(merging.least_share_of_slice, "a time slice")}) {
    if (least > 0)
      notes.push_back(
          fmt::format("Calls under {:.2g}% of {} are counted with their callers.", 100 * least, whole));
  }
  if (merging.timeline_has_all_threads)
    notes.emplace_back("The timeline covers all threads of each process.");
  return notes;
}

}  // namespace

// A function that only blocks has no row under the CPU clock.
Value function_with_row(const Model& model, std::uint32_t function) {
  return index_value(function != none && model.functions[function].with_callees > 0 ? function : none);
}

Table linked_findings(const Model& model) {
  TableOf<WordedFinding> table = findings_table(model);
  table.add_column(link_column("function"), [&model](const WordedFinding& finding) {
    return function_with_row(model, finding.function);
  });
  return table;
}

void cut_to_budget(Table& table, std::size_t most_rows, std::string_view view, Omissions& omissions) {
  if (table.rows.size() <= most_rows) return;
  table.notes.push_back(omissions.emplace_back(
      fmt::format("{}: the first {} of {} rows are here. --view {} has them all.", table.title,
                  with_commas(most_rows), with_commas(table.rows.size()), view)));
  table.rows.resize(most_rows);
}

void write_overview(JsonWriter& json, const Model& model, const Omissions& omissions) {
  json.key("has_now").value(!model.now.groups.empty());
  json.key("headline").value(printable(headline(model)));
  json.key("excerpt").value(printable(excerpt_text(model)));
  json.key("total").value(model.total);
  json.key("workers").value(model.run.workers);
  json.key("verdict").value(printable(verdict_text(model)));
  write_array(json, "warnings", warning_texts(model), printable);
  write_array(json, "merged", merging_notes(model.detail->merging), printable);
  write_array(json, "omitted", omissions, printable);
  write_objects(json, "categories", model.categories, [&](const analysis::CategoryTotal& category) {
    json.key("name").value(printable(category.name));
    json.key("time").value(category.time);
    json.key("pct").value(category.pct);
  });
  write_table(json, "findings", linked_findings(model));
  json.key("paused").value(model.quality.paused);
  write_table(json, "hot_path", linked_hot_path(model));
  write_table(json, "hottest", hottest_table(model));
  write_table(json, "function_headings", function_headings(model));
  write_table(json, "run", run_table(model));
  write_table(json, "launch", launch_table(model));
  write_table(json, "quality", quality_table(model));
  write_table(json, "efficiency", efficiency_table(model));
  write_table(json, "events", events_table(model));
  write_table(json, "modules", modules_table(model));
}

void write_parallel(JsonWriter& json, const Model& model, Omissions& omissions) {
  Table calls = mpi_calls_table(model, true);
  Table regions = regions_table(model);
  Table launches = worlds_table(model);
  for (Table* table : {&regions, &launches}) hide_whole_run_figures(*table, model);
  cut_to_budget(calls, most_parallel_rows, "mpi", omissions);
  cut_to_budget(regions, most_parallel_rows, "openmp", omissions);
  write_table(json, "calls", calls);
  write_table(json, "mpi", mpi_total_table(model));
  write_messages(json, model);
  write_table(json, "rank_times", rank_times_table(model));
  TableOf<std::uint32_t> waits = region_waits_table(model);
  waits.add_column(link_column("region"), std::identity());
  write_table(json, "region_waits", waits);
  write_table(json, "launches", launches);
  link_outermost_rows(regions, [&](std::size_t i) {
    const analysis::Region& region = model.openmp.regions[i];
    return analysis::SourceLocation{function_of_region(model, region), region.location.file,
                                    region.location.line};
  });
  write_table(json, "regions", regions);
  write_table(json, "openmp", openmp_table(model));
  Table serial = serial_functions_table(model);
  link_outermost_rows(serial, [&](std::size_t i) {
    return analysis::SourceLocation{model.openmp.serial_functions[i].function};
  });
  write_table(json, "serial", serial);
}

void write_timings(JsonWriter& json, const Model& model, Omissions& omissions) {
  Table hosts = host_timings_table(model);
  cut_to_budget(hosts, most_timing_rows, "timings", omissions);
  write_table(json, "phases", phase_timings_table(model));
  write_table(json, "hosts", hosts);
}

}  // namespace ov::report::html
