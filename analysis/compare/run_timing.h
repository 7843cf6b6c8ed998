// What the gate needs of one repeat of a run: how it ended, and its own time.
//
// Wall times on a shared machine differ by more than any useful limit. A run's own time is what it would take
// if no worker had to wait for a CPU. For one worker that is its CPU time plus its blocked time. With
// several, one that waits for a CPU also holds up the others, for a time that is unknown but no longer than
// its own wait. So the own time has bounds: the window, and the window less all the workers' waits for a CPU.
// On an idle machine the bounds meet. Programs that a script runs before or after the ranks add their CPU
// time.
#pragma once

#include <map>

#include "analysis/model.h"

namespace ov::analysis {

// How a run didn't end well.
struct RunFault {
  enum class Kind : std::uint8_t {
    absent,
    signal,
    exit_status,
    no_samples,
    missing_ranks,
    process_killed,
    process_running,
    no_mpi_finalize,
    program_absent,
  };

  Kind kind{};
  std::uint32_t number = 0;          // The signal, the exit status or the process id.
  std::vector<std::uint32_t> ranks;  // Those that are missing, or the process's own.
  std::string name;                  // The program's. For `absent`, AbsentRun::reason.
};

struct RunTiming {
  // All the processes of one executable.
  struct Program {
    Micros time = 0;
    std::optional<RunFault> suspect_end;  // One was killed, or left out MPI_Finalize.
  };

  std::optional<RunFault> fault;
  double work = 0;           // Of the busiest worker, without waiting for others or for a CPU.
  double work_variance = 0;  // From sampling.
  // Bounds on how long the window of the efficiencies would have been on an idle machine.
  double least_window = 0;
  double most_window = 0;
  double likely_window = 0;  // Less only the longest wait for a CPU.
  double lifetime = 0;       // Of its ranks or processes, from the first start to the last end.
  bool is_idle = false;      // No worker waited for a CPU to speak of.
  bool has_several_workers = false;
  std::map<std::string, Program> programs;    // By file name.
  std::map<std::string, std::string> builds;  // Each binary's build id, by its path.

  double own_time() const { return std::max(work, least_window); }
};

// The model is of the whole job, with Clock::wall.
RunTiming timing_of(const Model& model);

// RunTiming::fault, or else an end of one of its programs that the reference has none like.
std::optional<RunFault> fault_against(const RunTiming& reference, const RunTiming& timing);

}  // namespace ov::analysis
