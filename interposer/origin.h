#pragma once

#include <climits>

#include "job/launch.h"
#include "job/settings.h"
#include "sampler/layout.h"

namespace ov::interposer {

// What a process learns as it starts, and hands down to the children that it forks.
struct Origin {
  // False for a process that stays out of the profile. Sets the variables by which descendants join the job.
  // `uses_mpi` says that the process is about to start MPI.
  bool discover(bool uses_mpi);
  // Only the process that starts the collector needs its path, which takes a system call for each folder.
  void find_collector(char (&path)[PATH_MAX]) const;

  job::Settings settings;
  job::Launch launch;
  job::Role role = job::Role::application;
  bool has_mpi = false;  // Looked for only in a rank, or in what would pass for a helper.
  std::uint64_t job = 0;
  char executable[PATH_MAX] = "";
  char folder[PATH_MAX] = "";
  char library[PATH_MAX] = "";
};

}  // namespace ov::interposer
