// What a process tells its collector of its Python interpreter, in the header of the shared memory.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/python.h"

namespace ov::sampler::python {

// The interpreter's symbols, as addresses in its file. 0 for one that it lacks.
struct Symbols {
  std::uint64_t runtime, evaluator, version;
  // Before 3.11 no variable holds the version, so the functions that each one added tell it.
  std::uint64_t any_version, since_3_9, since_3_10;

  // `find(name)` gives an address, or 0.
  static Symbols look_up(auto find) {
    const std::uint64_t any_version = find("PyEval_EvalCode");
    if (any_version == 0) return {};
    return {find("_PyRuntime"), find("_PyEval_EvalFrameDefault"), find("Py_Version"),
            any_version,        find("PyFrame_GetCode"),          find("PyGC_IsEnabled")};
  }
};

struct SharedStatus {
  std::atomic<PythonState> state;
  std::atomic<std::uint32_t>
      version;  // As PY_VERSION_HEX. 0 before 3.9, and only major and minor before 3.11.

  // Written by the collector, for an executable that holds an interpreter and doesn't export its symbols.
  std::atomic<std::uint32_t> unexported_module;  // Plus 1.
  Symbols unexported;
};

}  // namespace ov::sampler::python
