// A run's functions and loops as the user wrote them, so that runs of different builds can be compared.
//
// One build inlines a function that another calls, clones it, moves its loop into an OpenMP body, or splits a
// loop into a vector part and a remainder. Where the builds of a binary differ, those are undone here. A
// binary that is the same in every run keeps the functions and loops that a report on one run shows.
#pragma once

#include <map>

#include "analysis/model.h"

namespace ov::analysis {

// Its functions and loops refer to one another, and to the model's modules and files.
struct SourceProfile {
  std::vector<Function> functions;
  std::vector<Loop> loops;  // Parents come first.
  // For each of those, the model's function or loop that has its machine code, or the first part of it.
  std::vector<std::uint32_t> model_functions;
  std::vector<std::uint32_t> model_loops;
  std::vector<std::uint32_t> loop_at;  // For each of the model's loops, the one here that it is a part of.
  // For each function, the time of the inlined callees that are counted as part of it.
  std::vector<std::map<std::string, Micros>> inlined;
  // For each frame of the model's tree, the function that it stands for, or `none`.
  std::vector<std::uint32_t> frames;
};

// The models need Model::inlining.
std::vector<SourceProfile> source_profiles(std::span<const Model* const> models);

}  // namespace ov::analysis
