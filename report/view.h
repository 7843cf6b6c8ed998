// The views, and how a user's options shape their tables.
#pragma once

#include <optional>
#include <span>

#include "report/views/text_views.h"

namespace ov::report {

// What the user asked of a view's main table.
struct Arrangement {
  std::string sort;  // A column's key.
  bool reverse = false;
  std::vector<std::string> filters;  // Shell patterns, or parts of a name. A row must match one of each list.
  std::vector<std::string> modules;
  std::vector<std::string> columns;
  std::optional<std::size_t> limit;  // Of the outermost rows; 0 is no limit.
  std::optional<std::uint32_t> depth;

  bool operator==(const Arrangement&) const = default;
};

// Throws profile::Error for a column that the table lacks. Without a limit from the user, `default_limit`
// holds. Chosen columns join the usual ones of text, and in other formats the main ones.
void arrange(Table& table, const Arrangement& arrangement, std::size_t default_limit = 0,
             bool for_text = false);

// As --filter and --module do.
bool matches_a_pattern(const Value& value, const std::vector<std::string>& patterns);

// Hides the deepest levels of a tree that has more than `most_rows`, and says so.
void fold_to_fit(Table& table, std::size_t most_rows);

// Removes the tables that have no rows, except for the first `kept`.
void drop_empty_tables(std::vector<Table>& tables, std::size_t kept);

struct ViewOptions {
  TableOptions tables;
  Arrangement arrangement;
};

struct View {
  std::string_view name;
  // Its tables, with the arrangement applied to the main one.
  std::vector<Table> (*make_tables)(const analysis::Model&, const ViewOptions&);
  void (*write_text)(Output&, const analysis::Model&, std::span<const Table>, const TextOptions&);
  double text_threshold_pct;  // Unless the user gives one. Other formats hold everything.

  // The same, less what is unknown in a report on a part of the run.
  std::vector<Table> tables(const analysis::Model& model, const ViewOptions& options) const;
};

std::span<const View> views();  // The first is the default.
const View& find_view(std::string_view name);

void write_view_text(Output& output, const analysis::Model& model, const View& view, ViewOptions options,
                     std::size_t width);

}  // namespace ov::report
