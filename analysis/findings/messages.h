// Findings that rest on MPI's counted calls.
#pragma once

#include "analysis/findings/findings.h"

namespace ov::analysis {

// Its evidence is the first of Mpi::delays.
struct LateRank {
  static constexpr std::string_view id = "late_rank";
  static void find(const Model& model, Proposals& proposals);
};

struct MessageSite {
  std::uint32_t call = none;  // Into Mpi::calls.
  std::uint32_t site = none;  // Into its sites, or `none` if the caller is unknown.
};

struct SmallMessages : MessageSite {
  static constexpr std::string_view id = "small_messages";
  static void find(const Model& model, Proposals& proposals);
};

struct LargeMessages : MessageSite {
  static constexpr std::string_view id = "large_messages";
  static void find(const Model& model, Proposals& proposals);
};

}  // namespace ov::analysis
