// Walks a stack from a set of registers to its outermost frame, in a signal handler.
//
// For each frame the unwinder needs a rule that gives the caller's registers. It takes the first of these:
//
//   1. the cache, at a few loads a frame                 rule_cache.h
//   2. the module's .eh_frame, then its .debug_frame     cfi.h, debug_frame.h
//   3. the function's own instructions                   scan.h
//   4. the frame pointer
//
// Nothing here takes a lock, so a walk never waits for another thread, and fork and dlclose need no guard.
#pragma once

#include "sampler/unwind/debug_frame.h"
#include "sampler/unwind/path.h"
#include "sampler/unwind/rule_cache.h"

namespace ov::sampler {

// Where on the stack a walk found its return addresses. While those words stay the same, so does the call
// path.
struct ReturnSlots {
  std::uint64_t* addresses;
  std::uint32_t capacity;
  std::uint32_t count = 0;
  bool is_complete = true;  // False if there were too many, or if the location of one is unknown.

  void add(std::uint64_t address) {
    is_complete = is_complete && address != 0 && count < capacity;
    if (is_complete) addresses[count++] = address;
  }
};

struct Walk {
  const arch::Registers& registers;
  bool in_call;  // The pc is a return address, not an interrupted instruction.
  const StackBounds& stack;
  std::uint64_t boundary;  // If not 0, stop at the frame that has this stack pointer.
  Nanos cost = 0;          // An estimate of the time that the same walk would take again.
  PrefetchList* prefetch_list = nullptr;
  ReturnSlots* return_slots = nullptr;
};

enum class WalkEnd { root, boundary, cut };

// Lives in zeroed memory. A call that takes SignalsBlocked needs some 25 KB of stack.
class Unwinder {
 public:
  // Appends to `path`.
  WalkEnd walk(Walk& walk, Path& path, Segment& segment, const SignalsBlocked&);

  // The frame for the first instruction of a function.
  Frame frame_at(std::uint64_t address, Segment& segment, const SignalsBlocked&);

  // Unwinds the calling thread a few frames, up to the one that `return_address` returns to. Without
  // `blocked` it uses cached rules only.
  bool climb_to(std::uint64_t return_address, arch::Registers& registers, const StackBounds& stack,
                Segment& segment, const SignalsBlocked* blocked);

  ModuleTable& modules() { return modules_; }

 private:
  struct Cursor;
  enum class Step { stepped, root, stuck };

  bool find_cached(Cursor& cursor, CachedRule& found, PrefetchList* prefetch_list) const;
  Frame learn(Cursor& cursor, Rule& rule, Segment& segment);
  static Rule scan(Cursor& cursor, MemoryReader& code, bool& is_lasting);
  static Step step(Cursor& cursor, const Rule& rule);
  static bool step_without_rule(Cursor& cursor);

  RuleCache rules_;
  ModuleTable modules_;
  DebugFrames debug_frames_;
};

}  // namespace ov::sampler
