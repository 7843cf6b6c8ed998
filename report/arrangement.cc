#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>

#include "report/strings.h"
#include "report/view.h"

namespace ov::report {
namespace {

void filter_rows(Table& table, const Arrangement& arrangement) {
  if (!arrangement.modules.empty()) {
    const Column& module = table.column("module");
    keep_rows(table, [&](const Row& row) {
      return matches_a_pattern(module.value(row.index), arrangement.modules);
    });
  }
  if (!arrangement.filters.empty()) {
    keep_rows(table, [&](const Row& row) {
      return std::ranges::any_of(table.columns, [&](const Column& column) {
        return (column.unit == Unit::name || column.key == "file") &&
               matches_a_pattern(column.value(row.index), arrangement.filters);
      });
    });
  }
}

}  // namespace

// Names hold brackets and stars of their own, so a pattern is first tried as plain text.
bool matches_a_pattern(const Value& value, const std::vector<std::string>& patterns) {
  const auto* text = value.as<std::string>();
  return text != nullptr && std::ranges::any_of(patterns, [&](const std::string& pattern) {
           return text->find(pattern) != std::string::npos || fnmatch(pattern.c_str(), text->c_str(), 0) == 0;
         });
}

void arrange(Table& table, const Arrangement& arrangement, std::size_t default_limit, bool for_text) {
  const bool had_rows = !table.rows.empty();
  filter_rows(table, arrangement);
  if (had_rows && table.rows.empty()) table.notes.insert(table.notes.begin(), "Nothing matches the filter.");
  if (arrangement.depth) limit_depth(table, *arrangement.depth);
  if (!arrangement.sort.empty()) sort_rows(table, table.column(arrangement.sort), arrangement.reverse);
  const std::size_t limit = arrangement.limit.value_or(default_limit);
  if (const std::size_t dropped = limit > 0 ? limit_rows(table, limit) : 0; dropped > 0) {
    table.notes.insert(table.notes.begin(),
                       fmt::format("... and {} more: --limit 0 shows all.", with_commas(dropped)));
  }
  if (!arrangement.columns.empty()) choose_columns(table, arrangement.columns, for_text);
  for (Column& column : table.columns) {
    if (column.is_data() && column.full_key() == arrangement.sort) column.show = Show::always;
  }
}

void drop_empty_tables(std::vector<Table>& tables, std::size_t kept) {
  const auto is_empty = [](const Table& table) { return table.rows.empty(); };
  tables.erase(std::remove_if(tables.begin() + static_cast<std::ptrdiff_t>(kept), tables.end(), is_empty),
               tables.end());
}

void fold_to_fit(Table& table, std::size_t most_rows) {
  std::vector<std::size_t> by_depth;
  for (const Row& row : table.rows) {
    if (row.depth == by_depth.size()) by_depth.push_back(0);
    ++by_depth[row.depth];
  }
  std::size_t rows = table.rows.size();
  auto levels = static_cast<std::uint32_t>(by_depth.size());
  while (levels > 1 && rows > most_rows) rows -= by_depth[--levels];
  if (rows == table.rows.size()) return;
  table.notes.push_back(fmt::format(
      "{} of deeper levels are folded: see them with --depth {}, or narrow the report with --host or --rank.",
      counted(table.rows.size() - rows, "row"), by_depth.size()));
  limit_depth(table, levels);
}

}  // namespace ov::report
