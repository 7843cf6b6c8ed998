// Who made the ranks wait. blame.h compares the rounds of one set; this chooses the sets, in four ways, each
// of which is asked only about the waiting that the ones before have left:
//
//   1. The rounds of one length between two sites. That finds the cause where all ranks make the same calls.
//   2. Those of sites that always wait, with those of other sites that don't, as with a receive and its send.
//   3. Those of all lengths that start at one site, where the first two can't be used: see crowded_rounds.h.
//   4. Each rank's whole run, as one round. That finds a rank that is slow throughout, whatever lies between.
//
// A rank that waits is not blamed for keeping others waiting in turn, since its exchange is long. So the
// waiting along a chain of ranks goes to the one at its head.
#include <cmath>

#include "analysis/metrics/mpi/blame.h"
#include "analysis/metrics/mpi/counts.h"
#include "analysis/metrics/mpi/crowded_rounds.h"
#include "analysis/metrics/mpi/thresholds.h"
#include "analysis/metrics/sample_weight.h"

namespace ov::analysis {
namespace {

// After a send or a receive, other ranks start the same round from the opposite call. Those are one start.
std::uint32_t common_start(const ProfileAggregate& aggregate, std::uint32_t path) {
  const std::string& name = aggregate.code.mpi_calls.strings()[call_at_end(aggregate, path)];
  constexpr std::array one_way{"MPI_Send", "MPI_Ssend", "MPI_Rsend", "MPI_Bsend", "MPI_Recv", "MPI_Mrecv"};
  return std::ranges::count(one_way, name) > 0 ? PathSums::root : path;
}

// The sets of the first way. The one for whole runs, if there is one, is the first.
std::vector<RoundSet> sets_by_site(const ProfileAggregate& aggregate) {
  const MpiCountSums& sums = aggregate.sums.mpi_counts;
  std::map<std::uint64_t, RoundSet> sets;
  std::map<std::uint64_t, RoundSet*> set_of_row;
  for (profile::MpiRounds row : sums.rounds) {
    if (row.count == 0) continue;
    RoundSet*& set = set_of_row[row.key()];
    row.start_context = common_start(aggregate, row.start_context);
    const auto [entry, is_new] =
        sets.try_emplace(row.key(), RoundSet{row, static_cast<double>(mpi::round_unit(row.length_class))});
    set = &entry->second;
    if (!is_new) set->rounds.add(row);
    set->stretches = static_cast<double>(set->rounds.count);
    set->waiting_ns = set->spare_exchange_ns();
  }
  for (const profile::MpiRoundWork& row : sums.round_work) {
    const auto set = set_of_row.find(row.key_of_rounds());
    if (set == set_of_row.end()) continue;
    const PathKey& key = aggregate.sums.paths[row.context].key;
    set->second->work.push_back({key.site == none ? none : aggregate.code.sites[key.site].function,
                                 key.parent, key.site, static_cast<double>(row.time),
                                 static_cast<double>(row.time_times_exchange)});
  }
  std::vector<RoundSet> list;
  for (auto& [key, set] : sets) list.push_back(std::move(set));
  return list;
}

// A collective is matched only by the same call, from any line.
std::vector<RoundSet> sets_across_sites(const ProfileAggregate& aggregate,
                                        const std::vector<RoundSet>& by_site,
                                        const std::vector<double>& charged_ns) {
  std::map<std::pair<std::uint32_t, double>, RoundSet> pools;
  for (std::size_t i = 0; i < by_site.size(); ++i) {
    const RoundSet& set = by_site[i];
    const double exchange_ns = set.unit_ns * static_cast<double>(set.rounds.exchange);
    if (2 * charged_ns[i] > exchange_ns) continue;
    const bool is_collective = set.rounds.pattern == mpi::Pattern::collective;
    const auto [entry, is_new] =
        pools.try_emplace({is_collective ? call_at_end(aggregate, set.rounds.context) : none, set.unit_ns});
    RoundSet& pool = entry->second;
    if (is_new) pool = {.rounds = {.least_exchange = set.rounds.least_exchange}, .unit_ns = set.unit_ns};
    pool.rounds.add(set.rounds);
    pool.stretches += set.stretches;
    pool.work.insert(pool.work.end(), set.work.begin(), set.work.end());
    if (std::sqrt(set.exchange_variance()) < threshold::steady_wait_spread * set.mean_exchange())
      pool.waiting_ns += exchange_ns - charged_ns[i];
  }
  std::vector<RoundSet> list;
  for (auto& [key, pool] : pools) {
    pool.waiting_ns = std::min(pool.waiting_ns, pool.spare_exchange_ns());
    if (pool.waiting_ns > 0) list.push_back(std::move(pool));
  }
  return list;
}

// Whether a point-to-point exchange begins at a send or at the wait for it can depend on who came first.
std::uint64_t key_without_length(const RoundSet& set) {
  const bool is_collective = set.rounds.pattern == mpi::Pattern::collective;
  return std::uint64_t{set.rounds.start_context} << 32 | (is_collective ? set.rounds.context : none);
}

// The share of the rounds' work that samples saw. On a crowded host, the rest is the wait for a CPU.
double sampled_share(const std::vector<RoundSet>& sets) {
  double sampled = 0, work = 0;
  for (const RoundSet& set : sets) {
    sampled += 1000 * set.sampled_time();
    work += set.unit_ns * static_cast<double>(set.rounds.work);
  }
  return sampled < work ? sampled / work : 1;
}

RoundSet with_length_of_runs(RoundSet whole_runs, const std::vector<RoundSet>& by_site) {
  double nanos = 0;
  whole_runs.stretches = 0;
  for (const RoundSet& set : by_site) {
    nanos += set.unit_ns * static_cast<double>(set.rounds.work + set.rounds.exchange);
    whole_runs.stretches += set.stretches;
  }
  whole_runs.unit_ns = nanos / RankWork::whole_round / static_cast<double>(whole_runs.rounds.count);
  whole_runs.waiting_ns = whole_runs.spare_exchange_ns();
  return whole_runs;
}

// Adds as much of `more` as there is waiting left for.
void add_blames(std::map<std::uint32_t, Blame>& total, const std::map<std::uint32_t, Blame>& more,
                double& left_ns) {
  double wanted = 0;
  for (const auto& [function, blame] : more) wanted += blame.waiting_ns;
  if (wanted <= 0 || left_ns <= 0) return;
  const double scale = std::min(1.0, left_ns / wanted);
  left_ns -= scale * wanted;
  for (const auto& [function, blame] : more) {
    const auto [entry, is_new] = total.try_emplace(function, blame);
    entry->second.waiting_ns = (is_new ? 0 : entry->second.waiting_ns) + scale * blame.waiting_ns;
  }
}

// For a way that looks at the same rounds as those before it.
std::map<std::uint32_t, Blame> beyond_charged(std::map<std::uint32_t, Blame> blames,
                                              const std::map<std::uint32_t, Blame>& charged) {
  for (auto& [function, blame] : blames) {
    if (const auto earlier = charged.find(function); earlier != charged.end())
      blame.waiting_ns = std::max(0.0, blame.waiting_ns - earlier->second.waiting_ns);
  }
  return blames;
}

// Where some ranks have more of the function in all, those. Otherwise the ranks that ran it in their late
// rounds.
std::vector<std::uint32_t> late_ranks(const std::vector<const RankWork*>& work, const Blame& blame,
                                      bool by_totals, std::size_t ranks) {
  double mean = 0;
  for (const RankWork* row : work) mean += static_cast<double>(row->time) / static_cast<double>(ranks);
  std::map<std::uint32_t, double> parts;
  double largest = 0;
  for (const RankWork* row : work) {
    const auto time = static_cast<double>(row->time);
    parts[row->rank] += by_totals ? time - mean
                                  : time * blame.exchange_share -
                                        static_cast<double>(row->time_times_share) / RankWork::whole_round;
  }
  for (const auto& [rank, part] : parts) largest = std::max(largest, part);
  std::vector<std::uint32_t> late;
  for (const auto& [rank, part] : parts) {
    if (part > 0 && part >= threshold::late_rank_share * largest) late.push_back(rank);
  }
  return late.empty() && !by_totals ? late_ranks(work, blame, true, ranks) : late;
}

SourceLocation most_blamed_line(const Inputs& in, const Blame& blame) {
  std::map<std::pair<std::uint32_t, std::uint32_t>, double> lines;
  SourceLocation location;
  for (const auto& [site, score] : blame.by_site) {
    location = in.location_of(site);
    lines[{location.file, location.line}] += score;
  }
  std::tie(location.file, location.line) =
      std::ranges::max_element(lines, {}, [](const auto& line) { return line.second; })->first;
  return location;
}

}  // namespace

Delays find_delays(const Model& model, const Inputs& in, std::uint64_t waiting_nanos) {
  std::vector<RoundSet> by_site = sets_by_site(in.aggregate);
  if (by_site.empty() || by_site[0].rounds.context != PathSums::root || by_site[0].rounds.count < 2)
    return {};
  RoundSet whole_runs = std::move(by_site[0]);
  by_site.erase(by_site.begin());
  whole_runs = with_length_of_runs(std::move(whole_runs), by_site);
  double period = std::max(1.0, heaviest_sample_weight(model));
  for (const ProcessSums* process : in.processes)
    period = std::max(period, static_cast<double>(process->identity.period));

  const std::size_t ranks = whole_runs.rounds.count;
  auto left_ns = static_cast<double>(waiting_nanos);
  const std::array<bool, 256> is_crowded = find_crowded_lengths(by_site);
  const std::vector<RoundSet> joined = join_lengths(by_site, is_crowded, key_without_length);
  double crowded_ns = 0;
  for (const RoundSet& set : joined) crowded_ns += set.waiting_ns;
  const bool is_much_crowded = crowded_ns >= threshold::crowded_waiting * left_ns;
  if (is_much_crowded) whole_runs.waiting_ns *= sampled_share(by_site);
  std::erase_if(by_site, [&](const RoundSet& set) { return is_crowded[set.rounds.length_class]; });

  std::map<std::uint32_t, Blame> blames;
  const Blames at_sites = blame_functions(by_site, period, ranks);
  add_blames(blames, at_sites.by_function, left_ns);
  const std::vector<RoundSet> across_sites = sets_across_sites(in.aggregate, by_site, at_sites.charged_ns);
  add_blames(blames, blame_functions(across_sites, period, ranks).by_function, left_ns);
  crowded_ns = std::min(crowded_ns, left_ns);
  left_ns -= crowded_ns;
  if (is_much_crowded)
    add_blames(blames, beyond_charged(blame_functions(joined, period, ranks).by_function, blames),
               crowded_ns);
  left_ns += crowded_ns;
  // The ranks of different launches don't wait for one another.
  const Blames of_runs = model.worlds.size() == 1 ? blame_functions({whole_runs}, period, ranks) : Blames{};
  add_blames(blames, beyond_charged(of_runs.by_function, blames), left_ns);

  std::map<std::uint32_t, std::vector<const RankWork*>> work;
  for (const RankWork& row : in.aggregate.sums.mpi_counts.rank_work) {
    if (blames.contains(row.function)) work[row.function].push_back(&row);
  }
  std::vector<Delay> delays;
  for (const auto& [function, blame] : blames) {
    const auto in_totals = of_runs.by_function.find(function);
    const bool by_totals =
        in_totals != of_runs.by_function.end() && 2 * in_totals->second.waiting_ns > blame.waiting_ns;
    const auto caused = static_cast<Micros>(std::llround(blame.waiting_ns / 1000));
    if (caused > 0)
      delays.push_back(
          {most_blamed_line(in, blame), caused, late_ranks(work[function], blame, by_totals, ranks)});
  }
  sort_hottest_first(delays, &Delay::wait_caused, [](const Delay& delay) { return delay.location.function; });
  return {std::move(delays), static_cast<Micros>(std::min(crowded_ns, left_ns) / 1000)};
}

}  // namespace ov::analysis
