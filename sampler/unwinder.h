// Whole stacks without frame pointers.
//
// A walk follows cached rules, a few loads a frame. A miss asks libunwind under a lock that only handlers and
// our own wrappers take. A stack with a frame that no rule fits is walked again by libunwind, step by step.
#pragma once

#include "sampler/modules.h"
#include "sampler/rule_cache.h"
#include "sampler/stack.h"

namespace ov::sampler {

// A stack, innermost frame first.
class Path {
 public:
  static constexpr std::uint32_t capacity = 1024;

  void clear(bool fold_all) {
    size_ = 0;
    fold_from_ = fold_all ? 1 : capacity / 4;
  }
  // False if the path is full. Once it is long, a frame that closes a cycle of calls removes the cycle.
  bool push(const Frame& frame) {
    if (size_ >= fold_from_ && fold(frame)) return true;
    if (size_ == capacity) return false;
    frames_[size_++] = frame;
    return true;
  }

  void rewind(std::uint32_t size) { size_ = size; }

  std::uint32_t size() const { return size_; }
  Frame& from_root(std::uint32_t depth) { return frames_[size_ - 1 - depth]; }

 private:
  bool fold(const Frame& frame);

  std::uint32_t size_;
  std::uint32_t fold_from_;
  Frame frames_[capacity];
};

struct Walk {
  const arch::Registers& registers;
  bool in_call;  // The pc is a return address, not an interrupted instruction.
  const StackBounds& stack;
  std::uint64_t boundary;  // If not 0, stop at the frame that has this stack pointer.
  Nanos cost = 0;          // An estimate, from the steps taken.
  PrefetchList* prefetch_list = nullptr;
};

enum class WalkEnd { root, boundary, cut, refused };

// Lives in zeroed memory.
class Unwinder {
 public:
  // Appends to `path`. `refused` means that a rule was needed while another thread was in fork.
  WalkEnd walk(Walk& walk, Path& path, Segment& segment, const SignalsBlocked&);

  // The frame for one instruction.
  Frame frame_at(std::uint64_t address, Segment& segment, const SignalsBlocked&);

  // Unwinds the calling thread a few frames, up to the one that `return_address` returns to. Without
  // `blocked` it uses cached rules only.
  bool climb_to(std::uint64_t return_address, arch::Registers& registers, const StackBounds& stack,
                Segment& segment, const SignalsBlocked* blocked);

  // Around dlclose, which unmaps tables and frees addresses for other code.
  void begin_unload();
  void end_unload(Segment& segment);
  // Around fork, which must not copy libunwind's locks while they are held.
  void begin_fork();
  void end_fork();

 private:
  struct Lookup {
    const CachedRule* entry;  // Null for an address in no module.
    bool refused;
  };

  Lookup look_up(std::uint64_t address, Segment& segment, const SignalsBlocked& blocked) {
    const CachedRule* const entry = rules_.find(address);
    return entry != nullptr ? Lookup{entry, false} : learn(address, segment, blocked);
  }
  Lookup learn(std::uint64_t address, Segment& segment, const SignalsBlocked&);
  bool is_fork_under_way() const;
  Frame frame_of(const CachedRule* entry, std::uint64_t address) const;
  WalkEnd follow(Walk& walk, Path& path, bool exactly, bool& needs_exact, Segment& segment,
                 const SignalsBlocked&);
  bool step_exactly(std::uint32_t module, std::uint64_t address, arch::Registers& registers,
                    StackReader& stack, bool& interrupted, const SignalsBlocked&);

  Mutex mutex_;
  std::atomic<int> forks_;
  std::atomic<int> unloads_;
  ModuleTable modules_;
  RuleCache rules_;
};

}  // namespace ov::sampler
