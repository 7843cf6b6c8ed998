// The steps from sums to a model. Each takes what it needs and returns what it makes, so its arguments say
// which steps come before it. analyse.cc calls them.
#pragma once

#include <algorithm>

#include "analysis/aggregate/profile_aggregate.h"
#include "analysis/metrics/intervals.h"
#include "analysis/metrics/launches.h"
#include "analysis/model.h"
#include "analysis/read/experiment.h"
#include "analysis/thresholds.h"

namespace ov::analysis {

// The core: which processes and threads ran, and in which code.

// Links Model::processes to their sums, which must outlive it.
struct ProcessIndex {
  std::vector<const ProcessSums*> processes;   // Parallel to Model::processes.
  std::vector<std::uint32_t> process_of_file;  // From Experiment::files into Model::processes, or `none`.
  std::vector<std::uint64_t> world_names;      // Parallel to Model::worlds: Identity::world of their ranks.
  Micros span = 0;                             // From the first process's start to the last one's end.
};

struct ProcessList {
  std::vector<World> worlds;
  std::vector<Process> processes;  // Without their hosts and threads.
  ProcessIndex index;
};

struct CodeList {
  FlatProfile profile;
  std::vector<std::uint32_t> function_at;  // From CodeTable::functions into Model::functions, or `none`.
};

// The nodes that hold a path's user, kernel and blocked time. `none` where it has no such time.
using PathNodes = std::array<std::uint32_t, time_metrics>;

struct CallTree {
  Tree tree;
  std::vector<PathNodes> nodes;  // By path.
};

ProcessList list_processes(const Experiment& experiment, const Sums& sums);
Job describe_job(const Experiment& experiment, const Options& options, std::vector<World> worlds,
                 std::vector<Process> processes, const ProcessIndex& index);
Launches form_launches(const Job& job, const ProcessIndex& index, const ProfileAggregate& aggregate);
// A part of form_launches: finds the blocked time in which another process did the work.
std::vector<Launch> with_waits_for_processes(std::vector<Launch> launches, const Job& job,
                                             const ProcessIndex& index);
// Fills in the workers, windows and efficiencies of the job's processes and worlds.
Job with_launch_figures(Job job, const Launches& launches, const ProcessIndex& index, Level level);
Efficiency rate_job(const Job& job, const Launches& launches, Level level);
std::string run_name(const Experiment& experiment);
Run describe_run(const Experiment& experiment, const Job& job, const ProcessIndex& index,
                 const Launches& launches);
CodeList describe_code(const ProfileAggregate& aggregate, const Options& options, const Job& job,
                       const Run& run, const Launches& launches);
CallTree build_tree(const ProfileAggregate& aggregate, Clock clock, const Job& job,
                    const std::vector<std::uint32_t>& function_at);

// The features. Each takes the core of the model, and the inputs from which that was made, and returns its
// own part of the model. A new kind of data adds a step like these.

struct Inputs : ProcessIndex {
  const Experiment& experiment;
  const Options& options;
  const ProfileAggregate& aggregate;
  std::vector<Launch> launches;
  std::vector<std::uint32_t> function_at;  // As in CodeList.
  std::vector<PathNodes> nodes;            // As in CallTree.

  // The application's line for a site of the code table, or for `none`.
  SourceLocation location_of(std::uint32_t site) const;
  // The user's frames on a path, innermost first. A function that was inlined counts as a frame.
  std::vector<SourceLocation> users_frames(std::uint32_t path) const;
  Waits waits_of(const Team& team, const ThreadSums& worker) const;
};

Mpi describe_mpi(const Model& model, const Inputs& in);
Efficiency with_communication_split(Efficiency efficiency, const Mpi& mpi);
OpenMp describe_openmp(const Model& model, const Inputs& in);
Quality describe_quality(const Model& model, const Inputs& in);
Io describe_io(const Inputs& in);
Workers measure_workers(const Model& model, const Inputs& in);
HotLoops describe_hot_loops(const Model& model, const Inputs& in);
Memory describe_memory(const Model& model, const Inputs& in);
Detail read_detail(const Model& model, const Inputs& in);
Inlining find_inlining(const Model& model, const Inputs& in);

// What several steps use.

// Calls `visit(path, metric, amount)` for each amount that the report shows. `metric` indexes Job::metrics.
void for_each_amount(const Sums& sums, const Job& job, Clock clock, const auto& visit) {
  for (const auto& [name, by_path] : sums.metrics) {
    const std::size_t metric = std::ranges::find(job.metrics, name, &MetricTotal::name) - job.metrics.begin();
    if (metric == job.metrics.size() || (metric == index(Metric::blocked) && clock == Clock::cpu)) continue;
    for (std::size_t path = 0; path < by_path.size(); ++path) {
      if (by_path[path] > 0) visit(path, metric, by_path[path]);
    }
  }
}

// Orders by falling `time`, then by rising `rest`.
void sort_hottest_first(auto&& rows, const auto& time, const auto& rest) {
  std::sort(rows.begin(), rows.end(), [&](const auto& a, const auto& b) {
    const auto first = std::invoke(time, a), second = std::invoke(time, b);
    return first != second ? first > second : std::invoke(rest, a) < std::invoke(rest, b);
  });
}

}  // namespace ov::analysis
