// From the name that a user typed to those in the profile.
#pragma once

#include <map>
#include <set>

#include "analysis/model/basics.h"

namespace ov::analysis {

// The frames that were on some stack, by name, each with the time under it.
struct FrameNames {
  std::map<std::string, Micros> functions;  // Inlined ones too.
  std::map<std::string, Micros> regions;
  std::set<std::string> out_of_line;  // The functions that are not only inlined.
};

// The functions that `wanted` names, in order. The first of these rules that matches any decides:
//
//   1. The full name: `ns::Grid<3>::solve(int)`.
//   2. Without parameters, and then also without template arguments: `ns::Grid<3>::solve`, `ns::Grid::solve`.
//   3. Its last parts: `Grid::solve`, `solve`.
//   4. The same, in any case and with any trailing underscore, as Fortran has them.
//   5. A shell pattern: `*solve*`.
//
// GCC names the inlined copies of a static C++ function `solve`, and the others `solve(int)`. Either name
// gives both. A function's OpenMP bodies go with it. Throws profile::Error, with a suggestion, if none
// matches.
std::vector<std::string> match_functions(const std::string& wanted, const FrameNames& names,
                                         const std::string& folder);

// Throws likewise unless there is a region of exactly this name.
void expect_region(const std::string& wanted, const FrameNames& names, const std::string& folder);

}  // namespace ov::analysis
