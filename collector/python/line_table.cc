#include "collector/python/line_table.h"

#include <algorithm>

namespace ov::collector {
namespace {

// Six bits to a byte, the lowest first. The lowest bit of the result is its sign.
std::int64_t signed_varint(std::string_view bytes) {
  std::int64_t value = 0;
  for (std::size_t index = 0; index < std::min<std::size_t>(bytes.size(), 6); ++index) {
    value |= std::int64_t{bytes[index] & 63} << 6 * index;
    if ((bytes[index] & 64) == 0) break;
  }
  return value % 2 != 0 ? -(value / 2) : value / 2;
}

}  // namespace

PythonLines::PythonLines(sampler::LineTable format, std::string_view table, std::uint32_t first_line) {
  if (format == sampler::LineTable::python_3_11) {
    read_locations(table, first_line);
  } else {
    read_pairs(table, first_line, format == sampler::LineTable::python_3_9);
  }
}

void PythonLines::add(std::uint64_t end, std::int64_t line) {
  const auto known = static_cast<std::uint32_t>(line > 0 && line <= INT32_MAX ? line : 0);
  if (!runs_.empty() && runs_.back().line == known) runs_.pop_back();
  runs_.push_back({end, known});
}

// Each pair is a number of bytes and a change of line. The change comes after those bytes in 3.9, and before
// them in 3.10, where -128 means no line.
void PythonLines::read_pairs(std::string_view table, std::int64_t line, bool is_3_9) {
  std::uint64_t bytes = 0;
  for (; table.size() >= 2; table.remove_prefix(2)) {
    const auto change = static_cast<std::int8_t>(table[1]);
    bytes += static_cast<std::uint8_t>(table[0]);
    if (!is_3_9 && change != INT8_MIN) line += change;
    add((bytes + 1) / 2, line);
    if (is_3_9) line += change;
  }
  if (is_3_9) add(UINT64_MAX, line);
}

// Only an entry's first byte has its top bit set. That byte holds a form and a length.
void PythonLines::read_locations(std::string_view table, std::int64_t line) {
  constexpr int one_line = 10, no_columns = 13, long_form = 14;
  std::uint64_t end = 0;
  for (std::size_t index = 0; index < table.size(); ++index) {
    const auto first = static_cast<std::uint8_t>(table[index]);
    if (first < 128) continue;
    const int form = first >> 3 & 15;
    if (form >= one_line && form < no_columns) line += form - one_line;
    if (form == no_columns || form == long_form) line += signed_varint(table.substr(index + 1));
    end += (first & 7) + 1;
    add(end, line);
  }
}

std::uint32_t PythonLines::at(std::uint32_t position) const {
  const auto run = std::ranges::upper_bound(runs_, position, {}, &Run::end);
  return run != runs_.end() ? run->line : 0;
}

}  // namespace ov::collector
