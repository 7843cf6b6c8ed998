#pragma once

#include <span>

#include "report/output.h"
#include "report/table.h"

namespace ov::report {

// One rectangle with one header, as spreadsheets and data frames need. Several tables share it: a first
// column, `table`, says whose each row is. A record gives a row of `name` and `value` for each of its
// columns, and a tree gives each row's `depth`.
void write_csv(Output& output, std::span<const Table> tables);

}  // namespace ov::report
