#include "analysis/metrics/mpi/waiting.h"

#include <span>

#include "analysis/metrics/mpi/thresholds.h"

namespace ov::analysis {
namespace {

double per_call(std::uint64_t amount, std::uint64_t calls) {
  return static_cast<double>(amount) / static_cast<double>(std::max<std::uint64_t>(calls, 1));
}

// A wait whose messages were moved during an earlier call says nothing of how long they take.
bool carried_its_load(const CallDurations& row) {
  return static_cast<double>(row.nanos) * threshold::fastest_bytes_per_ns >=
         static_cast<double>(row.load_bytes);
}

// The rows are of one kind, quickest first. In a collective, only the last rank to come need not wait.
const CallDurations* quick_calls_of(std::span<const CallDurations> rows) {
  const double share =
      std::min(threshold::quick_calls_share,
               0.5 / static_cast<double>(std::max<std::uint64_t>(mpi::largest_of_class(rows[0].group), 1)));
  double to_skip = 0;
  for (const CallDurations& row : rows)
    to_skip += carried_its_load(row) ? share * static_cast<double>(row.calls) : 0;
  for (const CallDurations& row : rows) {
    if (carried_its_load(row) && (to_skip -= static_cast<double>(row.calls)) < 0) return &row;
  }
  return nullptr;
}

}  // namespace

TransferTimes::TransferTimes(profile::Table<CallDurations> durations) {
  combine(durations);
  for (auto first = durations.begin(); first != durations.end();) {
    const auto last =
        std::find_if(first, durations.end(), [&](const auto& row) { return row.kind() != first->kind(); });
    if (const CallDurations* const quick = quick_calls_of({first, last}))
      quick_calls_[quick->kind()] = {per_call(quick->nanos, quick->calls),
                                     per_call(quick->load_bytes, quick->calls)};
    first = last;
  }
}

std::uint64_t TransferTimes::waiting_nanos(const profile::MpiCalls& row, std::uint32_t call) const {
  const mpi::CallClass& its = row.call_class;
  if (its.pattern == mpi::Pattern::failed_poll) return row.nanos;
  if (its.pattern != mpi::Pattern::point_to_point && its.pattern != mpi::Pattern::collective) return 0;
  const auto quick = quick_calls_.find(CallDurations::of(row, call).kind());
  if (quick == quick_calls_.end()) return 0;

  // Within a class, sizes differ by up to a factor of two.
  const double load = per_call(row.load_bytes, row.calls);
  const auto& [quick_nanos, quick_load] = quick->second;
  const double like_quick = quick_nanos * (quick_load > 0 ? std::max(load / quick_load, 0.5) : 1);
  // Even the quickest call has waited if every call did.
  const double slowest =
      threshold::slowest_latency_ns * (1 + its.group) + load / threshold::slowest_bytes_per_ns;
  const double per_message =
      threshold::message_handling_ns * static_cast<double>(mpi::largest_of_class(its.batch));
  const double transfer = std::min(like_quick, slowest) + per_message;
  const double duration = per_call(row.nanos, row.calls);
  if (duration <= threshold::transfer_spread * transfer + threshold::shortest_wait_ns) return 0;
  return static_cast<std::uint64_t>((duration - transfer) * static_cast<double>(row.calls));
}

}  // namespace ov::analysis
