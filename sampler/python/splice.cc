#include "sampler/python/splice.h"

#include "sampler/names/table.h"

namespace ov::sampler::python {
namespace {

// Gives markers to the frames of 3.9 and 3.10.
//
// The compiler moves the evaluation function's rare cases into a separate piece, which a stripped interpreter
// doesn't name. If calls are missing, those frames of the interpreter that have the same size are taken too.
void count_off(const Stacks& stacks, Interpreter& interpreter) {
  const std::span<const Frame> native = stacks.native;
  const auto size_of = [&](std::size_t index) {
    return index + 1 < native.size() ? native[index + 1].sp - native[index].sp : 0;
  };
  std::uint64_t frame_size = 0;
  const auto is_call = [&](std::size_t index) {
    return native[index].function() == interpreter.evaluator ||
           (frame_size != 0 && native[index].location.module() == interpreter.module &&
            size_of(index) == frame_size);
  };
  std::size_t calls = 0, outermost = 0;
  const auto count = [&] {
    calls = 0;
    for (std::size_t index = 0; index < native.size(); ++index) {
      if (!is_call(index)) continue;
      ++calls;
      outermost = index;
    }
  };
  count();
  if (outermost > 0 && interpreter.evaluator_frame_size.load(std::memory_order_relaxed) == 0) {
    interpreter.evaluator_frame_size = size_of(outermost);
  }
  if (calls < stacks.python.size()) {
    frame_size = interpreter.evaluator_frame_size.load(std::memory_order_relaxed);
    count();
  }

  // The innermost call may not have linked its frame yet, so the count is from the root if that was reached.
  const std::size_t frames = stacks.python.size();
  std::size_t next = 0;
  for (std::size_t index = 0; index < native.size(); ++index) {
    if (!is_call(index)) continue;
    --calls;
    const std::size_t end =
        stacks.reaches_root ? frames - std::min(frames, calls) : std::min(frames, next + 1);
    for (; next < end; ++next) stacks.python[next].marker = native[index].sp;
  }
}

}  // namespace

void splice(const Stacks& stacks, Interpreter& interpreter, Path& path) {
  if (!interpreter.layout.has_data_stack()) count_off(stacks, interpreter);
  std::size_t next = 0;
  const auto has_frame_below = [&](std::uint64_t address) {
    return next < stacks.python.size() && stacks.python[next].marker < address;
  };
  const auto push_frames_below = [&](std::uint64_t address) {
    for (; has_frame_below(address); ++next) path.push(named_frame(stacks.python[next].named));
  };

  for (std::size_t index = 0; index < stacks.native.size(); ++index) {
    const Frame& frame = stacks.native[index];
    if (frame.location.module() == interpreter.module) {
      const bool is_last = index + 1 == stacks.native.size();
      const std::uint64_t end = is_last ? frame.sp : stacks.native[index + 1].sp;
      if (has_frame_below(end)) {
        push_frames_below(end);
        continue;
      }
      if (interpreter.fills_module && next > 0 && has_frame_below(stacks.limit)) continue;
    }
    path.push(frame);
  }
  // Where the native stack is cut short, as in generated code, the Python callers are still known.
  if (!stacks.reaches_root) push_frames_below(stacks.limit);
}

}  // namespace ov::sampler::python
