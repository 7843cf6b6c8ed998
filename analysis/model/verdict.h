// What bounds a run, and what is worth fixing. There are no sentences here: report/findings/ words them.
#pragma once

#include <memory>

#include "analysis/model/workers.h"

namespace ov::analysis {

enum class Bound : std::uint8_t {
  compute,
  mpi,
  openmp,
  io,
  kernel,
  cpu_contention,
  sleep,
  processes,
  process_start,
  startup,
  unknown,
};

inline constexpr std::array<std::string_view, 11> bound_names{
    "compute", "mpi",       "openmp",        "io",      "kernel", "cpu_contention",
    "sleep",   "processes", "process_start", "startup", "unknown"};

enum class SavingBasis : std::uint8_t {
  measured,   // The run was seen to lose this time, and the fix removes its cause.
  estimated,  // It follows from measured times and an assumption, such as that work divides evenly.
};

inline constexpr std::array<std::string_view, 2> saving_basis_names{"measured", "estimated"};

// Wall time that a fix could save.
struct Saving {
  Micros time = 0;
  double pct = 0;  // Of Run::wall.
  SavingBasis basis{};
};

struct Evidence;  // One of the types in analysis/findings/kinds.h.

struct Finding {
  std::string_view id;  // Its kind's name, for scripts.
  std::shared_ptr<const Evidence> evidence;
  std::optional<Saving> saving;
};

struct Verdict {
  Bound bound = Bound::unknown;
  bool too_short = false;         // Why the bound is unknown. Otherwise too much time could not be placed.
  bool window_is_short = false;   // Much of the run is outside the window that the verdict covers.
  std::vector<Finding> findings;  // At most five, the most worthwhile first.
};

}  // namespace ov::analysis
