// Findings about MPI ranks.
#pragma once

#include "analysis/findings/findings.h"

namespace ov::analysis {

struct RankImbalance {
  static constexpr std::string_view id = "rank_imbalance";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t launch = 0;   // Into Workers::launches.
  std::uint32_t call = none;  // Where the other ranks wait, into Mpi::calls.
  bool others_end_early = false;
};

struct MpiWait {
  static constexpr std::string_view id = "mpi_wait";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t launch = 0;
  std::uint32_t call = none;    // The one with most time.
  bool ranks_left_out = false;  // Some ranks are not in the figures.
};

struct SlowStartup {
  static constexpr std::string_view id = "slow_startup";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t process = 0;  // Into Workers::processes.
  bool before_init = false;   // Over half of its start-up is before the call of MPI_Init.
};

}  // namespace ov::analysis
