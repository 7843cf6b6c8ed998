#include <algorithm>

#include "analysis/findings/kinds.h"
#include "analysis/metrics/mpi/thresholds.h"

namespace ov::analysis {
namespace {

// Time that is summed over ranks, as wall time. Launches that follow one another each save their own part.
double wall_time_of(const Model& model, double micros) {
  double windows = 0, rank_windows = 0;
  for (const LaunchTime& launch : model.workers.launches) {
    if (!launch.uses_mpi) continue;
    windows += static_cast<double>(launch.window);
    rank_windows += static_cast<double>(launch.window) * launch.processes.count;
  }
  return rank_windows > 0 ? micros * windows / rank_windows * sequential_share(model) : 0;
}

// A finding that explains much of the time in MPI makes the general one needless.
Cost cost_in_mpi(const Model& model, double time) {
  double in_mpi = 0;
  for (const LaunchTime& launch : model.workers.launches) in_mpi += static_cast<double>(launch.least_in_mpi);
  Cost cost{time, SavingBasis::estimated};
  if (time >= threshold::explains_mpi_time * in_mpi * cpu_share(model)) cost.replaces = {MpiWait::id};
  return cost;
}

// The site that shows such messages best. The user can't change a message at the wait that completes it, so
// those that send come first.
MessageSite site_of_messages(const Model& model, MessageCost CountedCalls::*kind,
                             std::uint64_t MessageCost::*by) {
  MessageSite found;
  std::pair<bool, std::uint64_t> most{};
  const auto consider = [&](const MpiTime& time, MessageSite candidate) {
    if (!time.counted) return;
    const MessageCost& cost = (*time.counted).*kind;
    if (const std::pair weight(cost.bytes > 0, cost.*by); weight > most) most = weight, found = candidate;
  };
  for (std::uint32_t call = 0; call < model.mpi.calls.size(); ++call) {
    const std::vector<MpiSite>& sites = model.mpi.calls[call].sites;
    if (sites.empty()) consider(model.mpi.calls[call], {call});
    for (std::uint32_t site = 0; site < sites.size(); ++site) consider(sites[site], {call, site});
  }
  return found;
}

}  // namespace

void LateRank::find(const Model& model, Proposals& proposals) {
  if (model.mpi.delays.empty()) return;
  // Shared evenly, the late rank's extra work would take each rank as long as the mean rank now waits for it.
  const double time = wall_time_of(model, static_cast<double>(model.mpi.delays[0].wait_caused));
  double imbalance = 0;
  for (const LaunchTime& launch : model.workers.launches)
    imbalance += static_cast<double>(model.workers.processes[launch.busiest].own_time) - launch.mean_own_time;
  if (time >= threshold::late_beyond_imbalance * imbalance * sequential_share(model))
    propose(proposals, LateRank{}, cost_in_mpi(model, time));
}

void SmallMessages::find(const Model& model, Proposals& proposals) {
  const MessageSite site = site_of_messages(model, &CountedCalls::small, &MessageCost::calls);
  if (site.call == none || !model.mpi.messages) return;
  const MessageCost& small = model.mpi.all.counted->small;
  const Messages& messages = *model.mpi.messages;
  const double peers = static_cast<double>(messages.pairs.size()) * messages.ranks_per_block *
                       messages.ranks_per_block / std::max(model.run.ranks, 1U);
  const double needed = static_cast<double>(model.mpi.rounds) * std::max(peers, 1.0);
  const auto calls = static_cast<double>(small.calls);
  if (calls < threshold::joinable_messages * needed) return;
  propose(proposals, SmallMessages{site},
          cost_in_mpi(model,
                      wall_time_of(model, static_cast<double>(small.nanos) / 1000 * (1 - needed / calls))));
}

void LargeMessages::find(const Model& model, Proposals& proposals) {
  const MessageSite site = site_of_messages(model, &CountedCalls::large, &MessageCost::bytes);
  if (site.call == none) return;
  Cost cost =
      cost_in_mpi(model, wall_time_of(model, static_cast<double>(model.mpi.all.counted->large.nanos) / 1000));
  // Some of the data has to move, and how much is not known.
  cost.least_share = 0.1;
  propose(proposals, LargeMessages{site}, std::move(cost));
}

}  // namespace ov::analysis
