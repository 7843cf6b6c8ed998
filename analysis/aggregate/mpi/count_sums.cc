#include "analysis/aggregate/mpi/count_sums.h"

#include <tsl/robin_map.h>

#include <bit>

#include "analysis/aggregate/profile_aggregate.h"

namespace ov::analysis {
namespace {

constexpr std::size_t functions_kept_of_rank = 32;

// The process's whole run, as one round.
profile::MpiRounds whole_run(const profile::Table<profile::MpiRounds>& rounds) {
  double work = 0, exchange = 0;
  for (const profile::MpiRounds& row : rounds) {
    const auto unit = static_cast<double>(mpi::round_unit(row.length_class));
    work += unit * static_cast<double>(row.work);
    exchange += unit * static_cast<double>(row.exchange);
  }
  const auto share =
      static_cast<std::uint64_t>(RankWork::whole_round * exchange / std::max(work + exchange, 1.0));
  const std::uint64_t rest = static_cast<std::uint64_t>(RankWork::whole_round) - share;
  return {.count = 1,
          .work = rest,
          .exchange = share,
          .exchange_squares = share * share,
          .work_times_exchange = rest * share,
          .least_exchange = share};
}

}  // namespace

bool MpiCountSums::fits(std::size_t paths, const CodeTable& code) const {
  return std::has_single_bit(messages.ranks_per_block) &&
         std::ranges::all_of(calls, [&](const auto& row) { return row.context < paths; }) &&
         std::ranges::all_of(
             rounds, [&](const auto& row) { return std::max(row.context, row.start_context) < paths; }) &&
         std::ranges::all_of(round_work,
                             [&](const auto& row) {
                               return std::max({row.context, row.round_context, row.start_context}) < paths;
                             }) &&
         std::ranges::all_of(rank_work,
                             [&](const auto& row) { return row.function < code.functions.size(); });
}

std::vector<bool> callers_of_counted_calls(const ProfileAggregate& aggregate) {
  std::vector<bool> callers(aggregate.code.functions.size()), is_seen(aggregate.sums.paths.size());
  const auto add_callers = [&](const auto& row) {
    for (std::uint32_t path = row.context; !is_seen[path]; path = aggregate.sums.paths[path].key.parent) {
      is_seen[path] = true;
      if (const std::uint32_t site = aggregate.attributions[path].users_site; site != none)
        callers[aggregate.code.sites[site].function] = true;
    }
  };
  std::ranges::for_each(aggregate.sums.mpi_counts.calls, add_callers);
  std::ranges::for_each(aggregate.sums.io.calls, add_callers);
  return callers;
}

void name_mpi_wrappers(profile::Process& process) {
  if (process.mpi.calls.empty()) return;
  profile::Table<profile::Context>& contexts = process.contexts;
  const auto is_ours = [&](const profile::Context& context) {
    return context.kind == ContextKind::frame && context.module != none &&
           process.modules[context.module].role == ModuleRole::profiler;
  };
  std::vector<std::uint32_t> called(contexts.size(), none);  // The MPI function that a context calls.
  for (const profile::MpiCalls& row : process.mpi.calls) {
    std::uint32_t caller = contexts[row.context].parent;
    while (caller != 0 && is_ours(contexts[caller])) caller = contexts[caller].parent;
    // One instruction may call several functions, through a pointer. Their wrappers' own frames differ.
    called[caller] = row.context;
    for (std::uint32_t at = contexts[row.context].parent; at != caller; at = contexts[at].parent) {
      if (contexts[at].parent == caller) called[at] = row.context;
    }
  }
  std::vector<std::pair<std::uint32_t, std::uint32_t>> wrappers;
  for (std::uint32_t i = 1; i < contexts.size(); ++i) {
    const profile::Context& parent = contexts[contexts[i].parent];
    if (is_ours(contexts[i]) && parent.kind != ContextKind::truncated && !is_ours(parent) &&
        called[contexts[i].parent] != none)
      wrappers.emplace_back(i, called[i] != none ? called[i] : called[contexts[i].parent]);
  }
  for (const auto& [wrapper, function] : wrappers) {
    contexts[wrapper].module = contexts[function].module;
    contexts[wrapper].address = contexts[function].address;
  }
}

void MpiCountAdder::add_durations(ProfileAggregate& aggregate, const profile::Process& process) {
  const CodeTable& code = aggregate.code;
  std::uint32_t module = none, known_module = none;
  for (const profile::MpiCalls& row : process.mpi.calls) {
    const mpi::Pattern pattern = row.call_class.pattern;
    const profile::Context& context = process.contexts[row.context];
    if ((pattern != mpi::Pattern::point_to_point && pattern != mpi::Pattern::collective) ||
        row.call_class.is_sized == 0 || context.module == none) {
      continue;
    }
    if (module != context.module) known_module = code.find_module(process.modules[module = context.module]);
    const std::uint32_t site = code.find_site(known_module, context.address);
    if (site == none) continue;
    const auto durations = CallDurations::of(row, code.functions[code.sites[site].function].mpi_call);
    add_keyed_row(aggregate.sums.mpi_counts.durations, durations_, durations.key(), durations);
  }
}

void MpiCountAdder::add_round_work(MpiCountSums& sums, std::span<const profile::MpiRoundWork> rows) {
  // The whole key is too long for one word, so the number of the rounds' row stands for its first part.
  std::vector<std::uint64_t> keys(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i)
    keys[i] = std::uint64_t{rounds_.find(rows[i].key_of_rounds())} << 32 | rows[i].context;
  std::vector<std::uint32_t> positions(rows.size(), none);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (i + Index::batch_size < rows.size()) round_work_.prefetch(keys[i + Index::batch_size]);
    if (keys[i] >> 32 == none) continue;
    positions[i] = round_work_.find_or_add(keys[i], sums.round_work.size());
    if (positions[i] == sums.round_work.size()) {
      profile::MpiRoundWork& added = sums.round_work.emplace_back(rows[i]);
      added.time = added.time_times_exchange = 0;
    }
    __builtin_prefetch(&sums.round_work[positions[i]]);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (positions[i] != none) sums.round_work[positions[i]].add(rows[i]);
  }
}

