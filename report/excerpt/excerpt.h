// How a report says that it covers only a part of the run, and what it then cannot show.
#pragma once

#include <span>

#include "analysis/model.h"
#include "report/table.h"

namespace ov::report {

// "from 1.000 s to 2.500 s, under solve, in region step". Empty unless the model is of an excerpt.
std::string excerpt_text(const analysis::Model& model);

// The same as asked for, for several runs.
std::string asked_excerpt_text(const analysis::Scope& scope);

// Adds the group `excerpt`, if the model is of one.
void add_excerpt_columns(Record& record, const analysis::Model& model);

// For an excerpt, makes unknown all of a table that is not listed as one that can be narrowed, and the
// whole-run columns of one that is.
void hide_whole_run_figures(Table& table, const analysis::Model& model);

// The sentence for text that leaves these tables out.
std::string unknown_tables_note(std::span<const Table> tables);

}  // namespace ov::report
