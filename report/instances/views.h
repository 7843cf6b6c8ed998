#pragma once

#include "report/view.h"

namespace ov::report {

std::vector<Table> named_regions_view(const analysis::Model& model, const ViewOptions& options);
std::vector<Table> steps_view(const analysis::Model& model, const ViewOptions& options);

}  // namespace ov::report
