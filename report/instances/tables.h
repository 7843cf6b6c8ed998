// The tables of --view regions and --view steps.
#pragma once

#include "analysis/model.h"
#include "report/table.h"

namespace ov::report {

TableOf<const analysis::NamedRegion*> named_regions_table(const analysis::Model& model);
// The first `most_of_region` instances of each of the first `most_regions` regions.
Table slowest_instances_table(const analysis::Model& model, std::size_t most_regions = SIZE_MAX,
                              std::size_t most_of_region = SIZE_MAX);

Table steps_table(const analysis::Model& model);
// Past the first `most_ordinary` steps, only the slow ones are listed.
Table slowest_steps_table(const analysis::Model& model, std::size_t most_ordinary = SIZE_MAX);
Table slow_functions_table(const analysis::Model& model);
Table step_times_table(const analysis::Model& model);

}  // namespace ov::report
