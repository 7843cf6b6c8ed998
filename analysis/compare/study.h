// Several runs of one program side by side. docs/scaling.md defines the figures.
//
// Times are microseconds, and an empty optional is unknown, as in Model. The first run is the reference.
#pragma once

#include <filesystem>

#include "analysis/model.h"

namespace ov::analysis {

enum class Scaling : std::uint8_t {
  strong,  // Every run does the same work.
  weak,    // The work grows with the workers.
};

// The wall times of a run's repeats.
struct Repeats {
  std::uint32_t count = 1;
  Micros min = 0;
  Micros max = 0;
  std::optional<double> deviation;  // Sample standard deviation. Unknown for one repeat.
};

struct StudyRun {
  std::string name;  // Distinct within the study.
  Model model;       // Of the repeat with the median wall time.
  Repeats repeats;
  std::uint32_t workers = 0;      // N: of the whole job, whatever the scope and whichever ranks were sampled.
  std::optional<double> speedup;  // The reference's wall time over this one's.
  std::optional<double> ideal_speedup;
  std::optional<double> efficiency;
};

// A run of the study that gave nothing to compare.
struct AbsentRun {
  std::string name;
  std::string state;   // For scripts: "failed", "unfinished", "queued", "not run" or "unreadable".
  std::string reason;  // One line.
};

// A function or a loop in one run.
struct InRun {
  std::uint32_t index = none;  // Into that run's Model::functions or Model::loops; `none` if it is not there.
  double time = 0;             // T, which is Metrics::scaling_time.
  double coverage_pct = 0;
  std::optional<double> efficiency;  // Unknown where it has no time.
  std::optional<double> potential_speedup_pct;
};

// From the first run to the second.
struct Change {
  double difference = 0;      // After less before.
  std::optional<double> pct;  // Of before.
  // Chance alone stays under this 99 times in 100. Unknown for wall times that were not repeated.
  std::optional<double> error;

  bool within_error() const { return error && difference <= *error && -difference <= *error; }
};

// A function or a loop, matched over the runs.
struct StudyObject {
  std::string name;  // These five are as in the first run that has it.
  std::string module;
  std::string file;
  std::uint32_t first_line = 0;
  std::uint32_t last_line = 0;  // 0 for a function.
  bool is_loop = false;
  bool discarded = false;            // Under the threshold in every run.
  bool waiting = false;              // Most of its time is in MPI or in the OpenMP runtime.
  std::vector<InRun> runs;           // As long as Study::runs.
  std::optional<Change> change;      // Of T, if Study::before_after.
  std::vector<std::uint32_t> loops;  // Its outermost ones, into Study::loops, in the order of functions.
};

// Something that makes the largest run slower than perfect scaling would.
struct Limit {
  // For scripts: "serial", "repeated", "function", "imbalance", "mpi", "openmp", "startup", "cpu_contention"
  // or "off_cpu".
  std::string kind;
  std::string name;               // Of the function or the MPI call, or a few words.
  std::uint32_t function = none;  // Into Study::functions.
  double lost = 0;                // Wall time.
  double lost_pct = 0;            // Of that run.
  std::string evidence;           // Whole sentences.
};

struct Study {
  Scaling scaling = Scaling::strong;
  bool before_after = false;   // There are two runs, with as many workers each.
  std::vector<StudyRun> runs;  // At least one.
  std::vector<AbsentRun> absent;
  // Those with time in some run. Largest coverage in any run first; if before_after, largest change first.
  std::vector<StudyObject> functions;
  std::vector<StudyObject> loops;

  std::string verdict;                // A sentence or two.
  std::uint32_t largest_run = 0;      // The last of those with the most workers.
  std::vector<Limit> limits;          // Of that run, largest loss first. Waiting is charged to its cause.
  std::optional<Change> wall_change;  // If before_after.
  std::vector<std::string> warnings;  // One line each: absent runs, then each run's own, after its name.

  // Null if the object is not in that run.
  const Metrics* metrics(const StudyObject& object, std::size_t run) const {
    const std::uint32_t index = object.runs[run].index;
    if (index == none) return nullptr;
    return object.is_loop ? &runs[run].model.loops[index].metrics : &runs[run].model.functions[index].metrics;
  }
};

// Whether `ovcollect scale` made this folder.
bool is_study(const std::filesystem::path& folder);

// Each folder is an experiment or a study. With no `scaling`, it is the first study's, else strong.
// Throws profile::Error if a folder is neither, or if no run has finished.
Study analyse_study(const std::vector<std::string>& folders, std::optional<Scaling> scaling,
                    const Options& options = {});

// Takes each run's name, model, repeats and, unless they are the model's, workers, and computes the rest.
Study compare(std::vector<StudyRun> runs, Scaling scaling);

// One call path in two runs. Index 0 of each pair is the first of them.
struct PairedNode {
  std::string name;  // The second run's, if it has the path.
  FrameKind kind = FrameKind::root;
  std::uint32_t parent = none;
  std::uint32_t depth = 0;
  std::uint32_t end = 0;  // Its descendants are the nodes after it and before this one.
  std::array<std::uint32_t, 2> nodes{none, none};  // Into each run's Tree::nodes.
  std::array<Micros, 2> self{};                    // Summed over threads.
  std::array<Micros, 2> total{};
  Change change;  // Of `total`.
};

// The union of two runs' call trees, for a differential flame graph: depth first from the root at 0, with the
// child whose totals sum highest first.
std::vector<PairedNode> pair_trees(const Model& before, const Model& after);

}  // namespace ov::analysis
