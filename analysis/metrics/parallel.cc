// OpenMP regions.
#include "analysis/metrics/unseen_regions.h"
#include "analysis/steps.h"
#include "symbols/readable_name.h"

namespace ov::analysis {
namespace {

// libomp's regions are known by the call that opens them; their bodies have the better name. Tasks start in
// the same place, and are no bodies.
std::map<std::uint32_t, std::uint32_t> region_bodies(const Model& model, const Inputs& in) {
  const ProfileAggregate& aggregate = in.aggregate;
  std::map<std::uint32_t, std::uint32_t> bodies;
  for (std::size_t i = 0; i < aggregate.attributions.size(); ++i) {
    const PathAttribution& attribution = aggregate.attributions[i];
    const std::uint32_t function = in.function_at[attribution.function];
    if (attribution.region == none || function == none ||
        !aggregate.attributions[aggregate.sums.paths[i].key.parent].starting ||
        model.functions[function].kind != profile::FunctionKind::outlined ||
        symbols::is_task_name(model.functions[function].name)) {
      continue;
    }
    std::uint32_t& body = bodies.try_emplace(attribution.region, function).first->second;
    const auto weight = [&](std::uint32_t f) { return std::pair(model.functions[f].with_callees, ~f); };
    if (weight(function) > weight(body)) body = function;
  }
  return bodies;
}

Region describe_region(const Model& model, const Inputs& in, const RegionSums& sums,
                       std::optional<std::uint32_t> body) {
  const CodeTable::Function& function =
      in.aggregate.code.functions[in.aggregate.code.sites[sums.site].function];
  const bool is_body = function.kind == profile::FunctionKind::outlined;
  Region region{.name = is_body || !body ? function.name : model.functions[*body].name,
                .location = in.location_of(sums.site),
                .count = sums.count,
                .max_team = sums.max_team,
                .processes = sums.processes,
                .wall = sums.wall / sums.processes,
                .wall_pct = percent(sums.wall, sums.lifetime),
                .work = sums.work,
                .waiting = sums.team_wall - sums.work,
                .waiting_pct = percent(sums.team_wall - sums.work, sums.team_wall),
                .samples = sums.samples};
  // The call's own location is in the caller where a function ends in a jump to the runtime.
  if (!is_body && body && model.functions[*body].line > 0)
    region.location = {*body, model.functions[*body].file, model.functions[*body].line};
  // A body that ends in a jump to its callee is on no stack.
  if (!is_body && !body && region.location.line > 0)
    region.name += " [OpenMP line " + std::to_string(region.location.line) + "]";
  if (sums.max_team > 1 && sums.longest_work > 0) {
    region.imbalance_pct = percent(excess(sums.longest_work, sums.mean_work), sums.longest_work);
    region.imbalanced = sums.longest_work > sums.mean_work + sums.noise;
  }
  region.each_run = share_of(sums.wall, sums.count);
  if (const UnevenTeamSums& team = sums.most_uneven; team.most_work > 0) {
    region.most_uneven = {
        in.process_of_file[team.file], {team.busiest, team.most_work}, {team.least_busy, team.least_work}};
  }
  for (std::uint32_t i = 0; i < sums.max_team; ++i) {
    const Micros work = i < sums.thread_work.size() ? sums.thread_work[i] / sums.processes : 0;
    region.threads.push_back({i, work, excess(region.wall, work)});
  }
  return region;
}

// A construct that is inlined, or opened by such a jump, has several calls.
void join_calls_of_bodies(const Inputs& in, const std::map<std::uint32_t, std::uint32_t>& bodies,
                          std::vector<RegionSums>& regions) {
  const auto teams = static_cast<std::uint32_t>(std::ranges::count_if(
      in.processes, [](const ProcessSums* process) { return process->in_regions > 0; }));
  std::ranges::sort(regions, {}, &RegionSums::site);
  std::map<std::uint32_t, RegionSums*> firsts;
  for (RegionSums& sums : regions) {
    const auto body = bodies.find(sums.site);
    if (body == bodies.end() || sums.processes == 0) continue;
    RegionSums& first = *firsts.try_emplace(body->second, &sums).first->second;
    if (&first == &sums) continue;
    // Which processes made which call is not kept.
    const std::uint32_t processes =
        std::min(first.processes + sums.processes, std::max({teams, first.processes, sums.processes}));
    add_region(first, sums);
    first.lifetime = first.lifetime / first.processes * processes;
    first.processes = processes;
    sums.processes = 0;
  }
}

void add_serial_time(const Inputs& in, OpenMp& openmp) {
  Micros windows = 0;
  std::size_t teams = 0;
  for (const Launch& launch : in.launches) {
    for (const Team& team : launch.teams) {
      const Micros parallel = std::min(in.processes[team.process]->in_regions, team.window);
      if (parallel == 0) continue;
      const Occupation& main = in.processes[team.process]->threads[0].window;
      ++teams;
      windows += team.window;
      openmp.parallel += parallel;
      openmp.serial += std::min(team.window - parallel, main.serial + main.blocked_io + main.asleep);
    }
  }
  if (teams == 0) return;
  openmp.parallel_pct = percent(openmp.parallel, windows);
  openmp.serial_pct = percent(openmp.serial, windows);
  openmp.parallel /= teams;
  openmp.serial /= teams;

  std::map<std::uint32_t, Micros> times;
  for (std::size_t i = 0; i < in.aggregate.attributions.size(); ++i) {
    const PathAttribution& attribution = in.aggregate.attributions[i];
    const Micros time = in.aggregate.sums.paths[i].serial;
    // It is the caller of printf or sin that can be made parallel.
    if (time > 0 && attribution.site != none)
      times[in.location_of(attribution.own_site != none ? attribution.own_site : attribution.site)
                .function] += time;
  }
  for (const auto& [function, time] : times) openmp.serial_functions.push_back({function, time / teams});
  sort_hottest_first(openmp.serial_functions, &SerialFunction::time, &SerialFunction::function);
  openmp.serial_functions.resize(std::min<std::size_t>(openmp.serial_functions.size(), 10));
}

}  // namespace

OpenMp describe_openmp(const Model& model, const Inputs& in) {
  OpenMp openmp;
  const std::map<std::uint32_t, std::uint32_t> bodies = region_bodies(model, in);
  std::vector<RegionSums> regions = in.aggregate.sums.regions;
  join_calls_of_bodies(in, bodies, regions);
  std::erase_if(regions, [](const RegionSums& sums) { return sums.processes == 0; });
  sort_hottest_first(
      regions, [](const RegionSums& sums) { return sums.wall / sums.processes; }, &RegionSums::site);
  for (const RegionSums& sums : regions) {
    const auto body = bodies.find(sums.site);
    openmp.regions.push_back(
        describe_region(model, in, sums, body == bodies.end() ? std::nullopt : std::optional(body->second)));
  }
  // Time in regions that went unseen would pass for serial time.
  if (!find_unseen_regions(in.aggregate)) add_serial_time(in, openmp);
  return openmp;
}

}  // namespace ov::analysis
