// The part of the page's data that has the named regions and the steps.
#include "report/html/parts.h"
#include "report/instances/tables.h"

namespace ov::report::html {

void write_instances(JsonWriter& json, const analysis::Model& model, Omissions& omissions) {
  constexpr std::size_t most_regions = 1000, most_regions_with_instances = 100;
  const auto write_flat = [&](const char* key, Table table) {
    std::erase_if(table.columns,
                  [](const Column& column) { return column.key == "slowest" || column.key == "functions"; });
    write_table(json, key, table);
  };
  TableOf<const analysis::NamedRegion*> regions = named_regions_table(model);
  regions.add_column(link_column("function"), [&model](const analysis::NamedRegion* region) {
    return function_with_row(model, region->function);
  });
  cut_to_budget(regions, most_regions, "regions", omissions);
  write_flat("regions", regions);
  write_flat("slowest_instances", slowest_instances_table(model, most_regions_with_instances));
  write_flat("steps", steps_table(model));
  write_flat("slowest_steps", slowest_steps_table(model));
  write_flat("slow_functions", slow_functions_table(model));
  write_flat("step_times", step_times_table(model));
}

}  // namespace ov::report::html
