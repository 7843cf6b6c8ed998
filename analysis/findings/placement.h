// Findings about where threads run, and what they compete with there.
#pragma once

#include "analysis/findings/findings.h"

namespace ov::analysis {

struct SharedCores {
  static constexpr std::string_view id = "shared_cores";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t crowded = 0;  // Into Workers::crowded.
};

struct Oversubscribed {
  static constexpr std::string_view id = "oversubscribed";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t thread = 0;  // Into Workers::threads.
};

struct BusyHelper {
  static constexpr std::string_view id = "busy_helper";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t helper = 0;  // Into Workers::threads, as is the next.
  std::uint32_t worker = 0;  // The one that waited longest for a CPU.
};

struct Migrations {
  static constexpr std::string_view id = "migrations";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t thread = 0;  // Into Workers::threads.
};

}  // namespace ov::analysis
