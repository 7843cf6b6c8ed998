// Python's part of one thread's stack walk. docs/python.md says how the pieces in this folder fit together.
#pragma once

#include "sampler/process.h"

namespace ov::sampler {
struct Thread;
}

namespace ov::sampler::python {

// A part of the Thread that it is given. Its memory is mapped when the thread first meets Python.
class Stack {
 public:
  // Unwinder::walk, with the Python frames of `owner`, which is `thread` or the opener of its OpenMP region.
  WalkEnd walk(Thread& thread, const Thread& owner, Walk& walk, Path& path, const SignalsBlocked&);

  // The members of a region's team can't ask for their opener's state, so the opener leaves it here.
  void open_region(const Process& process) {
    if (process.python.is_ready())
      region_state_.store(process.python.state_by_key(), std::memory_order_relaxed);
  }

  // A hash of the thread's Python frames and their positions, or 0 if it has none. For wrappers that count
  // by call site: all of mpi4py's calls come from the same few native ones.
  std::uint64_t call_path_key(Thread& thread, const Process& process) {
    return process.python.is_ready() ? hash_frames(thread) : 0;
  }

  // Whether call_path_key has used up its budget: 10 ms, and then 1% of the time. Without the GIL, a deep
  // stack takes one system call for each frame. Doing that at every wait for the GIL holds up other threads.
  bool is_key_too_slow() { return paid_until_.load(std::memory_order_relaxed) != 0 && is_in_debt(); }

  void prefetch() const;

 private:
  struct Workspace;

  WalkEnd add_frames(Thread& thread, const Thread& owner, Walk& walk, WalkEnd end, Path& path,
                     std::uint32_t fold_from);
  Workspace* workspace();
  std::uint64_t own_state(Interpreter& interpreter, bool may_search);
  std::uint64_t hash_frames(Thread& thread);
  void charge(Nanos cost);
  bool is_in_debt();

  std::atomic<Workspace*> workspace_;
  std::atomic<std::uint64_t> checked_state_;
  std::atomic<std::uint64_t> region_state_;
  std::atomic<Nanos> paid_until_;  // 0 if no slow read is still being paid for.
};

}  // namespace ov::sampler::python
