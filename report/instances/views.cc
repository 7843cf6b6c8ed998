#include "report/instances/views.h"

#include "report/instances/tables.h"

namespace ov::report {

std::vector<Table> named_regions_view(const analysis::Model& model, const ViewOptions& options) {
  constexpr std::size_t text_regions = 40, text_regions_with_instances = 8, text_instances = 5;
  const bool for_text = options.tables.for_text;
  std::vector<Table> tables{named_regions_table(model)};
  arrange(tables[0], options.arrangement, for_text ? text_regions : 0, for_text);
  if (for_text && tables[0].rows.empty()) return tables;
  const Words& filters = options.arrangement.filters;
  tables.push_back(for_text && filters.empty()
                       ? slowest_instances_table(model, text_regions_with_instances, text_instances)
                       : slowest_instances_table(model));
  arrange(tables[1], {.filters = filters}, 0, for_text);
  return tables;
}

std::vector<Table> steps_view(const analysis::Model& model, const ViewOptions& options) {
  constexpr std::size_t text_steps = 8, text_functions = 8;
  const bool for_text = options.tables.for_text;
  std::vector<Table> tables{steps_table(model), slowest_steps_table(model, for_text ? text_steps : SIZE_MAX),
                            slow_functions_table(model)};
  arrange(tables[1], options.arrangement, 0, for_text);
  if (!for_text) {
    tables.push_back(step_times_table(model));
    return tables;
  }
  if (!model.steps) tables[0] = {.title = tables[0].title, .notes = tables[0].notes};
  limit_rows(tables[2], text_functions);
  drop_empty_tables(tables, 1);
  return tables;
}

}  // namespace ov::report
