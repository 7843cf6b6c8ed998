#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/metrics.h"
#include "base/text.h"
#include "profile/schema.h"

namespace ov::analysis {

using ov::index;
using profile::Micros;
using profile::none;

// Indexes into Model::categories. The user's own follow these.
enum class Category : std::uint8_t {
  exe,
  mpi,
  omp,
  math,
  system,
  pthread,
  io,
  string,
  memory,
  others,
  python
};

inline constexpr std::array<std::string_view, 11> category_names{
    "Exe", "MPI", "OMP", "Math", "System", "Pthread", "IO", "String", "Memory", "Others", "Python"};

constexpr std::size_t index(Category category) {
  return static_cast<std::size_t>(category);
}

using CategoryTimes = std::vector<Micros>;   // As long as Model::categories.
using Amounts = std::vector<std::uint64_t>;  // As long as Model::metrics.

// These two give 0 if the whole is 0.
inline double share_of(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

inline double percent(double part, double whole) {
  return whole > 0 ? 100 * part / whole : 0;
}

// Whether `part` is at least this share of `whole`.
inline bool reaches(double part, double share, double whole) {
  return part >= share * whole;
}

// How far `a` exceeds `b`, or 0.
inline Micros excess(Micros a, Micros b) {
  return a > b ? a - b : 0;
}

// "0-3,8,10-11" for ascending numbers. Past `max_runs` runs it ends in ",...".
std::string number_list(const std::vector<std::uint32_t>& numbers, std::size_t max_runs = SIZE_MAX);

// "850 us", "12.3 ms", "4.56 s".
std::string duration_text(double micros);

}  // namespace ov::analysis
