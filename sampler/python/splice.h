// Puts Python frames at their positions among the native ones.
//
// Each call of the interpreter's evaluation function is replaced by the Python frames that it runs. From 3.11
// a marker on the native stack says which those are. Before that each call runs one, so they are counted off.
// The interpreter's own frames between two Python frames are left out: they only pass the call on.
#pragma once

#include "sampler/python/frames.h"
#include "sampler/unwind/path.h"

namespace ov::sampler::python {

// Both lists have the innermost frame first.
struct Stacks {
  std::span<const Frame> native;
  std::span<PythonFrame> python;
  bool reaches_root;
  // Python frames that run at or above this address are left out. They belong to an OpenMP region's opener.
  std::uint64_t limit;
};

// Appends to `path`.
void splice(const Stacks& stacks, Interpreter& interpreter, Path& path);

}  // namespace ov::sampler::python
