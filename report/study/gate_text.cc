// The words of --fail-if-slower.
#include <fmt/format.h>

#include <cmath>

#include "report/study/wording.h"

namespace ov::report {
namespace {

using analysis::Gate;
using analysis::RunFault;

// It follows the run's name.
std::string fault_text(const RunFault& fault) {
  const std::string process = fault.ranks.empty() ? fmt::format("{} (process {})", fault.name, fault.number)
                                                  : fmt::format("rank {}", fault.ranks[0]);
  switch (fault.kind) {
    case RunFault::Kind::signal:
      return fmt::format("was killed by signal {}", fault.number);
    case RunFault::Kind::exit_status:
      return fmt::format("failed with exit status {}", fault.number);
    case RunFault::Kind::no_samples:
      return "has no samples";
    case RunFault::Kind::missing_ranks:
      return "has no data from rank " + analysis::number_list(fault.ranks, 4);
    case RunFault::Kind::process_killed:
      return fmt::format("did not end well: {} was killed", process);
    case RunFault::Kind::process_running:
      return fmt::format("did not end: {} still runs, or was killed", process);
    case RunFault::Kind::no_mpi_finalize:
      return fmt::format("did not end well: {} ended before MPI_Finalize", process);
    case RunFault::Kind::program_absent:
      return fmt::format("did not end well: {} ended at once, or did not run", fault.name);
    default:
      return fault.name;
  }
}

}  // namespace

std::string gate_reason(const Gate& gate) {
  if (gate.outcome == Gate::Outcome::bad_end)
    return fmt::format("{} {}.", gate.after, fault_text(gate.fault));
  if (gate.outcome == Gate::Outcome::bad_reference) {
    return fmt::format("{} {}, so it can't be the reference of --fail-if-slower. Run it again", gate.before,
                       fault_text(gate.fault));
  }
  const double slowdown = gate.slowdown_pct.value_or(0);
  const bool is_undecided = gate.outcome == Gate::Outcome::undecided;
  std::string text = fmt::format(
      "{} is {:.1f}% {} than {}, {} the limit of {:g}%{}. Without start-up and waiting for a CPU, the time "
      "went from {} to {}, and the noise is {:.1f}%.",
      gate.after, std::abs(slowdown), slowdown < 0 ? "faster" : "slower", gate.before,
      slowdown > gate.limit_pct ? "over" : "within", gate.limit_pct,
      is_undecided ? ", but the noise leaves that open" : "", analysis::duration_text(gate.reference),
      analysis::duration_text(gate.reference * (1 + slowdown / 100)), gate.noise_pct.value_or(0));
  if (is_undecided) {
    text += gate.has_repeats ? " Use more repeats or longer runs."
                             : " Use longer runs, or repeat both in turns with ovcollect scale --repeat.";
  }
  if (gate.with_waiting_pct) {
    text += fmt::format(
        " The workers also waited for one another, and with that the run is {:.1f}% slower. Other work on "
        "the "
        "machine can explain it, but so can slower communication: judge that on an idle machine.",
        *gate.with_waiting_pct);
  }
  return text;
}

std::string gate_text(const Gate& gate) {
  const bool is_undecided = gate.outcome == Gate::Outcome::undecided;
  return (gate.fails() ? "FAILED: " : is_undecided ? "Cannot judge: " : "Passed: ") + gate_reason(gate);
}

}  // namespace ov::report
