// Attributes a call path's time: to which function, category, MPI call and OpenMP region it belongs, and how
// the call tree shows it.
//
// docs/metrics.md states the rules from the sampled frame upwards. Here each path is worked out from its
// caller's attribution and one more frame, so a deep path costs no more than a shallow one.
#pragma once

#include <span>

#include "analysis/read/code_table.h"

namespace ov::analysis {

// How a path extends its parent.
enum class Step : std::uint8_t {
  root,
  kernel,   // Stands for kernel time with no caller.
  blocked,  // Likewise for blocked time.
  truncated,
  region,
  site,
  hidden,  // A frame of the profiler's own. Its time goes to its caller.
  generated,
  unnamed,  // An address that the code table lacks.
  // CPU time that only the process's clock shows.
  process_start,
  process_exit,
  not_sampled,
};

// How the call tree shows the last frame of a path.
enum class Shown : std::uint8_t {
  frame,      // As its function, and its inlined calls.
  hidden,     // As its parent.
  leaf,       // As its parent; but its own time is in a frame of its function.
  marker,     // As a frame that is no function.
  region,     // As the caller of the OpenMP runtime.
  in_region,  // As its parent; but its own time is waiting.
  idle,       // As its parent; but its own time is that of a worker between regions.
};

struct PathAttribution {
  std::uint32_t function = CodeTable::unknown_function;
  std::uint32_t site = none;
  std::uint32_t own_site = none;       // The innermost site in application code.
  std::uint32_t users_site = none;     // The same, but outside libraries that call MPI for the application.
  std::uint32_t python_site = none;    // The innermost Python line.
  std::uint32_t mpi_call = none;       // The outermost MPI call below application code.
  std::uint32_t region = none;         // The site of the outermost OpenMP region.
  std::uint32_t before_openmp = 0;     // The innermost path that is not inside the OpenMP runtime.
  std::uint32_t static_module = none;  // Where a statically linked MPI or I/O library was entered.
  // If the last frame is a named region: the function that opened it, which the next frame carries on.
  std::uint32_t opener = none;
  Category category = Category::others;
  Category kernel_category = Category::others;  // For kernel and blocked time.
  // The category of a library that the application called, which takes the time of all that it calls in turn.
  // For example, malloc under MPI_Send counts as MPI. `exe` means that there is no such library.
  Category claim = Category::exe;
  Shown shown = Shown::hidden;
  bool starting = true;  // Nothing but the start of a thread, or of a team member, has run yet.
  bool in_runtime = false;
  bool complete = true;
  bool is_named_region = false;  // Of the last frame, as is the next.
  bool resumes_opener = false;   // See sampler/instances/region_frames.h.
  bool under_python = false;     // A Python function is among the callers.
  bool in_interpreter = false;   // The innermost frame is a Python function, or the interpreter's own.

  Category category_of(Metric metric) const { return metric == Metric::user ? category : kernel_category; }
};

// The attribution of the path that `step` adds after `paths[parent]`. It will be paths[paths.size()].
PathAttribution extend(const CodeTable& code, std::span<const PathAttribution> paths, std::uint32_t parent,
                       Step step, std::uint32_t site);

}  // namespace ov::analysis
