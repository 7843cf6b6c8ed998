// How the library and the settings reach every rank, on every host.
//
// Most launchers pass their whole environment on. Open MPI takes only OMPI_* variables to other hosts, and
// its own ways to add more clash with the user's -x. So each of our variables gets a twin named
// OMPI_OVCOLLECT_*, and Open MPI is told to put ovcollect-agent before each rank's command, which turns the
// twins back.
#pragma once

#include <filesystem>
#include <string>

#include "launcher/collect/options.h"

namespace ov::launcher {

// Adds the library to this process's LD_PRELOAD, before the user's own.
void preload(const std::string& library);

// Prepares the environment for any launcher that `command` may start. Call it after every OVCOLLECT_*
// variable is set. `folder` is a plain path to the library's. An agent named in `command` is replaced there,
// and chained.
void forward_to_ranks(const std::filesystem::path& folder, Words& command);

// The agent's half. Restores the environment, and returns the command to run in place of `rank_command`.
Words receive_at_rank(Words rank_command);

}  // namespace ov::launcher
