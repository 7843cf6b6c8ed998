#pragma once

#include "analysis/findings/findings.h"

namespace ov::analysis {

struct SmallIo {
  static constexpr std::string_view id = "small_io";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t file = 0;     // Into Io::files: the one whose small reads and writes take longest.
  std::uint32_t site = none;  // Likewise, into its sites.
};

}  // namespace ov::analysis
