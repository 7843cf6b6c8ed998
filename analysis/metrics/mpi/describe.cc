// MPI's part of the model: the sampled time of each call and site, joined with what was counted.
#include "analysis/metrics/mpi/counts.h"

namespace ov::analysis {
namespace {

MpiTime mpi_time(const Model& model, const Inputs& in, const MpiSums& sums, std::size_t ranks) {
  if (ranks == 0) return {};
  return {sums.time,
          percent(sums.time, model.total),
          sums.samples,
          {sums.min, static_cast<double>(sums.time) / static_cast<double>(ranks), sums.max,
           in.process_of_file[sums.min_file], in.process_of_file[sums.max_file]}};
}

// By their number in CodeTable::mpi_calls.
std::map<std::uint32_t, MpiCall> sampled_calls(const Model& model, const Inputs& in, std::size_t ranks) {
  std::map<std::uint32_t, MpiCall> calls;
  for (const MpiSums& sums : in.aggregate.sums.mpi) {
    if (sums.key.call == none || sums.time == 0) continue;
    MpiCall& call = calls[sums.key.call];
    if (sums.key.function == none) {
      static_cast<MpiTime&>(call) = mpi_time(model, in, sums, ranks);
      call.name = in.aggregate.code.mpi_calls.strings()[sums.key.call];
    } else {
      call.sites.push_back({mpi_time(model, in, sums, ranks),
                            {in.function_at[sums.key.function], sums.key.file, sums.key.line}});
    }
  }
  return calls;
}

std::pair<Micros, std::uint64_t> sampled_then_counted(const MpiTime& time) {
  return {time.time, time.counted ? time.counted->nanos : 0};
}

}  // namespace

Mpi describe_mpi(const Model& model, const Inputs& in) {
  const MpiCountSums& counts = in.aggregate.sums.mpi_counts;
  const std::size_t ranks = std::ranges::count_if(in.processes, &ProcessSums::counts_in_mpi);
  Mpi mpi{.all = mpi_time(model, in, in.aggregate.sums.mpi[0], ranks)};
  std::map<std::uint32_t, MpiCall> calls = sampled_calls(model, in, ranks);
  mpi.all.counted = add_counted_calls(calls, in);
  for (auto& [number, call] : calls) {
    sort_hottest_first(call.sites, sampled_then_counted, [](const MpiSite& site) {
      return std::tie(site.location.function, site.location.line, site.location.file);
    });
    mpi.calls.push_back(std::move(call));
  }
  sort_hottest_first(mpi.calls, sampled_then_counted, &MpiCall::name);
  if (!mpi.all.counted || !mpi.all.counted->is_sized) return mpi;

  mpi.messages = counts.messages;
  for (const profile::MpiRounds& row : counts.rounds)
    mpi.rounds += row.context == PathSums::root ? 0 : row.count;
  Delays delays = find_delays(model, in, mpi.all.counted->waiting_nanos);
  mpi.delays = std::move(delays.by_function);
  mpi.wait_for_cpu = delays.for_cpu;
  return mpi;
}

// With a network that took no time, each rank would be spared its transfers, and the window would be shorter
// by that much. It could not be shorter than the busiest rank's time outside MPI.
Efficiency with_communication_split(Efficiency efficiency, const Mpi& mpi) {
  const std::optional<CountedCalls>& all = mpi.all.counted;
  if (!all || !all->is_sized || !efficiency.communication || !efficiency.rank_balance) return efficiency;
  const double in_mpi = 1 - *efficiency.rank_balance * *efficiency.communication;
  const double transfer_share =
      percent(all->transfer_nanos() - all->local_nanos, all->nanos - all->local_nanos) / 100;
  efficiency.transfer = std::max(*efficiency.communication, 1 - transfer_share * in_mpi);
  efficiency.serialisation = *efficiency.transfer > 0 ? *efficiency.communication / *efficiency.transfer : 1;
  return efficiency;
}

}  // namespace ov::analysis
