// The part of the HTML page's data for memory: the view's tables, and the curves of the chart.
#include "report/findings/wording.h"
#include "report/html/parts.h"
#include "report/memory/memory_tables.h"

namespace ov::report::html {
namespace {

constexpr std::size_t most_memory_site_rows = 1000;

void write_memory_curves(JsonWriter& json, const analysis::Model& model, const TableOf<MemoryUseRow>& uses) {
  write_objects(json, "curves", uses.rows, [&](const Row& row) {
    const auto [host, process] = uses.item(row);
    const bool is_host = process == analysis::none;
    const analysis::MemoryUse& use = is_host ? model.memory.hosts[host] : model.memory.processes[process];
    json.key("name").value(uses.column("name").value(row.index));
    json.key("is_host").value(is_host);
    json.key("limit").value(use.limit_bytes.value_or(0));
    write_array(json, "times", use.series, &analysis::MemoryPoint::time);
    write_array(json, "bytes", use.series, &analysis::MemoryPoint::bytes);
  });
}

}  // namespace

void write_memory(JsonWriter& json, const analysis::Model& model, Omissions& omissions) {
  TableOf<MemorySiteRow> sites = memory_sites_table(model);
  cut_to_budget(sites, most_memory_site_rows, "memory", omissions);
  sites.add_column(link_column("function"), [&model](const MemorySiteRow& row) {
    return function_with_row(model, row.path != nullptr ? analysis::none : row.site->location.function);
  });
  TableOf<MemoryUseRow> uses = memory_use_table(model, true);
  std::erase_if(uses.columns, [](const Column& column) { return column.key == "curve"; });
  TableOf<std::uint32_t> growth = memory_growth_table(model, true);
  TableOf<std::uint32_t> placement = memory_placement_table(model, true);
  for (TableOf<std::uint32_t>* table : {&growth, &placement})
    table->add_column(link_column("process"), std::identity());
  write_table(json, "sites", sites);
  write_table(json, "uses", uses);
  write_table(json, "growth", growth);
  write_table(json, "placement", placement);
  write_memory_curves(json, model, uses);
}

}  // namespace ov::report::html
