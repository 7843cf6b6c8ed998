// How a record says what it stores. Each one lists its fields once, by number, in fields(); the writer and
// the reader both walk that list. A number is never reused, and a reader skips the numbers it doesn't know.
//
// A field is an integer, bool, enum, double, string, another record, an optional of one of those (absent
// means unknown), a vector of them, or a Table.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

namespace ov::profile {

using Micros = std::uint64_t;

// Marks an index that refers to nothing.
inline constexpr std::uint32_t none = UINT32_MAX;

// Rows whose fields are all integers or enums. Stored column by column, which is compact and quick to read.
template <class Row>
struct Table : std::vector<Row> {
  using std::vector<Row>::vector;
};

// A third argument for a Table's column whose neighbours are close: it is stored as differences.
struct Differences {};

// A failure that the user can act on. Its text is one line, with the cause and the remedy.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace ov::profile
