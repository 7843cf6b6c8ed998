// All that is known about one experiment, ready to show. docs/metrics.md defines the figures.
//
// Times are microseconds. "Time" follows Model::clock unless a comment says otherwise. An empty optional is
// unknown, and an index of `none` refers to nothing. Names, paths and messages hold users' bytes, unescaped.
// Every order is total, so the same experiment always gives the same model.
#pragma once

#include "analysis/instances/instance_model.h"
#include "analysis/io/io_model.h"
#include "analysis/loops/loop_model.h"
#include "analysis/memory/memory_model.h"
#include "analysis/model/code.h"
#include "analysis/model/detail.h"
#include "analysis/model/excerpt.h"
#include "analysis/model/inlining.h"
#include "analysis/model/machine.h"
#include "analysis/model/parallel.h"
#include "analysis/model/verdict.h"
#include "analysis/model/warnings.h"
#include "analysis/now/now_model.h"
#include "analysis/options.h"
#include "profile/manifest.h"

namespace ov::analysis {

// How the job was run.
struct Run {
  std::string name;  // The manifest's, else the folder's.
  std::string folder;
  profile::Manifest manifest;
  std::vector<std::string> program;            // The command line of the first rank, or of the main process.
  std::vector<profile::Variable> environment;  // Of that same process.
  // Of the whole command where that is known; else first start to last end. For an excerpt it is the span's
  // length or, with --under or --region, longest_thread.
  Micros wall = 0;
  Micros window = 0;  // That of the efficiencies: MPI_Init to MPI_Finalize, less pauses, over all launches.
  Micros longest_thread = 0;  // The largest time of any thread.
  // These count what is in the scope.
  std::uint32_t processes = 0;
  std::uint32_t ranks = 0;  // 0 without MPI.
  std::uint32_t threads = 0;
  std::uint32_t workers = 0;  // Launches and processes that follow one another count once.
  std::uint32_t min_processes_per_host = 0;
  std::uint32_t max_processes_per_host = 0;
};

struct CategoryTotal {
  std::string name;
  Micros time = 0;
  double pct = 0;
};

// One of metric_kinds, or an event.
struct MetricTotal {
  std::string name;
  // Unknown if no process measured it. Its entry in each Amounts is then unknown too.
  std::optional<std::uint64_t> total;
  // For an event only.
  bool partial = false;  // Some processes could not count it.
  std::uint64_t period = 0;
  profile::EventRole role{};
  double weight = 1;
};

struct LossTotal {
  Loss kind{};  // See loss_kinds.
  std::uint64_t count = 0;
};

struct Quality {
  // The names of the engines that took samples, joined by '+'. Empty if none did.
  std::string engine;
  std::optional<double> rate_hz;  // Samples taken per second of CPU time.
  std::uint64_t samples = 0;
  std::uint64_t lost_samples = 0;
  std::vector<LossTotal> losses;  // Those that happened.
  std::optional<double> complete_stacks_pct;
  std::optional<double> unattributed_pct;  // Of CPU time: kernel time with no caller.
  std::optional<double> handler_median_ns;
  std::optional<double> handler_mean_ns;
  std::vector<std::uint32_t> missing_ranks;    // Of any world; World::missing_ranks tells them apart.
  std::vector<std::uint32_t> unsampled_ranks;  // Left out by --sample-ranks.
  std::vector<std::string> missing_hosts;      // Known to have taken part, but with no process's data.
  std::uint32_t unfinished_processes = 0;      // Process::state tells which.
  Micros paused = 0;                           // The longest that any process had sampling off.
  std::vector<Warning> warnings;  // All of the above that is amiss, damaged files, changed binaries.
};

// What ran, and its totals.
struct Job {
  std::vector<World> worlds;       // In order of their start.
  std::vector<Host> hosts;         // In natural order of their names: node2 before node10.
  std::vector<Process> processes;  // By host, world and rank. Each rank is followed by those listed under it.
  std::vector<Thread> threads;     // By process: OpenMP threads by number, then the others by age.
  std::vector<TimingSummary> timings;

  Micros total = 0;                       // All thread time. Every coverage is a share of it.
  std::vector<CategoryTotal> categories;  // The built-in ones in the order of Category, then the user's.
  std::vector<MetricTotal> metrics;       // All of metric_kinds in their order, then the events.

  std::span<const MetricTotal> events() const { return std::span(metrics).subspan(metric_kinds.size()); }
};

// Where the time went, without call paths. Each list is hottest first.
struct FlatProfile {
  std::vector<Module> modules;
  std::vector<Function> functions;  // Those that only call others come last, by with_callees.
  std::vector<Loop> loops;          // By inclusive time, so a parent comes before its children.
  std::vector<Line> lines;
  Discarded discarded_functions;
  Discarded discarded_loops;
};

struct Model : Job, FlatProfile {
  Clock clock = Clock::cpu;
  Scope scope;
  std::vector<CategoryRule> category_rules;
  Level level = Level::cluster;
  Run run;
  Quality quality;
  Verdict verdict;

  std::vector<std::string> files;  // Source paths.
  double threshold_pct = 0;
  Tree tree;

  Efficiency efficiency;
  Mpi mpi;
  OpenMp openmp;
  Io io;
  Workers workers;
  Now now;
  HotLoops hot_loops;
  NamedRegions named_regions;
  std::optional<Steps> steps;
  Memory memory;

  std::optional<Excerpt> excerpt;
  std::optional<Detail> detail;
  std::optional<Inlining> inlining;
};

}  // namespace ov::analysis
