// The profile by rank, by thread and over time, for pictures. Its size doesn't grow with the job's: ranks
// share lanes and threads share columns once there are too many, and `merging` says so.
#pragma once

#include "analysis/model/basics.h"

namespace ov::analysis {

struct NodeTime {
  std::uint32_t node = 0;  // Into Tree::nodes.
  Micros time = 0;         // Its own, so an ancestor's total is the sum over its descendants.
};

// The outline is the call tree with only the application's own functions and its named regions, and only the
// larger of those. Its node 0 holds the time outside them all.
struct OutlineNode {
  std::uint32_t parent = none;  // It comes earlier.
  std::uint32_t node = 0;       // Into Tree::nodes.
  bool is_region = false;
};

// One lane in one slice.
struct LaneSlice {
  CategoryTimes categories;
  std::uint32_t hottest_node = none;
  Micros blocked = 0;             // Whatever the clock.
  std::vector<NodeTime> outline;  // By node of Detail::outline, in order.
};

// The threads of one lane that are in one column.
struct GridCell {
  std::uint32_t threads = 0;  // The times are sums over these.
  Micros time = 0;            // On a CPU.
  Micros useful = 0;
  Micros elapsed = 0;
  CategoryTimes categories;
};

// A rank with the processes under it, a process outside MPI, or several neighbouring ones.
struct Lane {
  std::string name;                      // "rank 3", "ranks 0-63", "process 4242".
  std::vector<std::uint32_t> processes;  // Into Model::processes.
  std::uint32_t members = 0;             // The ranks or lone processes in it: divide by this for a mean.
  Micros time = 0;
  std::vector<NodeTime> profile;  // Its flame graph, ordered by node.
  std::vector<LaneSlice> slices;
  std::vector<GridCell> columns;  // Its row of the heat map.
};

// All lanes in one slice. A span's profile is the sum of its slices'.
struct Slice {
  CategoryTimes categories;
  std::vector<NodeTime> profile;  // Ordered by node.
  std::vector<NodeTime> outline;  // As in LaneSlice.
};

// One function's own time over the grid.
struct Spread {
  std::uint32_t function = 0;
  std::vector<Micros> times;  // Summed over the threads of each GridCell, at lane * columns.size() + column.
};

// What was merged or left out, to keep the pictures small.
struct Merging {
  std::size_t processes_per_lane = 1;  // At most.
  std::size_t threads_per_column = 1;
  bool lacks_spreads = false;  // Of the functions after the first Detail::max_spreads.
  // Calls under these shares of a lane's time, or of a slice's, are counted with their callers.
  double least_share_of_lane = 0;
  double least_share_of_slice = 0;
  bool timeline_has_all_threads = false;  // Although the scope is one thread.
};

struct Detail {
  static constexpr std::uint32_t max_lanes = 128;
  static constexpr std::uint32_t max_cells = 4096;  // Lanes times columns.
  static constexpr std::uint32_t max_slices = 1024;
  static constexpr std::uint32_t max_lane_slices = 8192;  // Lanes times slices.
  static constexpr std::uint32_t max_spreads = 100;
  static constexpr std::uint32_t max_node_times =
      150'000;  // In the lanes' profiles, and again in the slices'.

  std::vector<Lane> lanes;
  std::vector<std::string> columns;  // "0" or "0-3" for workers, then "h0" or "h0-3" for helpers.
  Micros start = 0;                  // Of the first slice, on the axis of Process::offset.
  Micros slice_length = 0;
  std::vector<Slice> slices;
  std::vector<OutlineNode> outline;
  std::vector<Spread> spreads;  // Of the hottest functions, in their order.
  Merging merging;
};

}  // namespace ov::analysis
