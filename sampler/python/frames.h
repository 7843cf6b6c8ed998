// A thread's Python frames, read while the thread may be between any two of its instructions.
//
// The innermost frame can then be half built or half torn down, and its links stale. So a pointer is followed
// directly only where something else shows that its target is alive:
//
//   - a frame lies in a chunk of the thread's data stack, on its native stack, or in a generator that the
//     thread's chain of handled exceptions shows to be running;
//   - a code object belongs to such a frame, has been seen before, and holds the frame's instruction;
//   - the innermost frame has started to run and has not ended. Otherwise it and its caller are in doubt.
//
// Up to 3.10 a frame is whole before it is linked, and unlinked before it is freed. All else goes through the
// checks of memory.h.
#pragma once

#include <span>

#include "sampler/names/record.h"
#include "sampler/python/code_names.h"
#include "sampler/unwind/stack.h"

namespace ov::sampler::python {

struct PythonFrame {
  static constexpr std::uint64_t unmarked = ~std::uint64_t{0} - 1;

  NamedPosition named;
  // From 3.11, an address in the native frame of the call of the evaluation function that runs this frame.
  std::uint64_t marker = unmarked;
};

struct FrameSource {
  std::uint64_t state;           // The PyThreadState.
  bool must_copy;                // See memory.h.
  StackBounds stack;             // The part of the native stack that is in use, if it can be read directly.
  bool is_first_thread = false;  // It started the interpreter, and so never has to copy.
};

// Lives in zeroed memory.
class FrameReader {
 public:
  // Innermost first. Empty if the thread runs no Python code, or its frames make no sense.
  std::span<PythonFrame> read(const FrameSource& source, Interpreter& interpreter, Segment& segment);

  // Whether the last read reached the outermost frame.
  bool is_whole() const { return is_whole_; }
  // An estimate of what the last read took.
  Nanos cost() const { return steps_ * 20 + memory_.kernel_cost(); }
  void prefetch() const { memory_.prefetch(); }

 private:
  static constexpr std::uint32_t capacity = 512;

  class Walker;

  void push(const PythonFrame& frame);

  std::uint32_t size_, steps_;
  bool is_whole_;
  PythonFrame frames_[capacity];
  CodeNames names_;
  Memory memory_;
};

}  // namespace ov::sampler::python
