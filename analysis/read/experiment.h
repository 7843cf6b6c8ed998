// An experiment's files, and the step from them to sums.
#pragma once

#include <span>

#include "analysis/aggregate/sums.h"
#include "analysis/excerpt/plan.h"
#include "profile/folder.h"
#include "profile/host.h"

namespace ov::analysis {

struct HostRecords {
  std::filesystem::path folder;
  profile::Topology topology;
  std::vector<profile::Collection> collections;  // Without their names, which are in the code table.
  std::vector<std::filesystem::path> now;
};

struct ProcessFile {
  std::filesystem::path path;
  std::uint32_t host = 0;
};

// All but the processes' own files is read here. The same folder always gives the same numbering.
struct Experiment {
  using NamesListener = std::function<void(const profile::ModuleNames&)>;

  // `on_new_names` hears, in order, the names that add to the code table.
  Experiment(const std::filesystem::path& path, const Options& options,
             const NamesListener& on_new_names = {});
  // An empty one, for sum_files, that will be told of its files and names.
  explicit Experiment(const Options& options) : code(options.categories) {}

  std::filesystem::path folder;
  profile::Manifest manifest;
  std::vector<HostRecords> hosts;
  std::vector<ProcessFile> files;
  CodeTable code;
  std::vector<std::string> warnings;  // From reading files.
  std::optional<warning::UnusedMergedFile> unused_merged_file;
  std::optional<std::uint64_t> only_world;  // Scope::world, as the processes name it.
  std::optional<ExcerptPlan> excerpt;       // What sum_files keeps of each process, if not all.
};

// Adds up the files from `first` up to `last`, on every core. One that can't be read is a warning.
Sums sum_files(const Experiment& experiment, std::size_t first, std::size_t last, const Options& options);

// A job that still runs may reach new code after each reading.
inline constexpr int most_readings = 4;

// Names for addresses that no collector named: from their binaries, else from the addresses themselves.
struct Naming {
  profile::Collection found;
  std::vector<ModuleAddresses> wanted;

  static void fields(auto& self, auto&& field) {
    field(1, self.found);
    field(2, self.wanted);
  }
};

Naming find_names(const Unnamed& unnamed);
// Earlier sums are then void.
void add_naming(CodeTable& code, const Naming& naming);
// Does both, and stores the names in the experiment, if that can be written.
void add_names(Experiment& experiment, const Unnamed& unnamed);

// How many threads to share `jobs` among.
unsigned worker_count(std::size_t jobs, const Options& options);

}  // namespace ov::analysis
