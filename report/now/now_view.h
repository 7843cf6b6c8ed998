// Where every thread is, or was when the job was killed.
#pragma once

#include "report/views/text_views.h"

namespace ov::report {

// A group of threads in words.
struct GroupText {
  std::string heading, stack, sites;
  Words waits;
};

GroupText text_of(const analysis::Model& model, const analysis::NowGroup& group);

// A row's index is that of its group.
Table now_table(const analysis::Model& model);
Table hang_table(const analysis::Model& model);

// Makes a table of the run or its quality unknown wherever that needs the profiles, if they were not read.
void hide_unread_figures(Table& table, const analysis::Model& model);

// Takes those two tables.
void write_now_text(Output& output, const analysis::Model& model, std::span<const Table> tables,
                    const TextOptions& options);

}  // namespace ov::report
