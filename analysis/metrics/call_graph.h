// Who calls whom, read from the call tree. Unlike Model::functions, it has the functions that were inlined.
#pragma once

#include "analysis/model.h"

namespace ov::analysis {

struct Call {
  std::uint32_t routine = 0;  // The other end.
  Micros time = 0;            // The callee's, with its own callees, when called this way.
};

// A function, all the inlined copies of one in a binary, or a marker such as [OpenMP wait].
struct Routine {
  std::string name;
  FrameKind kind = FrameKind::function;
  std::uint32_t function = none;  // If it is inlined, the function that holds its hottest copy.
  Micros self = 0;                // Without callees, inlined or not. With its time in the kernel.
  Micros total = 0;               // Recursion counts once, here and in calls.
  std::vector<Call> callers;      // Hottest first.
  std::vector<Call> callees;
};

// Largest total first.
std::vector<Routine> list_routines(const Model& model);

// The nodes from main, or else from the start of the busiest threads, down through each one's hottest callee,
// for as long as that has much of the time.
std::vector<std::uint32_t> find_hot_path(const Tree& tree);

}  // namespace ov::analysis
