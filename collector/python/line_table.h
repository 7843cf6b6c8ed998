// The line of each bytecode instruction. CPython describes the three formats in Objects/lnotab_notes.txt and
// InternalDocs/code_objects.md.
#pragma once

#include <string_view>
#include <vector>

#include "sampler/names/record.h"

namespace ov::collector {

class PythonLines {
 public:
  // A table that is damaged or cut short gives the lines up to that point.
  PythonLines(sampler::LineTable format, std::string_view table, std::uint32_t first_line);

  // `position` is in units of two bytes. An instruction with no line gets that of the one before it. 0 if it
  // is unknown.
  std::uint32_t at(std::uint32_t position) const;

 private:
  struct Run {
    std::uint64_t end;
    std::uint32_t line;
  };

  void add(std::uint64_t end, std::int64_t line);
  void read_pairs(std::string_view table, std::int64_t line, bool is_3_9);
  void read_locations(std::string_view table, std::int64_t line);

  std::vector<Run> runs_;
};

}  // namespace ov::collector
