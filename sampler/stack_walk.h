// From a thread's registers to a node of the calling-context tree.
#pragma once

#include "sampler/process.h"
#include "sampler/python/stack.h"

namespace ov::sampler {

struct Thread;

// A part of the Thread that it is given. The last stack is kept, since the next mostly begins the same way.
class StackWalk {
 public:
  void start() { debt_ = last_sampled_ = 0; }

  // Unwinds, and returns the node of the innermost frame, or 0 if there is none to be had. `leaf`, if not 0,
  // is a function to put under that frame. Must run on the thread's work stack.
  std::uint32_t locate(Thread& thread, const arch::Registers& registers, std::uint64_t leaf,
                       const SignalsBlocked&);

  const Path& last_path() const { return paths_[last_path_]; }

  // Starts to fetch the memory that the next walk is likely to need.
  void prefetch() const;

  // Whether any thread that used this object has walked its stack.
  bool has_run() const { return has_run_; }
  void forget_run() { has_run_ = false; }

  python::Stack python;

 private:
  std::uint32_t descend(Segment& segment, std::uint32_t node, Path& path, std::uint32_t depth);
  std::uint32_t region_node(Thread& thread, Path& path, const SignalsBlocked&);
  std::uint32_t unwind_opener(Thread& thread, Membership team, std::uint32_t outer_node, Path& path,
                              const SignalsBlocked&);

  bool has_run_;
  std::int64_t debt_;  // Unwinding time beyond what the thread can afford.
  std::uint32_t last_path_, last_base_, last_sampled_;
  PrefetchList prefetch_list_;
  Path paths_[2];
};

}  // namespace ov::sampler
