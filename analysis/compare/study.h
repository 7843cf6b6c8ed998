// Several runs of one program side by side. docs/scaling.md defines the figures, and report/study/ words
// them.
//
// Times are microseconds, and an empty optional is unknown, as in Model. The first run is the reference.
#pragma once

#include <filesystem>

#include "analysis/compare/gate.h"
#include "analysis/compare/source_profile.h"
#include "analysis/compare/time_split.h"

namespace ov::analysis {

enum class Scaling : std::uint8_t {
  strong,  // Every run does the same work.
  weak,    // The work grows with the workers.
};

// The times of a run's repeats.
struct Repeats {
  std::uint32_t count = 1;
  double min = 0;
  double median = 0;  // The lower of two.
  double max = 0;
  std::optional<double> deviation;  // Sample standard deviation. Unknown for one repeat.
  double usual_deviation =
      0;  // An estimate of it that one odd repeat, such as a cold first one, doesn't move.
};

struct StudyRun {
  std::string name;  // Distinct within the study.
  Model model;       // Of the repeat with the median wall time.
  Repeats repeats;
  std::uint32_t workers = 0;      // N: of the whole job, whatever the scope and whichever ranks were sampled.
  std::optional<double> speedup;  // The reference's wall time over this one's.
  std::optional<double> ideal_speedup;
  std::optional<double> efficiency;
  TimeSplit split;
  SourceProfile source;
  std::vector<std::uint32_t> identities;   // For each of source.functions, a number that all the runs share.
  std::vector<std::uint32_t> study_loops;  // For each of the model's loops, its index in Study::loops.
  std::vector<Warning> warnings;           // Those that only a comparison has. The model has the others.
};

// A run of the study that gave nothing to compare.
struct AbsentRun {
  std::string name;
  std::string state;   // For scripts: "failed", "unfinished", "queued", "not run" or "unreadable".
  std::string reason;  // The error, in one line.
};

// A function or a loop in one run.
struct InRun {
  std::uint32_t index = none;  // Into the functions or loops of StudyRun::source; `none` if it is not there.
  double time = 0;             // T, which is CodeFigures::scaling_time.
  double slowest = 0;          // The most that one thread spent in it.
  double coverage_pct = 0;
  std::optional<double> efficiency;  // Unknown where it has no time.
  std::optional<double> potential_speedup_pct;
};

// From the first run to the second.
struct Change {
  double difference = 0;      // After less before.
  std::optional<double> pct;  // Of before.
  // A change up to this size is put down to chance. Unknown for wall times that were not repeated.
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
  bool discarded = false;   // Under the threshold in every run.
  bool waiting = false;     // Most of its time waits for other ranks, threads or processes.
  std::vector<InRun> runs;  // As long as Study::runs.
  // Of T and of the slowest thread's time, for StudyKind::before_after.
  std::optional<Change> change;
  std::optional<Change> slowest_change;
  bool rebalanced = false;  // Mainly its division among the ranks changed, which only `slowest_change` shows.
  std::vector<std::uint32_t> loops;  // Its outermost ones, into Study::loops, in the order of functions.

  // The change that the verdict, the order of the rows and the differential flame graph go by.
  Change main_change() const { return (rebalanced ? slowest_change : change).value_or(Change{}); }
};

// Something that makes the largest run slower than perfect scaling would.
struct Limit {
  enum class Kind : std::uint8_t {
    // Of a function.
    function,
    serial,     // One thread of a rank runs it.
    repeated,   // Every worker runs it, and it doesn't shrink.
    imbalance,  // Some ranks spend longer in it.
    // Outside the program's own work.
    mpi_call,
    mpi_off_cpu,
    openmp,
    startup,
    cpu_contention,
    unexplained,
  };

  Kind kind{};
  double lost = 0;                // Wall time.
  double lost_pct = 0;            // Of that run.
  std::uint32_t function = none;  // Into Study::functions.
  std::uint32_t call = none;      // Into that run's Mpi::calls.
  double time = 0;  // For mpi_call, startup and cpu_contention: all of that time in the mean rank or worker.
  bool is_partly_imbalance = false;  // Some of the call's loss is charged to uneven functions instead.
};

// What the verdict on two runs of one size speaks of.
struct RunChange {
  std::optional<Change> wall;  // Unknown for excerpts.
  // Whether these parts of TimeSplit changed notably.
  bool of_preempted = false;
  bool of_blocked = false;
  bool of_outside = false;
  std::uint32_t function = none;  // Into Study::functions: the one that changed most, if beyond its error.
  bool function_blocks = false;   // Most of its time is blocked time.
  std::string inlined_cause;      // The inlined callee with most of its change, if one has.
};

enum class StudyKind : std::uint8_t {
  one_run,
  before_after,  // Two runs, with as many workers each.
  one_size,      // More runs than that, with as many workers each.
  scaling,
};

struct Study {
  Scaling scaling = Scaling::strong;
  StudyKind kind = StudyKind::scaling;
  std::vector<StudyRun> runs;  // At least one.
  std::vector<AbsentRun> absent;
  // Those with time in some run. Largest coverage in any run first or, before and after, the main change.
  std::vector<StudyObject> functions;
  std::vector<StudyObject> loops;

  std::uint32_t largest_run = 0;    // The last of those with the most workers.
  std::vector<Limit> limits;        // Of that run, largest loss first. Waiting is charged to its cause.
  std::optional<RunChange> change;  // For StudyKind::before_after.
  std::optional<Gate> gate;         // If one was asked for.

  bool before_after() const { return kind == StudyKind::before_after; }
  bool grows() const { return runs[largest_run].workers > runs.front().workers; }

  // Null if the object is not in that run.
  const CodeFigures* figures(const StudyObject& object, std::size_t run) const {
    const std::uint32_t index = object.runs[run].index;
    if (index == none) return nullptr;
    return object.is_loop ? &runs[run].source.loops[index].figures
                          : &runs[run].source.functions[index].figures;
  }
};

// Whether `ovcollect scale` made this folder.
bool is_study(const std::filesystem::path& folder);

struct StudyOptions {
  std::optional<Scaling> scaling;  // If not given, the first study's, else strong.
  // Two runs of one size may be analysed with Clock::wall, where blocked time is what changed.
  bool may_change_clock = false;
  std::optional<double> slowdown_limit_pct;  // Asks for Study::gate.
};

// Each folder is an experiment or a study. Throws profile::Error if a folder is neither, if no run has
// finished, or if the gate is asked to judge other than two runs, or repeats of different builds.
Study analyse_study(const std::vector<std::string>& folders, const StudyOptions& study_options = {},
                    const Options& options = {});

// Takes each run's name, model, repeats and, unless they are the model's, workers, and computes the rest. The
// models need Model::inlining.
Study compare(std::vector<StudyRun> runs, Scaling scaling);

}  // namespace ov::analysis
