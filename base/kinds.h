// The enumerations that the sampler records and that files store. Their values are part of the file format.
#pragma once

#include <cstdint>

namespace ov {

// What took a thread's samples. In a setting, `none` asks for the best engine that works. `perf_async` is
// found only in version 1 experiments, where `perf` was delivered by another signal.
enum class Engine : std::uint8_t { none, timer, perf_async, perf };

// Before MPI_Init returned, up to MPI_Finalize, and after it. Without MPI, all of a process is `startup`.
enum class Phase : std::uint8_t { startup, main, shutdown };

// What a node of the calling-context tree stands for.
enum class ContextKind : std::uint8_t {
  root,       // Node 0. Time charged here has no known caller.
  frame,      // An instruction: the sampled one in a leaf, the last byte of the call in a caller.
  region,     // An OpenMP region opened by the parent. Its children are each team member's own frames.
  truncated,  // Callers that could not be unwound.
  named,      // A frame that has a name and no address, such as a Python function.
  // Readers add these, for the CPU time in profile::Status. No file has them.
  process_start = 253,
  process_exit,
  not_sampled,
};

enum class NamedFrameKind : std::uint8_t { generated, python, named_region, count };

enum class ModuleRole : std::uint8_t { library, executable, vdso, profiler };

}  // namespace ov
