// The columns that say where in the source a row is.
#pragma once

#include "report/views/cells.h"

namespace ov::report {

// `place` gives a row's SourceLocation, or null.
template <class Item>
void add_place_columns(TableOf<Item>& table, const analysis::Model& model, auto place) {
  using analysis::SourceLocation;
  const auto of_place = [place](auto get) {
    return
        [place, get](const Item& row) { return place(row) != nullptr ? Value(get(*place(row))) : Absent{}; };
  };
  table.add_column(
      {"place", "Source", Unit::text, "Where it is in the source.", Show::label_if_room},
      of_place([&model](const SourceLocation& at) { return short_place(model, at.file, at.line); }));
  table.add_column(
      {"module", "Module", Unit::text, "The executable or library that holds it.", Show::on_request},
      of_place([&model](const SourceLocation& at) { return module_of_function(model, at.function); }));
  table.add_column({"file", "File", Unit::text, "Its source file.", Show::on_request},
                   of_place([&model](const SourceLocation& at) { return file_path(model, at.file); }));
  table.add_column({"line", "Line", Unit::id, "Its line in that file.", Show::on_request},
                   of_place([](const SourceLocation& at) { return line_number(at.line); }));
}

}  // namespace ov::report
