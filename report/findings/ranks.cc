#include <fmt/format.h>

#include "report/findings/wording.h"

namespace ov::report {
namespace {

using analysis::Model;
using analysis::none;

// "MPI_Barrier, called from main (app.c:9)". One caller of several is named only if it has most of the time.
std::string mpi_call_text(const Model& model, std::uint32_t number) {
  const analysis::MpiCall& call = model.mpi.calls[number];
  if (call.sites.empty() || 2 * call.sites[0].time <= call.time) return call.name;
  return fmt::format("{}, called {}from {}", call.name, call.sites.size() > 1 ? "mostly " : "",
                     location_text(model, call.sites[0].location));
}

std::string longest_call_text(const Model& model, std::uint32_t call) {
  return call == none ? "" : fmt::format(" The MPI call with most time is {}.", mpi_call_text(model, call));
}

}  // namespace

Wording word(const Model& model, const analysis::RankImbalance& found) {
  const analysis::LaunchTime& launch = model.workers.launches[found.launch];
  const analysis::ProcessTime& busiest = model.workers.processes[launch.busiest];
  const analysis::ProcessTime& least = model.workers.processes[launch.least_busy];
  std::string evidence = fmt::format("Outside MPI, {} spends {}, the mean rank {}, and {} only {}.",
                                     process_text(model, busiest.process), seconds_text(busiest.own_time),
                                     seconds_text(launch.mean_own_time), process_text(model, least.process),
                                     seconds_text(least.own_time));
  if (launch.uneven_function != none)
    evidence +=
        fmt::format(" The largest difference is in {}.", location_text(model, {launch.uneven_function}));
  if (found.others_end_early) evidence += " The others reach MPI_Finalize early.";
  if (found.call != none)
    evidence += fmt::format(" The longest wait is in {}.", mpi_call_text(model, found.call));
  Link link = link_to_mpi_call(model, found.call);
  link.process = busiest.process;
  return {"Ranks have unequal work", evidence,
          "Divide the work more evenly among the ranks; a faster network would not help.", link,
          launch.uneven_function};
}

Wording word(const Model& model, const analysis::MpiWait& found) {
  const analysis::LaunchTime& launch = model.workers.launches[found.launch];
  const bool alone = model.run.ranks == 1;
  return {
      alone                  ? "This rank waits in MPI"
      : found.ranks_left_out ? "These ranks wait in MPI"
                             : "Every rank waits in MPI",
      fmt::format("{} spends {} of {} in MPI.{}", alone ? "It" : "Even the busiest rank",
                  seconds_text(launch.least_in_mpi), seconds_text(launch.window),
                  longest_call_text(model, found.call)),
      fmt::format(
          "{}If ranks take turns to be the slowest, balance each step, or synchronise less often. Otherwise "
          "overlap the messages with computing.",
          found.ranks_left_out ? "The ranks that these figures leave out may have more work. " : ""),
      link_to_mpi_call(model, found.call)};
}

Wording word(const Model& model, const analysis::SlowStartup& found) {
  const analysis::ProcessTime& rank = model.workers.processes[found.process];
  return {"The job is slow to start",
          fmt::format("MPI_Init returns {} after {} starts. Of that, {} passes before the rank calls it.",
                      seconds_text(*rank.startup), process_text(model, rank.process),
                      seconds_text(*rank.before_init)),
          found.before_init
              ? "Shorten what runs before MPI_Init. Look also for libraries or Python modules that load "
                "from a shared file system."
              : "Check the launcher's PMI and network settings, or do more work in each launch.",
          link_to_workers(model, {rank.workers.first}, {"startup_s", "before_mpi_init_s"})};
}

}  // namespace ov::report
