#pragma once

#include <optional>
#include <string>

#include "profile/schema.h"

namespace ov::profile {

// What makes a folder an experiment, and says whose it is.
struct Manifest {
  std::uint64_t job = 0;
  std::string tool_version;
  std::string name;                      // A study's name for this run. Else empty: the folder's name serves.
  std::vector<std::string> command;      // All that was run, with any MPI launcher.
  std::vector<std::string> mpi_command;  // The launcher's part of it, where that is known.
  std::string directory;
  Micros start_unix = 0;
  std::string sample_ranks;  // As given to --sample-ranks. Empty for all.
  // Known once the command has ended, and only where ovcollect ran around it.
  std::optional<Micros> wall;
  std::optional<std::uint32_t> exit_status;  // As a shell gives it: 128 + the number of a fatal signal.

  static void fields(auto& self, auto&& field) {
    field(1, self.job);
    field(2, self.tool_version);
    field(3, self.name);
    field(4, self.command);
    field(5, self.mpi_command);
    field(6, self.directory);
    field(7, self.start_unix);
    field(8, self.sample_ranks);
    field(9, self.wall);
    field(10, self.exit_status);
  }
  bool operator==(const Manifest&) const = default;
};

}  // namespace ov::profile
