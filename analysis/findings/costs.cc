// What the kinds of finding share in working out a cost.
#include <algorithm>

#include "analysis/findings/findings.h"

namespace ov::analysis {

double saving_of(const Model& model, const std::function<double(const ProcessTime&)>& cost,
                 Micros ProcessTime::*span) {
  double saving = 0;
  for (const LaunchTime& launch : model.workers.launches) {
    double before = 0;
    double after = 0;
    for (const ProcessTime& process : launch.processes.of(model.workers.processes)) {
      before = std::max(before, static_cast<double>(process.*span));
      after = std::max(after, static_cast<double>(process.*span) - cost(process));
    }
    saving += before - after;
  }
  return saving * sequential_share(model);
}

std::uint32_t costliest_process(const Model& model, const std::function<double(const ProcessTime&)>& cost) {
  std::uint32_t found = none;
  double most = 0;
  for (std::uint32_t i = 0; i < model.workers.processes.size(); ++i) {
    if (const double each = cost(model.workers.processes[i]); each > most) found = i, most = each;
  }
  return found;
}

double longest(const Model& model, const ProcessTime& process,
               const std::function<Micros(const ThreadTime&)>& time) {
  Micros most = 0;
  for (const ThreadTime& worker : process.workers.of(model.workers.threads))
    most = std::max(most, time(worker));
  return static_cast<double>(most);
}

double cpu_share(const Model& model) {
  Micros had = 0;
  Micros lacked = 0;
  for (const ProcessTime& process : model.workers.processes) {
    for (const ThreadTime& worker : process.workers.of(model.workers.threads))
      had += worker.cpu, lacked += worker.without_cpu();
  }
  return had == 0 ? 1 : percent(had, had + lacked) / 100;
}

double wait_beyond_contention(double wait, double cpu_wait, double share_with_cpu) {
  return std::clamp(wait - cpu_wait, 0.0, wait * share_with_cpu);
}

double sequential_share(const Model& model) {
  Micros windows = 0;
  for (const LaunchTime& launch : model.workers.launches) windows += launch.window;
  return windows == 0 ? 1 : percent(model.run.window, windows) / 100;
}

bool is_exchange(const MpiCall& call) {
  return call.name.starts_with("MPI_") && !call.name.starts_with("MPI_Init") && call.name != "MPI_Finalize";
}

}  // namespace ov::analysis
