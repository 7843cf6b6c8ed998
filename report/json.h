#pragma once

#include <string_view>
#include <vector>

#include "report/output.h"
#include "report/table.h"

namespace ov::report {

// Writes JSON as it goes, since a document of 100,000 threads is too large to build first. Each object in an
// array starts a line, so that grep finds a row.
class JsonWriter {
 public:
  explicit JsonWriter(Output& output) : output_(output) {}

  void begin_object();
  void begin_array();
  void end();  // Of the innermost object or array.
  JsonWriter& key(std::string_view name);
  void value(const Value& value);  // Fractions keep nine digits.

  // Writes a table as a member of the open object.
  void member(const Table& table);
  // Writes a row's columns as members of the open object.
  void members(const Table& table, const Row& row);

 private:
  void separate(bool new_line);
  void string(std::string_view text);
  void rows(const Table& table);

  Output& output_;
  std::vector<char> closers_;
  bool first_ = true;
  bool after_key_ = false;
};

}  // namespace ov::report
