// Findings about threads that wait for one another.
#pragma once

#include "analysis/findings/findings.h"

namespace ov::analysis {

// In an OpenMP program. Its figures are those of Model::openmp.
struct SerialSection {
  static constexpr std::string_view id = "serial_section";
  static void find(const Model& model, Proposals& proposals);
};

// Without OpenMP: the main thread works before or after the workers that it starts.
struct SerialMainThread {
  static constexpr std::string_view id = "serial_section";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t thread = 0;  // Into Workers::threads.
};

struct RegionImbalance {
  static constexpr std::string_view id = "thread_imbalance";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t region = 0;  // The one with most waiting, into OpenMp::regions.
};

// Without OpenMP.
struct ThreadImbalance {
  static constexpr std::string_view id = "thread_imbalance";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t busiest = 0;  // Into Workers::threads, as is the next.
  std::uint32_t least_busy = 0;
};

}  // namespace ov::analysis
