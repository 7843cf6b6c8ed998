// An experiment's files, and the step from them to sums.
#pragma once

#include <span>

#include "analysis/sums.h"
#include "profile/folder.h"
#include "profile/host.h"

namespace ov::analysis {

struct HostRecords {
  std::filesystem::path folder;
  profile::Topology topology;
  std::vector<profile::Collection> collections;  // Without their names, which are in the code table.
};

struct ProcessFile {
  std::filesystem::path path;
  std::uint32_t host = 0;
};

// All but the processes' own files is read here. The same folder always gives the same numbering.
struct Experiment {
  Experiment(const std::filesystem::path& path, const Options& options);

  std::filesystem::path folder;
  profile::Manifest manifest;
  std::vector<HostRecords> hosts;
  std::vector<ProcessFile> files;
  CodeTable code;
  std::vector<std::string> warnings;
  std::optional<std::uint64_t> only_world;  // Scope::world, as the processes name it.
};

// Adds up the files from `first` up to `last`, on every core. One that can't be read is a warning.
Sums sum_files(const Experiment& experiment, std::size_t first, std::size_t last, const Options& options);

// Gives the addresses names from their binaries, else from the addresses themselves, which changes the code
// table: earlier sums are then void. Stores the names in the experiment, if that can be written.
void add_names(Experiment& experiment, const std::vector<Unnamed>& unnamed);

// How many threads to share `jobs` among.
unsigned worker_count(std::size_t jobs, const Options& options);

// Calls `work(worker, job)` once for each job, on `workers` threads. Rethrows what any call throws.
void share_jobs(std::size_t jobs, unsigned workers, const std::function<void(unsigned, std::size_t)>& work);

}  // namespace ov::analysis
