// Where the files of an experiment are, and who may write there.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "profile/manifest.h"

namespace ov::profile {

inline constexpr const char* manifest_name = "manifest.ovm";
inline constexpr const char* topology_name = "topology.ovt";
inline constexpr const char* merged_names[] = {"merged-cpu.ovs", "merged-wall.ovs"};
inline constexpr const char* process_extension = ".ovp";
inline constexpr const char* collection_extension = ".ovc";
inline constexpr const char* now_extension = ".ovn";

// The folder for a host's files, whatever bytes its name holds.
std::filesystem::path host_folder(const std::filesystem::path& experiment, const std::string& host);

struct HostFiles {
  std::filesystem::path folder;
  std::filesystem::path topology;  // Empty if there is none.
  std::vector<std::filesystem::path> collections;
  std::vector<std::filesystem::path> processes;
  std::vector<std::filesystem::path> now;
};

struct ExperimentFiles {
  std::filesystem::path manifest;
  std::vector<HostFiles> hosts;  // Ordered by path, as are the files of each.
};

// Throws Error if the folder is no experiment.
ExperimentFiles list_experiment(const std::filesystem::path& folder);

enum class Claim {
  created,         // The folder was new or empty, and now holds this manifest.
  joined,          // It already belongs to this job.
  occupied,        // It is another job's experiment.
  not_experiment,  // It holds something else.
};

// The job whose manifest is in the folder. Nothing if there is none that can be read.
std::optional<std::uint64_t> owner_of(const std::filesystem::path& folder);

// Rewrites the manifest, unless another job has replaced the experiment: then returns false. Throws Error.
bool update_manifest(const std::filesystem::path& folder, const Manifest& manifest);

// Makes `folder` the experiment of manifest.job. Any number of processes, on any hosts, may race to do so.
// With `replace`, another job's experiment is removed first. Throws Error if the folder can't be written.
Claim claim_folder(const std::filesystem::path& folder, const Manifest& manifest, bool replace);

}  // namespace ov::profile
