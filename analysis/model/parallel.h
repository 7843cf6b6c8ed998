// How well the ranks and threads worked together.
#pragma once

#include "analysis/model/basics.h"
#include "analysis/model/mpi.h"

namespace ov::analysis {

// From 0 to 1, in wall-clock time. All are unknown at thread level.
struct Efficiency {
  std::optional<double> parallel;
  std::optional<double> thread_balance;
  std::optional<double> rank_balance;
  std::optional<double> communication;
  // `parallel` counts CPU time with no call path as useful. This is what it would be if none of that were;
  // it is given only where it is lower by 0.02 or more.
  std::optional<double> parallel_at_least;
  // `communication` is the product of these two, which need MPI's calls to be counted.
  std::optional<double> serialisation;
  std::optional<double> transfer;
};

// One launch of ranks: an mpirun, a job step or a spawn.
struct World {
  std::uint32_t number = 0;  // From 1, in order of their start.
  std::optional<std::uint32_t> size;
  std::uint32_t ranks = 0;  // That are in the figures.
  std::uint32_t workers = 0;
  std::vector<std::uint32_t> missing_ranks;
  Micros window = 0;
  std::optional<Micros> startup;  // Its slowest rank's.
  std::optional<Micros> shutdown;
  Efficiency efficiency;
};

// A time over the ranks that use MPI, each with its threads summed. A rank with none counts as 0.
struct OverRanks {
  Micros min = 0;
  double mean = 0;
  Micros max = 0;
  std::uint32_t min_process = none;  // Into Model::processes.
  std::uint32_t max_process = none;
};

// A location in the application's code. Without debug information only the function is known.
struct SourceLocation {
  std::uint32_t function = none;
  std::uint32_t file = none;
  std::uint32_t line = 0;
};

struct MpiTime {
  Micros time = 0;  // With everything that it calls.
  double coverage_pct = 0;
  std::uint64_t samples = 0;
  OverRanks ranks;
  std::optional<CountedCalls> counted;
};

struct MpiCaller {
  SourceLocation location;
  CountedCalls counted;
  std::vector<MpiCaller> callers;  // Longest first.
};

struct MpiSite : MpiTime {
  SourceLocation location;
  std::vector<MpiCaller> callers;
};

struct MpiCall : MpiTime {
  std::string name;            // As C spells it, whatever the binding. "[MPI progress]" outside any call.
  std::vector<MpiSite> sites;  // Hottest first.
};

// A function that ran longer on some ranks, so that others waited in MPI.
struct Delay {
  SourceLocation location;  // The line with most of the difference.
  Micros wait_caused = 0;   // Summed over the ranks that waited.
  std::vector<std::uint32_t> ranks;
};

struct Mpi {
  MpiTime all;
  std::vector<MpiCall> calls;  // Hottest first.
  // Unknown unless calls were counted with their sizes. The rest is then empty.
  std::optional<Messages> messages;
  std::vector<Delay> delays;  // Largest first.
  std::uint64_t rounds = 0;   // Of work and synchronising, over all ranks.
  // The waiting that no function caused, in rounds in which ranks lost their CPUs.
  std::optional<Micros> wait_for_cpu;
};

// One OpenMP thread number in a region: the mean over the processes that ran the region.
struct RegionThread {
  std::uint32_t omp_thread = 0;
  Micros work = 0;
  Micros waiting = 0;
};

// The threads of one process that have most and least work in a region.
struct UnevenTeam {
  std::uint32_t process = 0;
  RegionThread busiest;
  RegionThread least_busy;
};

// An outermost parallel construct, with any that are nested in it. Its times are wall-clock.
struct Region {
  std::string name;  // Its outlined body's.
  SourceLocation location;
  std::uint64_t count = 0;  // Runs, over all processes.
  std::uint32_t max_team = 0;
  std::uint32_t processes = 0;
  Micros wall = 0;      // The mean over those processes.
  double wall_pct = 0;  // Of their lifetime.
  // Summed over threads and processes. Work is all but waiting, so it holds any MPI calls made in the region.
  Micros work = 0;
  Micros waiting = 0;  // In the OpenMP runtime or asleep.
  double waiting_pct = 0;
  // 100 * (1 - mean / max) of its threads' work, over processes. Unknown for teams of one.
  std::optional<double> imbalance_pct;
  bool imbalanced = false;  // By more than sampling explains.
  std::uint64_t samples = 0;
  std::vector<RegionThread> threads;
  double each_run = 0;                    // The mean wall time of one run.
  std::optional<UnevenTeam> most_uneven;  // Means over processes can hide it.
};

// A function that ran on the main thread outside every region.
struct SerialFunction {
  std::uint32_t function = 0;
  Micros time = 0;  // The mean over processes.
};

struct OpenMp {
  std::vector<Region> regions;  // Longest first. Empty without OpenMP, and then so is the rest.
  // Wall-clock means over the processes with regions, within the window of the efficiencies.
  Micros parallel = 0;
  Micros serial = 0;  // Outside regions and outside MPI.
  double parallel_pct = 0;
  double serial_pct = 0;
  std::vector<SerialFunction> serial_functions;  // The ten longest.
};

}  // namespace ov::analysis
