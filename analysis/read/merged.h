// The sums of a whole experiment, as ovcollect-merge leaves them in its folder for later reports.
#pragma once

#include "analysis/read/experiment.h"

namespace ov::analysis {

struct Merged {
  std::uint64_t sources = 0;    // From describe_sources.
  std::vector<Naming> namings;  // What the code table needs, beyond the hosts' own names, to fit the sums.
  Sums sums;

  static void fields(auto& self, auto&& field) {
    field(1, self.sources);
    field(2, self.namings);
    field(3, self.sums);
  }
};

// A hash of our version, and of the name, size and modification time of each file that sums depend on.
std::uint64_t describe_sources(const std::filesystem::path& folder);

// Throws profile::Error.
void write_merged(const std::filesystem::path& folder, Clock clock, const Merged& merged);

// The stored sums, if there are any for these options. Ones that are stale or damaged add a warning instead.
std::optional<Sums> read_merged(Experiment& experiment, const Options& options);

}  // namespace ov::analysis
