#include "report/json.h"

#include <algorithm>
#include <utility>

#include "report/strings.h"

namespace ov::report {

void JsonWriter::separate(bool new_line) {
  const bool first = std::exchange(first_, false);
  if (std::exchange(after_key_, false) || closers_.empty()) return;
  if (!first) output_.write(",");
  if (new_line) output_.write("\n");
}

void JsonWriter::begin_object() {
  separate(true);
  output_.write("{");
  closers_.push_back('}');
  first_ = true;
}

void JsonWriter::begin_array() {
  separate(false);
  output_.write("[");
  closers_.push_back(']');
  first_ = true;
}

void JsonWriter::end() {
  output_.write({&closers_.back(), 1});
  closers_.pop_back();
  first_ = false;
  if (closers_.empty()) output_.write("\n");
}

JsonWriter& JsonWriter::key(std::string_view name) {
  separate(closers_.size() == 1);
  string(name);
  output_.write(":");
  after_key_ = true;
  return *this;
}

void JsonWriter::string(std::string_view text) {
  const auto is_special = [](unsigned char byte) { return byte < ' ' || byte == '"' || byte == '\\'; };
  output_.write("\"");
  if (std::ranges::none_of(text, [&](unsigned char byte) { return is_special(byte) || byte >= 0x7f; })) {
    output_.write(text);
  } else {
    for (const char byte : valid_utf8(text)) {
      if (byte == '"' || byte == '\\') {
        output_.print("\\{}", byte);
      } else if (is_special(byte) || byte == 0x7f) {
        output_.print("\\u{:04x}", int{byte});
      } else {
        output_.write({&byte, 1});
      }
    }
  }
  output_.write("\"");
}

void JsonWriter::value(const Value& value) {
  const auto array = [&](const auto& elements) {
    begin_array();
    for (const auto& element : elements) this->value(element);
    end();
  };
  if (const auto* words = value.as<Words>()) return array(*words);
  if (const auto* numbers = value.as<Numbers>()) return array(*numbers);
  if (const auto* objects = value.as<Objects>()) return array(*objects);
  if (const auto* object = value.as<Members>()) {
    begin_object();
    for (const auto& [name, held] : *object) key(name).value(held);
    return end();
  }
  separate(false);
  if (const auto* text = value.as<std::string>()) return string(*text);
  output_.write(value.known() ? plain_text(value) : "null");
}

void JsonWriter::members(const Table& table, const Row& row) {
  const std::size_t level = closers_.size();
  const Column* previous = nullptr;
  for (const Column& column : table.columns) {
    if (!column.is_data()) continue;
    const Value cell = column.value(row.index);
    if (cell.as<Absent>() != nullptr) continue;
    const bool same_group = previous != nullptr && previous->group == column.group;
    if (!same_group) {
      while (closers_.size() > level) end();
      if (!column.item.empty()) key(column.group).begin_array();
      if (column.item.empty() && !column.group.empty()) key(column.group);
      if (!column.group.empty()) begin_object();
    } else if (previous->item != column.item) {
      end();
      begin_object();
    }
    key(column.key).value(cell);
    previous = &column;
  }
  while (closers_.size() > level) end();
}

void JsonWriter::rows(const Table& table) {
  const std::vector<std::string>& keys = table.children_keys;
  const auto children_key = [&](std::size_t depth) {
    return keys.empty() ? std::string_view() : keys[std::min(depth, keys.size() - 1)];
  };
  begin_array();
  const std::size_t level = closers_.size();
  for (const Row& row : table.rows) {
    while (closers_.size() > level + 2 * std::size_t{row.depth}) end();
    begin_object();
    members(table, row);
    if (children_key(row.depth).empty()) {
      end();
    } else {
      key(children_key(row.depth)).begin_array();
    }
  }
  while (closers_.size() >= level) end();
}

void JsonWriter::member(const Table& table) {
  if (!table.key.empty()) key(table.key);
  if (!table.is_record) return table.is_unknown ? value({}) : rows(table);
  if (!table.key.empty()) begin_object();
  members(table, table.rows.front());
  if (!table.key.empty()) end();
}

}  // namespace ov::report
