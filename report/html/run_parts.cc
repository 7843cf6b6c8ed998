// The parts that are mostly the text views' tables.
#include <fmt/format.h>

#include <algorithm>

#include "report/html/parts.h"
#include "report/strings.h"
#include "report/view.h"
#include "report/views/cells.h"

namespace ov::report::html {
namespace {

using analysis::Finding;
using analysis::Model;
using analysis::none;

constexpr std::size_t most_parallel_rows = 10'000;
constexpr std::size_t most_timing_rows = 30'000;

// The terminal's summary has the same rows.
Table hottest_table(const Model& model) {
  Table table = find_view("summary").tables(model, {.tables = {.for_text = true}}).front();
  table.notes.clear();
  const Table functions = functions_table(model, {});
  for (Column& column : table.columns) column.help = functions.column(column.key).help;
  table.columns.front().title = "Name";
  table.columns.front().help = "A function, an MPI call with all that it calls, or a whole runtime.";
  const auto function_of = [&model, name = table.column("name").value,
                            module = table.column("module").value](std::uint32_t row) {
    const auto found = std::ranges::find_if(model.functions, [&](const analysis::Function& function) {
      return function.name == plain_text(name(row)) &&
             plain_text(module_name(model, function.module)) == plain_text(module(row));
    });
    return found == model.functions.end() ? -1 : found - model.functions.begin();
  };
  table.columns.emplace_back(link_column("function")).value = function_of;
  return table;
}

// The page makes the rows of a span's functions itself.
Table function_headings(const Model& model) {
  Table table = functions_table(model, {});
  table.rows.clear();
  return table;
}

}  // namespace

// Only the software tree shows blocked time under the CPU clock, and a function that only blocks has no row.
Table linked_findings(const Model& model) {
  Table table = findings_table(model);
  const auto link = [&](const char* key, auto get) {
    Column& column = table.columns.emplace_back(link_column(key));
    column.value = [&model, get](std::uint32_t row) { return Value(get(model.verdict.findings[row])); };
  };
  link("view", [&model](const Finding& finding) {
    using enum analysis::FindingKind;
    const bool is_of_blocking = finding.kind == blocked_io || finding.kind == sleeping;
    return is_of_blocking && model.clock == analysis::Clock::cpu ? "topology" : finding.type().view;
  });
  link("function", [&model](const Finding& finding) {
    const bool has_time = finding.function != none && model.functions[finding.function].with_callees > 0;
    return index_value(has_time ? finding.function : none);
  });
  link("loop", [](const Finding& finding) { return index_value(finding.loop); });
  link("process", [](const Finding& finding) { return index_value(finding.process); });
  link("region", [&model](const Finding& finding) {
    return finding.region == none ? "" : model.openmp.regions[finding.region].name;
  });
  link("call", [&model](const Finding& finding) {
    return finding.mpi_call == none ? "" : model.mpi.calls[finding.mpi_call].name;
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
  json.key("headline").value(printable(headline(model)));
  json.key("total").value(model.total);
  json.key("workers").value(model.run.workers);
  json.key("verdict").value(printable(model.verdict.text));
  write_array(json, "warnings", model.quality.warnings, printable);
  write_array(json, "merged", model.detail->aggregated, printable);
  write_array(json, "omitted", omissions, printable);
  write_objects(json, "categories", model.categories, [&](const analysis::CategoryTotal& category) {
    json.key("name").value(printable(category.name));
    json.key("time").value(category.time);
    json.key("pct").value(category.pct);
  });
  write_table(json, "findings", linked_findings(model));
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
  Table calls = mpi_calls_table(model);
  Table regions = regions_table(model);
  cut_to_budget(calls, most_parallel_rows, "mpi", omissions);
  cut_to_budget(regions, most_parallel_rows, "openmp", omissions);
  write_table(json, "calls", calls);
  write_table(json, "mpi", mpi_total_table(model));
  write_table(json, "launches", worlds_table(model));
  write_table(json, "regions", regions);
  write_table(json, "openmp", openmp_table(model));
  write_table(json, "serial", serial_functions_table(model));
}

void write_timings(JsonWriter& json, const Model& model, Omissions& omissions) {
  Table hosts = host_timings_table(model);
  cut_to_budget(hosts, most_timing_rows, "timings", omissions);
  write_table(json, "phases", phase_timings_table(model));
  write_table(json, "hosts", hosts);
}

}  // namespace ov::report::html
