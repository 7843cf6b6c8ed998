// Callers and callees, and the hot path.
#pragma once

#include "report/views/tables.h"

namespace ov::report {

// Each function that TableOptions::is_sought names, or every one, with its callers and callees under it.
Table calls_table(const analysis::Model& model, const TableOptions& options);

// A row's item is its node in the model's tree. A function that recurs has one row.
TableOf<std::uint32_t> hot_path_table(const analysis::Model& model);

// "main > solve 93% > sweep 61%", in at most `length` columns.
std::string hot_path_text(const analysis::Model& model, std::size_t length);

}  // namespace ov::report
