// The columns that say where in the source a row is.
#pragma once

#include "report/views/cells.h"

namespace ov::report {

// `location` gives a row's SourceLocation, or null.
template <class Item>
void add_location_columns(TableOf<Item>& table, const analysis::Model& model, auto location) {
  using analysis::SourceLocation;
  const auto of_location = [location](auto get) {
    return [location, get](const Item& row) {
      return location(row) != nullptr ? Value(get(*location(row))) : Absent{};
    };
  };
  table.add_column(
      {"location", "Source", Unit::text, "Where it is in the source.", Show::label_if_room},
      of_location([&model](const SourceLocation& at) { return short_location(model, at.file, at.line); }));
  table.add_column(
      {"module", "Module", Unit::text, "The executable or library that holds it.", Show::on_request},
      of_location([&model](const SourceLocation& at) { return module_of_function(model, at.function); }));
  table.add_column({"file", "File", Unit::text, "Its source file.", Show::on_request},
                   of_location([&model](const SourceLocation& at) { return file_path(model, at.file); }));
  table.add_column({"line", "Line", Unit::id, "Its line in that file.", Show::on_request},
                   of_location([](const SourceLocation& at) { return line_number(at.line); }));
}

}  // namespace ov::report
