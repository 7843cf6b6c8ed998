// What an excerpt keeps of each process. It follows from a first reading of the whole job, which aligns the
// hosts' clocks and tells which names there are.
#pragma once

#include "analysis/model/excerpt.h"
#include "analysis/model/warnings.h"
#include "analysis/options.h"

namespace ov::analysis {

class CodeTable;
struct Experiment;
struct Sums;

struct ExcerptPlan : Excerpt {
  std::optional<std::string> region;
  std::vector<Micros> offsets;     // By file: the process's start on the job's time axis.
  bool has_lines = true;           // False for a span of timelines that are not detailed.
  bool keeps_mpi_counts = false;   // The call path of every counted call tells whether it is in the excerpt.
  std::vector<Micros> loop_times;  // Of the whole job, as own_times_of_loops gives them.
  std::vector<Warning> warnings;

  bool has_frame() const { return region || !functions.empty(); }
};

// By index into CodeTable::loops: the CPU time in its own instructions.
std::vector<Micros> own_times_of_loops(const CodeTable& code, const Sums& sums);

// Throws profile::Error for a span outside the run, and for a name that matches nothing.
ExcerptPlan plan_excerpt(const Experiment& experiment, const Sums& whole, const Options& options);

}  // namespace ov::analysis
