// Counts by call, by site, and by the site's callers.
#include "analysis/metrics/mpi/counts.h"
#include "analysis/metrics/mpi/thresholds.h"
#include "analysis/metrics/mpi/waiting.h"

namespace ov::analysis {
namespace {

void add_message_cost(MessageCost& total, const MessageCost& more) {
  total.calls += more.calls;
  total.bytes += more.bytes;
  total.nanos += more.nanos;
}

void add_counts(CountedCalls& total, const CountedCalls& more) {
  total.calls += more.calls;
  total.nanos += more.nanos;
  total.is_sized &= more.is_sized;
  total.waiting_nanos += more.waiting_nanos;
  total.local_nanos += more.local_nanos;
  total.bytes_sent += more.bytes_sent;
  total.bytes_received += more.bytes_received;
  total.lacks_received |= more.lacks_received;
  for (const auto& [size, calls] : more.sizes) total.sizes[size] += calls;
  add_message_cost(total.small, more.small);
  add_message_cost(total.large, more.large);
}

void add_counts(std::optional<CountedCalls>& total, const CountedCalls& more) {
  add_counts(total ? *total : total.emplace(), more);
}

CountedCalls counts_of_row(const profile::MpiCalls& row, std::uint64_t waiting_nanos) {
  const mpi::CallClass& its = row.call_class;
  CountedCalls counts{.calls = row.calls,
                      .nanos = row.nanos,
                      .is_sized = its.is_sized != 0,
                      .waiting_nanos = std::min(waiting_nanos, row.nanos),
                      .local_nanos = its.pattern == mpi::Pattern::local ? row.nanos : 0,
                      .bytes_sent = row.bytes_sent,
                      .bytes_received = row.bytes_received,
                      .lacks_received = its.group > 0 ? row.load_bytes > 0
                                                      : row.load_bytes > row.bytes_sent + row.bytes_received,
                      .sizes = {{mpi::largest_of_class(its.size), row.calls}}};
  if (its.pattern == mpi::Pattern::local || its.pattern == mpi::Pattern::failed_poll || row.load_bytes == 0)
    return counts;

  // A wait has no message of its own, and goes by those that it completes.
  const auto message_bytes =
      static_cast<double>(its.size > 0 ? mpi::largest_of_class(its.size)
                                       : mpi::largest_of_class(its.load) /
                                             std::max<std::uint64_t>(mpi::largest_of_class(its.batch), 1));
  if (message_bytes > threshold::large_message_bytes)
    counts.large = {row.calls, row.bytes_sent, counts.transfer_nanos()};
  if (message_bytes <= threshold::small_message_bytes) {
    const auto part = [&](std::uint64_t amount) {
      return static_cast<std::uint64_t>(__uint128_t{amount} * row.back_to_back / row.calls);
    };
    counts.small = {row.back_to_back, part(row.bytes_sent), part(counts.transfer_nanos())};
  }
  return counts;
}

template <class Site>
Site& site_at(std::vector<Site>& sites, const SourceLocation& location) {
  const auto found = std::ranges::find_if(sites, [&](const Site& site) {
    return site.location.function == location.function && site.location.line == location.line &&
           site.location.file == location.file;
  });
  if (found != sites.end()) return *found;
  sites.emplace_back().location = location;
  return sites.back();
}

void sort_callers(std::vector<MpiCaller>& callers) {
  sort_hottest_first(
      callers, [](const MpiCaller& caller) { return caller.counted.nanos; },
      [](const MpiCaller& caller) {
        return std::tie(caller.location.function, caller.location.line, caller.location.file);
      });
  for (MpiCaller& caller : callers) sort_callers(caller.callers);
}

}  // namespace

std::uint32_t call_at_end(const ProfileAggregate& aggregate, std::uint32_t path) {
  // A binding may make other calls than the one that it is named for, such as to pack an array.
  const std::uint32_t site = aggregate.sums.paths[path].key.site;
  const std::uint32_t call =
      site == none ? none : aggregate.code.functions[aggregate.code.sites[site].function].mpi_call;
  return call != none ? call : std::uint32_t{CodeTable::mpi_unnamed};
}

std::optional<CountedCalls> add_counted_calls(std::map<std::uint32_t, MpiCall>& calls, const Inputs& in) {
  constexpr std::size_t most_caller_levels = 32;
  const MpiCountSums& sums = in.aggregate.sums.mpi_counts;
  const TransferTimes transfer(sums.durations);
  std::map<std::uint32_t, CountedCalls> by_path;
  for (const profile::MpiCalls& row : sums.calls) {
    if (row.calls == 0) continue;
    add_counts(by_path[row.context],
               counts_of_row(row, transfer.waiting_nanos(row, call_at_end(in.aggregate, row.context))));
  }

  std::optional<CountedCalls> all;
  for (const auto& [path, counts] : by_path) {
    const std::uint32_t number = call_at_end(in.aggregate, path);
    MpiCall& call = calls[number];
    call.name = in.aggregate.code.mpi_calls.strings()[number];
    add_counts(all, counts);
    add_counts(call.counted, counts);
    const std::vector<SourceLocation> frames = in.users_frames(path);
    if (frames.empty()) continue;
    MpiSite& site = site_at(call.sites, frames[0]);
    add_counts(site.counted, counts);
    std::vector<MpiCaller>* callers = &site.callers;
    for (std::size_t level = 1; level < std::min(frames.size(), most_caller_levels); ++level) {
      MpiCaller& caller = site_at(*callers, frames[level]);
      add_counts(caller.counted, counts);
      callers = &caller.callers;
    }
  }
  for (auto& [number, call] : calls) {
    for (MpiSite& site : call.sites) sort_callers(site.callers);
  }
  return all;
}

}  // namespace ov::analysis
