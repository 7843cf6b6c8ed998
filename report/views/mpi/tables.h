// The tables of the mpi and messages views.
#pragma once

#include "analysis/model.h"
#include "report/table.h"

namespace ov::report {

// Calls, their sites, and the sites' callers. The links are columns that only the HTML page reads.
Table mpi_calls_table(const analysis::Model& model, bool with_links = false);
Table mpi_total_table(const analysis::Model& model);
Table delays_table(const analysis::Model& model, bool with_links = false);

// The pairs of ranks. With `most_rows`, only that many, the largest first.
Table messages_table(const analysis::Model& model, std::size_t most_rows = SIZE_MAX);
Table message_totals_table(const analysis::Model& model);

}  // namespace ov::report
