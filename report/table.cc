#include "report/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "analysis/model/basics.h"
#include "report/strings.h"

namespace ov::report {
namespace {

[[noreturn]] void fail_on_column(const Table& table, std::string_view key) {
  std::vector<std::string> keys;
  for (const Column& column : table.columns) {
    if (column.is_data()) keys.push_back(column.full_key());
  }
  throw profile::Error(
      fmt::format("this view has no column '{}'; use one of {}", key, fmt::join(keys, ", ")));
}

// Only for known values.
bool ascends(const Value& a, const Value& b) {
  if (a.number() && b.number()) return *a.number() < *b.number();
  if (a.index() != b.index()) return a.index() < b.index();
  if (a.as<std::string>() != nullptr) return *a.as<std::string>() < *b.as<std::string>();
  return a.as<Numbers>() != nullptr && *a.as<Numbers>() < *b.as<Numbers>();
}

// The position of each row's parent; rows.size() for a row that has none.
std::vector<std::size_t> parent_positions(const std::vector<Row>& rows) {
  std::vector<std::size_t> parents, path;
  for (const Row& row : rows) {
    path.resize(row.depth);
    parents.push_back(path.empty() ? rows.size() : path.back());
    path.push_back(parents.size() - 1);
  }
  return parents;
}

}  // namespace

Value::Value(double number) {
  if (std::isfinite(number)) emplace<double>(number);
}

Value::Value(Members members) : variant(std::make_shared<Members>(std::move(members))) {}

Value::Value(Objects objects) : variant(std::make_shared<Objects>(std::move(objects))) {}

std::optional<double> Value::number() const {
  if (const auto* real = as<double>()) return *real;
  if (const auto* integer = as<std::int64_t>()) return static_cast<double>(*integer);
  if (const auto* flag = as<bool>()) return *flag ? 1 : 0;
  return std::nullopt;
}

std::string plain_text(const Value& value) {
  if (const auto* real = value.as<double>()) {
    std::array<char, 32> digits{};
    return {digits.data(),
            std::to_chars(digits.begin(), digits.end(), *real, std::chars_format::general, 9).ptr};
  }
  if (const auto* integer = value.as<std::int64_t>()) return std::to_string(*integer);
  if (const auto* flag = value.as<bool>()) return *flag ? "true" : "false";
  if (const auto* text = value.as<std::string>()) return *text;
  if (const auto* words = value.as<Words>()) return shell_command(*words);
  if (const auto* numbers = value.as<Numbers>()) return analysis::number_list(*numbers);
  std::string text;
  // Only their values, as in "8:100 64:2".
  for (std::size_t i = 0; value.as<Objects>() != nullptr && i < value.as<Objects>()->size(); ++i) {
    const char* separator = i > 0 ? " " : "";
    for (const Member& member : (*value.as<Objects>())[i])
      text += std::exchange(separator, ":") + plain_text(member.value);
  }
  if (const auto* members = value.as<Members>()) {
    for (const auto& [name, held] : *members)
      text += fmt::format("{}{}={}", text.empty() ? "" : "; ", name, plain_text(held));
  }
  return text;
}

std::string Column::full_key() const {
  return (group.empty() ? "" : group + '.') + (item.empty() ? "" : item + '.') + key;
}

std::string Column::heading() const {
  const char* suffix = unit == Unit::percent        ? " %"
                       : unit == Unit::seconds      ? " (s)"
                       : unit == Unit::microseconds ? " (us)"
                                                    : "";
  return (item.empty() ? "" : item + ' ') + title + suffix;
}

const Column& Table::column(std::string_view full_key) const {
  const auto found = std::ranges::find(columns, full_key, &Column::full_key);
  if (found == columns.end()) fail_on_column(*this, full_key);
  return *found;
}

bool Table::has_column(std::string_view full_key) const {
  return std::ranges::count(columns, full_key, &Column::full_key) > 0;
}

Record::Record(std::string table_key, std::string table_title)
    : Table{
          .key = std::move(table_key), .title = std::move(table_title), .is_record = true, .rows = {Row{}}} {}

void Record::add(Column definition, Value value) {
  definition.value = [value = std::move(value)](std::uint32_t) { return value; };
  columns.push_back(std::move(definition));
}

void sort_rows(Table& table, const Column& column, bool reverse) {
  const std::vector<Row> rows = std::move(table.rows);
  const std::vector<std::size_t> parents = parent_positions(rows);
  std::vector<Value> values;
  std::vector<std::vector<std::size_t>> children(rows.size() + 1);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    values.push_back(column.value(rows[i].index));
    children[parents[i]].push_back(i);
  }
  const bool descending = (column.unit > Unit::id) != reverse;
  const auto before = [&](std::size_t a, std::size_t b) {
    if (!values[a].known() || !values[b].known()) return values[a].known();
    return descending ? ascends(values[b], values[a]) : ascends(values[a], values[b]);
  };
  table.rows.clear();
  for (std::vector<std::size_t> pending{rows.size()}; !pending.empty();) {
    const std::size_t next = pending.back();
    pending.pop_back();
    if (next < rows.size()) table.rows.push_back(rows[next]);
    std::ranges::stable_sort(children[next], before);
    pending.insert(pending.end(), children[next].rbegin(), children[next].rend());
  }
}

void keep_rows(Table& table, const std::function<bool(const Row&)>& matches) {
  const std::vector<Row> rows = std::move(table.rows);
  const std::vector<std::size_t> parents = parent_positions(rows);
  std::vector<bool> kept(rows.size() + 1);
  for (std::size_t i = 0; i < rows.size(); ++i) kept[i] = kept[parents[i]] || matches(rows[i]);
  for (std::size_t i = rows.size(); i-- > 0;) {
    if (kept[i]) kept[parents[i]] = true;
  }
  table.rows.clear();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (kept[i]) table.rows.push_back(rows[i]);
  }
}

std::size_t limit_rows(Table& table, std::size_t count) {
  std::size_t seen = 0;
  std::size_t kept = 0;
  for (const Row& row : table.rows) {
    seen += row.depth == 0 ? 1 : 0;
    kept += seen <= count ? 1 : 0;
  }
  table.rows.resize(kept);
  return seen - std::min(seen, count);
}

void limit_depth(Table& table, std::uint32_t levels) {
  std::erase_if(table.rows, [&](const Row& row) { return row.depth >= levels; });
}

void choose_columns(Table& table, const std::vector<std::string>& keys, bool keeps_usual) {
  std::vector<Column> chosen;
  const auto names = [](const std::string& key, const Column& column) {
    return key == "all" || key == column.full_key() || (!column.group.empty() && key == column.group) ||
           (!column.item.empty() && key == column.key);
  };
  for (const std::string& key : keys) {
    if (std::ranges::none_of(table.columns, [&](const Column& column) { return names(key, column); })) {
      fail_on_column(table, key);
    }
  }
  for (Column& column : table.columns) {
    const bool named = std::ranges::any_of(keys, [&](const std::string& key) { return names(key, column); });
    if (named) column.show = column.is_data() ? Show::always : Show::label;
    if (keeps_usual || column.show == Show::always || column.show == Show::label)
      chosen.push_back(std::move(column));
  }
  table.columns = std::move(chosen);
}

}  // namespace ov::report
