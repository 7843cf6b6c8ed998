// Joins the times that a process measured for its OpenMP regions with the work that was sampled in them.
#include "analysis/aggregate/process_aggregator.h"

namespace ov::analysis {
namespace {

// `work` is by OpenMP thread number. Threads past its end had none.
UnevenTeamSums uneven_team(std::vector<Micros> work, std::uint32_t team, std::uint32_t file) {
  work.resize(team);
  const auto least = std::ranges::min_element(work), most = std::ranges::max_element(work);
  return {file, static_cast<std::uint32_t>(most - work.begin()),
          static_cast<std::uint32_t>(least - work.begin()), *most, *least};
}

}  // namespace

void add_region(RegionSums& total, const RegionSums& more) {
  total.processes += more.processes;
  total.max_team = std::max(total.max_team, more.max_team);
  for (const auto member : {&RegionSums::count, &RegionSums::samples, &RegionSums::wall,
                            &RegionSums::team_wall, &RegionSums::lifetime, &RegionSums::work,
                            &RegionSums::longest_work, &RegionSums::mean_work, &RegionSums::noise}) {
    total.*member += more.*member;
  }
  add_each(total.thread_work, more.thread_work);
  total.most_uneven = std::ranges::max(total.most_uneven, more.most_uneven, {}, &UnevenTeamSums::order);
}

void ProcessAggregator::add_regions(const profile::Process& process, Current& current, ProcessSums& result) {
  // With only some of a team's threads, the rest would seem to wait.
  if (options_.scope.omp_thread || options_.scope.tid) return;
  std::map<std::uint32_t, profile::Region> in_window;
  for (const profile::Region& run : process.regions) {
    if (run.nested || run.module == none || run.wall == 0) continue;
    const std::uint32_t site =
        aggregate.code.find_site(aggregate.code.find_module(process.modules[run.module]), run.address);
    if (site == none) continue;
    const std::uint32_t region = aggregate.region(site);
    current.regions.resize(aggregate.sums.regions.size());
    RegionSums& sums = current.regions[region].sums;
    sums.processes = 1;
    sums.count += run.count;
    sums.wall += run.wall;
    sums.team_wall += run.team_wall;
    sums.max_team = std::max(sums.max_team, std::min(run.max_team, max_team_size));
    if (run.phase != current.window) continue;
    in_window[region].wall += run.wall;
    in_window[region].team_wall += run.team_wall;
  }
  for (const auto& [region, run] : in_window) {
    const double busy = percent(current.regions[region].in_window, run.team_wall) / 100;
    result.in_regions += run.wall;
    result.region_waiting += static_cast<Micros>(static_cast<double>(run.wall) * std::max(0.0, 1 - busy));
  }
  // Preempted time is spread over the samples, so each stands for more than a period.
  const ThreadSums& busiest = *std::ranges::max_element(
      result.threads, {}, [](const ThreadSums& thread) { return thread.facts.cpu; });
  // The rate may have fallen since the start.
  const auto on_cpu = std::max<double>(process.identity.period, share_of(busiest.facts.cpu, busiest.samples));
  const auto period = static_cast<Micros>(slowdown_of(busiest.facts) * on_cpu);
  for (std::size_t region = 0; region < current.regions.size(); ++region) {
    RegionSums& sums = current.regions[region].sums;
    if (sums.processes == 0) continue;
    const std::uint32_t team = std::max(sums.max_team, 1U);
    sums.lifetime = excess(process.status.end, process.status.paused);
    sums.work = std::min(sums.work, sums.team_wall);
    sums.mean_work = sums.work / team;
    for (Micros& work : sums.thread_work) {
      work = std::min(work, sums.wall);
      sums.longest_work = std::max(sums.longest_work, work);
    }
    sums.most_uneven = uneven_team(sums.thread_work, team, result.file);
    sums.noise = static_cast<Micros>(chance_excess(sums.mean_work, period, team));
    add_region(aggregate.sums.regions[region], sums);
  }
}

}  // namespace ov::analysis
