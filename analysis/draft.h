// A model in the making, and the steps that fill it in. They are declared in the order in which they run.
#pragma once

#include <algorithm>

#include "analysis/aggregate/profile_aggregate.h"
#include "analysis/model.h"
#include "analysis/read/experiment.h"

namespace ov::analysis {

// A process that counts in the efficiencies, over its window.
struct Team {
  std::uint32_t process = 0;
  std::uint32_t size = 0;  // n: the most workers that were alive at once.
  Micros window = 0;
  Micros outside_mpi = 0;  // O.
  Micros useful = 0;       // Summed over its workers, as is the next.
  Micros unattributed = 0;
  Micros joined = 0;       // The life of the other workers, if the main one sleeps through it.
  Micros beside_busy = 0;  // The time in which a process that hardly waits ran. Of a rank, only one under it.
  bool has_busy_child = false;
  std::vector<const ThreadSums*> workers;
  std::vector<const ThreadSums*> helpers;
};

// A worker's blocked time outside MPI and OpenMP, less what it spends joining the others.
struct Waits {
  Micros io = 0;
  Micros asleep = 0;
  Micros for_process = 0;  // Either kind, while another process does the work.
};

// The teams that wait for one another: a world's ranks, or one process outside any.
struct Launch {
  std::uint32_t world = none;
  bool uses_mpi = false;
  Micros begin = 0;  // Of its window, on the job's time axis.
  Micros window = 0;
  std::vector<Team> teams;
};

// Where a path's user, kernel and blocked time stand in the tree. `none` where it has none.
using PathNodes = std::array<std::uint32_t, time_metrics>;

struct Draft {
  const Experiment& experiment;
  const Options& options;
  ProfileAggregate aggregate;
  Model model;

  std::vector<const ProcessSums*> processes;   // Parallel to model.processes.
  std::vector<std::uint32_t> process_of_file;  // Into model.processes.
  std::vector<std::uint64_t> world_names;      // Parallel to model.worlds: as the processes name them.
  std::vector<Launch> launches;
  std::uint32_t concurrent_teams = 1;
  Micros period = 0;                       // The time that one sample stands for.
  std::vector<std::uint32_t> function_at;  // From the code table's numbering to the model's.
  std::vector<std::uint32_t> metric_at;    // From that of the sums.
  std::vector<PathNodes> nodes;            // By path.

  SourceLocation location_of(std::uint32_t site) const;
  Waits waits_of(const Team& team, const ThreadSums& worker) const;
};

void build_processes(Draft& draft);
void build_hosts(Draft& draft);
void build_efficiency(Draft& draft);
void find_busy_neighbours(Draft& draft);  // A part of the step above.
void build_functions(Draft& draft);
void build_tree(Draft& draft);
void build_mpi(Draft& draft);
void build_openmp(Draft& draft);
void build_quality(Draft& draft);
Workers measure_workers(const Draft& draft);
void build_detail(Draft& draft);

// Something that lasts from `begin` until just before `end`.
struct Interval {
  Micros begin = 0;
  Micros end = 0;
  std::uint64_t weight = 1;
};

struct Overlap {
  std::uint64_t peak = 0;  // The most weight at any moment.
  Micros covered = 0;      // The time with any.
};

Overlap overlap_of(const std::vector<Interval>& intervals);

// Calls `enter(node)` and `leave(node)` in depth-first order, without recursion. Node 0 is the root.
void walk_tree(const std::vector<std::vector<std::uint32_t>>& children, const auto& enter,
               const auto& leave) {
  std::vector<std::pair<std::uint32_t, std::size_t>> stack{{0, 0}};
  enter(0);
  while (!stack.empty()) {
    const std::uint32_t node = stack.back().first;
    const std::size_t next = stack.back().second++;
    if (next == children[node].size()) {
      leave(node);
      stack.pop_back();
    } else {
      enter(children[node][next]);
      stack.emplace_back(children[node][next], 0);
    }
  }
}

// Orders by falling `time`, then by rising `rest`.
template <class Row>
void sort_hottest_first(std::vector<Row>& rows, const auto& time, const auto& rest) {
  std::sort(rows.begin(), rows.end(), [&](const Row& a, const Row& b) {
    const auto first = std::invoke(time, a), second = std::invoke(time, b);
    return first != second ? first > second : std::invoke(rest, a) < std::invoke(rest, b);
  });
}

}  // namespace ov::analysis
