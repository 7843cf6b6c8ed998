// What is missing from a run's figures, or makes them doubtful. report/warnings.cc words each of these.
#pragma once

#include <variant>

#include "analysis/model/basics.h"
#include "base/losses.h"

namespace ov::analysis {
namespace warning {

// The experiment's files.

// A line that a collector stored, or the error from reading a file.
struct FileMessage {
  std::string text;
};

struct MoreFileMessages {
  std::size_t count = 0;
};

struct UnusedMergedFile {
  std::string path;
  bool is_stale = false;  // Else it is damaged.
};

struct UnreadBinaries {
  bool were_changed = false;  // Else they are missing.
  std::vector<std::string> paths;
};

// Ranks, hosts and processes.

struct MissingRanks {
  std::uint32_t world = 0;  // Into Model::worlds.
};

// Quality::missing_hosts lists them.
struct MissingHosts {};

struct EarlyEnd {
  enum class Kind : std::uint8_t { unfinished, before_mpi_finalize, killed };
  Kind kind{};
  std::vector<std::uint32_t> processes;  // Into Model::processes.
};

struct UnsampledProcesses {
  double cpu_pct = 0;
};

// Samples and stacks.

struct MissingSamples {
  double cpu_pct = 0;
  bool ticks_may_miss_threads = false;
};

struct Lost {
  Loss kind{};
  std::uint64_t count = 0;
};

struct TruncatedStacks {
  double pct = 0;
};

struct PartialEvent {
  std::string name;
};

// Runtimes and annotations.

struct UnseenMpiStart {};

struct UnseenOpenMpRegions {
  enum class Cause : std::uint8_t {
    nvhpc_without_ompt,
    libgomp_bypassed,
    other_tool,
    static_runtime,
    no_tools
  };
  double cpu_pct = 0;
  Cause cause{};
};

struct UnnamedPython {
  bool has_odd_layout = false;  // Else its version is not supported.
  std::uint32_t major = 0;      // 0 for one that is too old to tell its version.
  std::uint32_t minor = 0;
  bool is_prerelease = false;

  bool operator==(const UnnamedPython&) const = default;
};

struct IllMatchedRegions {
  std::uint64_t calls = 0;
  std::vector<std::string> names;
};

// Excerpts. Their percentages are of the whole run's time.

struct ExcerptLacksCallers {
  double pct = 0;
};

struct ExcerptLacksBlockedTime {
  double pct = 0;
};

struct ExcerptLacksWorkers {};

struct SpanHasFewSamples {
  double samples = 0;
};

struct SpanHasOnlyFunctions {};

// A run among others.

struct NoSamples {};

struct FailedCommand {
  std::uint32_t status = 0;
};

struct OtherBuild {
  std::string path;
};

// A function of the other run is absent, and a caller that has no debug information grew.
struct PossiblyInlined {
  std::string function;
};

}  // namespace warning

using Warning =
    std::variant<warning::FileMessage, warning::MoreFileMessages, warning::UnusedMergedFile,
                 warning::UnreadBinaries, warning::MissingRanks, warning::MissingHosts, warning::EarlyEnd,
                 warning::UnsampledProcesses, warning::MissingSamples, warning::Lost,
                 warning::TruncatedStacks, warning::PartialEvent, warning::UnseenMpiStart,
                 warning::UnseenOpenMpRegions, warning::UnnamedPython, warning::IllMatchedRegions,
                 warning::ExcerptLacksCallers, warning::ExcerptLacksBlockedTime, warning::ExcerptLacksWorkers,
                 warning::SpanHasFewSamples, warning::SpanHasOnlyFunctions, warning::NoSamples,
                 warning::FailedCommand, warning::OtherBuild, warning::PossiblyInlined>;

}  // namespace ov::analysis
