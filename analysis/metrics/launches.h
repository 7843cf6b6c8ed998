// The processes that count in the efficiencies, grouped by which of them wait for one another.
#pragma once

#include "analysis/aggregate/sums.h"

namespace ov::analysis {

// A process that counts in the efficiencies. Its times are within its window: from MPI_Init to MPI_Finalize,
// or its whole life.
struct Team {
  std::uint32_t process = 0;
  std::uint32_t size = 0;  // The most workers that were alive at once.
  Micros window = 0;
  Micros outside_mpi = 0;
  Micros useful = 0;  // Summed over its workers, as is the next.
  Micros unattributed = 0;
  Micros joined = 0;            // The life of the other workers, if the main one sleeps through it.
  Micros beside_computing = 0;  // How long another process computed. For a rank, only those under it count.
  bool has_computing_child = false;
  std::vector<const ThreadSums*> workers;
  std::vector<const ThreadSums*> helpers;
};

// A worker's blocked time outside MPI and OpenMP, less what it spends joining the others.
struct Waits {
  Micros io = 0;
  Micros asleep = 0;
  Micros for_process = 0;  // Either kind, while another process does the work.
};

// The teams that wait for one another: the ranks of one World, or one process that is no rank.
struct Launch {
  std::uint32_t world = none;
  bool uses_mpi = false;
  bool lacks_mpi_start = false;  // Its window is then its whole life, which can't be rated.
  Micros begin = 0;              // Of its window, on the job's time axis.
  Micros window = 0;
  std::vector<Team> teams;
};

struct Launches {
  std::vector<Launch> all;
  std::vector<std::uint32_t> workers_of_process;  // For every process, in a launch or not.
  Micros window = 0;                              // The time that any launch's window covers.
  std::uint32_t most_workers = 0;                 // At the same time.
  std::uint32_t most_teams = 1;
};

}  // namespace ov::analysis
