#include "report/csv.h"

#include <algorithm>

#include "report/strings.h"

namespace ov::report {
namespace {

// A leading apostrophe keeps a spreadsheet from running text as a formula.
std::string csv_text(std::string_view raw) {
  std::string text = printable(raw);
  const std::size_t first = text.find_first_not_of(' ');
  if (first != std::string::npos && std::string_view("=+-@").find(text[first]) != std::string_view::npos) {
    text = '\'' + text;
  }
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char byte : text) quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + '"';
}

std::string csv_cell(const Value& value) {
  return value.number() ? plain_text(value) : csv_text(plain_text(value));
}

// The table as CSV has it: only its data, with the columns that CSV adds.
Table as_csv_table(const Table& source, bool named) {
  Table table = source;
  std::erase_if(table.columns, [](const Column& column) { return !column.is_data(); });
  if (source.is_record) {
    TableOf<Column> turned(source.key);
    for (const Column& column : table.columns) turned.add_row(column);
    turned.add_column({"name"}, &Column::full_key);
    turned.add_column({"value"}, [](const Column& column) { return column.value(0); });
    table = turned;
  } else if (!source.children_keys.empty()) {
    std::vector<std::uint32_t> depths;
    for (const Row& row : table.rows) {
      depths.resize(std::max<std::size_t>(depths.size(), std::size_t{row.index} + 1));
      depths[row.index] = row.depth;
    }
    const auto depth = [depths = std::move(depths)](std::uint32_t row) { return Value(depths[row]); };
    table.columns.insert(table.columns.begin(), {.key = "depth", .value = depth});
  }
  if (named) {
    const auto name = [key = source.key.empty() ? "run" : source.key](std::uint32_t) { return Value(key); };
    table.columns.insert(table.columns.begin(), {.key = "table", .value = name});
  }
  return table;
}

}  // namespace

void write_csv(Output& output, std::span<const Table> tables) {
  std::vector<Table> parts;
  std::vector<std::string> keys;
  for (const Table& table : tables) {
    for (const Column& column : parts.emplace_back(as_csv_table(table, tables.size() > 1)).columns) {
      if (std::ranges::count(keys, column.full_key()) == 0) keys.push_back(column.full_key());
    }
  }
  const auto write_line = [&](const auto& cell) {
    for (std::size_t i = 0; i < keys.size(); ++i) {
      output.write(cell(i));
      output.write(i + 1 < keys.size() ? "," : "\n");
    }
  };
  write_line([&](std::size_t i) { return csv_text(keys[i]); });
  for (const Table& table : parts) {
    std::vector<const Column*> columns;
    for (const std::string& key : keys)
      columns.push_back(table.has_column(key) ? &table.column(key) : nullptr);
    for (const Row& row : table.rows) {
      write_line(
          [&](std::size_t i) { return columns[i] != nullptr ? csv_cell(columns[i]->value(row.index)) : ""; });
    }
  }
}

}  // namespace ov::report
