// The process's CPython, if it has one: the executable, or a library that is linked or loaded at any time.
//
// Each module is examined once, after it has first appeared on a stack. Nothing in the interpreter is called.
#pragma once

#include "sampler/python/layout.h"
#include "sampler/unwind/modules.h"
#include "sampler/unwind/path.h"

namespace ov::sampler::python {

// Lives in zeroed memory.
class Interpreter {
 public:
  bool is_ready() const { return stage_.load(std::memory_order_acquire) == Stage::ready; }

  // Examines the modules of the path that are new, and returns is_ready().
  bool update(Path& path, const ModuleTable& modules, Segment& segment) {
    if (is_ready() && modules.is_loaded(load_)) return true;
    bool has_news =
        is_ready() || segment.header().python.unexported_module.load(std::memory_order_relaxed) != 0;
    for (std::uint32_t depth = 0; depth < path.size(); ++depth) {
      has_news |= is_new(path.from_root(depth).location.module());
    }
    return has_news && search(path, modules, segment);
  }

  // What the calling thread has under the interpreter's pthread key: its PyThreadState, or 0.
  std::uint64_t state_by_key() const;
  // Whether there is a PyThreadState of the calling thread at that address.
  bool is_own_state(std::uint64_t state) const;
  // Looks for the key among all of the calling thread's. Returns the state, or 0.
  std::uint64_t find_key();

  // These are set once it is ready.
  Layout layout;
  std::uint32_t module;
  bool fills_module;        // It is not linked into a larger program or library.
  std::uint64_t runtime;    // The address of _PyRuntime.
  std::uint64_t evaluator;  // _PyEval_EvalFrameDefault, as Frame::function() has it.

  // These are learnt from samples.
  std::atomic<std::uint64_t> code_type;
  std::atomic<std::uint64_t> evaluator_frame_size;

 private:
  enum class Stage : std::uint8_t { absent, searching, ready };

  bool is_new(std::uint32_t number) const {
    return number < max_modules &&
           (examined_[number / 64].load(std::memory_order_relaxed) >> number % 64 & 1) == 0;
  }
  bool search(Path& path, const ModuleTable& modules, Segment& segment);
  Stage adopt(const LoadedModule& loaded, const Symbols& symbols, Segment& segment);

  std::atomic<Stage> stage_;
  std::atomic<std::uint32_t> key_;  // Plus 1.
  LoadId load_;
  std::atomic<std::uint64_t> examined_[max_modules / 64];  // A bit for each module.
};

}  // namespace ov::sampler::python