void MpiCountAdder::add_rounds(ProfileAggregate& aggregate, const profile::Process& process,
                               const std::vector<std::uint32_t>& paths) {
  MpiCountSums& sums = aggregate.sums.mpi_counts;
  const profile::MpiRounds run = whole_run(process.mpi.rounds);
  add_keyed_row(sums.rounds, rounds_, run.key(), run);
  for (profile::MpiRounds row : process.mpi.rounds) {
    row.context = paths[row.context];
    row.start_context = paths[row.start_context];
    if (row.context != PathSums::root) add_keyed_row(sums.rounds, rounds_, row.key(), row);
  }

  // A path is in several kinds of round, so its whole work is summed first.
  struct PathWork {
    Micros time = 0;
    std::uint64_t time_times_share = 0;
  };
  std::vector<PathWork> by_context(paths.size());
  profile::Table<profile::MpiRoundWork> rows;
  rows.reserve(2 * process.mpi.round_work.size());
  for (profile::MpiRoundWork row : process.mpi.round_work) {
    if (paths[row.round_context] == PathSums::root) continue;
    PathWork& work = by_context[row.context];
    work.time += row.time;
    work.time_times_share +=
        static_cast<std::uint64_t>(RankWork::whole_round * static_cast<double>(row.time_times_exchange) /
                                   mpi::round_length_in_units(row.length_class));
    row.round_context = paths[row.round_context];
    row.start_context = paths[row.start_context];
    row.context = aggregate.accounts[paths[row.context]].own_path;
    rows.push_back(row);
  }
  tsl::robin_map<std::uint32_t, RankWork, NumberHash> functions(256);
  for (std::size_t context = 0; context < paths.size(); ++context) {
    const auto [time, time_times_share] = by_context[context];
    if (time == 0) continue;
    const std::uint32_t path = aggregate.accounts[paths[context]].own_path;
    rows.push_back({PathSums::root, 0, path, time, time * run.exchange});
    if (path == PathSums::root) continue;
    const std::uint32_t function = aggregate.attributions[path].function;
    RankWork& work =
        functions.try_emplace(function, RankWork{process.identity.rank.value_or(0), function}).first.value();
    work.time += time;
    work.time_times_share += time_times_share;
  }
  add_round_work(sums, rows);
  std::vector<RankWork> longest;
  for (const auto& [function, work] : functions) longest.push_back(work);
  std::ranges::sort(longest, [](const RankWork& a, const RankWork& b) {
    return std::pair(b.time, a.function) < std::pair(a.time, b.function);
  });
  longest.resize(std::min(longest.size(), functions_kept_of_rank));
  sums.rank_work.insert(sums.rank_work.end(), longest.begin(), longest.end());
}

void MpiCountAdder::add(ProfileAggregate& aggregate, const profile::Process& process,
                        const std::vector<std::uint32_t>& paths) {
  MpiCountSums& sums = aggregate.sums.mpi_counts;
  for (profile::MpiCalls row : process.mpi.calls) {
    row.context = paths[row.context];
    add_keyed_row(sums.calls, calls_, row.key(), row);
  }
  if (!process.mpi.rounds.empty()) add_rounds(aggregate, process, paths);
  sums.messages.add(process.identity.rank.value_or(0), process.mpi.messages);
}

void MpiCountAdder::merge(MpiCountSums& sums, MpiCountSums other, const std::vector<std::uint32_t>& paths) {
  for (profile::MpiCalls row : other.calls) {
    row.context = paths[row.context];
    add_keyed_row(sums.calls, calls_, row.key(), row);
  }
  for (const CallDurations& row : other.durations) add_keyed_row(sums.durations, durations_, row.key(), row);
  for (profile::MpiRounds row : other.rounds) {
    row.context = paths[row.context];
    row.start_context = paths[row.start_context];
    add_keyed_row(sums.rounds, rounds_, row.key(), row);
  }
  for (profile::MpiRoundWork& row : other.round_work) {
    row.round_context = paths[row.round_context];
    row.start_context = paths[row.start_context];
    row.context = paths[row.context];
  }
  add_round_work(sums, other.round_work);
  sums.rank_work.insert(sums.rank_work.end(), other.rank_work.begin(), other.rank_work.end());
  sums.messages.merge(std::move(other.messages));
}

}  // namespace ov::analysis
