// How evenly the ranks of each launch, and the threads of each region, share their work.
#include "report/findings/wording.h"
#include "report/views/cells.h"
#include "report/views/workers_tables.h"

namespace ov::report {

using analysis::Model;

Table rank_times_table(const Model& model) {
  using Launch = const analysis::LaunchTime*;
  TableOf<Launch> table("rank_times", "Ranks' time outside MPI, less their wait for a CPU");
  for (const analysis::LaunchTime& launch : model.workers.launches) {
    if (launch.world != analysis::none) table.add_row(&launch);
  }
  const auto add = [&](const char* key, const char* title, Unit unit, const char* help, auto get) {
    table.add_column({key, title, unit, help}, get);
  };
  const auto time_of = [&model](std::uint32_t analysis::LaunchTime::*which) {
    return
        [&model, which](Launch launch) { return seconds(model.workers.processes[launch->*which].own_time); };
  };
  const auto rank_of = [&model](std::uint32_t analysis::LaunchTime::*which) {
    return [&model, which](Launch launch) {
      return model.processes[model.workers.processes[launch->*which].process].rank;
    };
  };
  add("launch", "Launch", Unit::id, "An mpirun, a job step or a spawn.",
      [&model](Launch launch) { return model.worlds[launch->world].number; });
  add("max_s", "Max", Unit::seconds, "The busiest rank's time.", time_of(&analysis::LaunchTime::busiest));
  add("max_rank", "Max Rank", Unit::id, "The busiest rank.", rank_of(&analysis::LaunchTime::busiest));
  add("mean_s", "Mean", Unit::seconds, "The mean rank's time.",
      [](Launch launch) { return seconds(launch->mean_own_time); });
  add("min_s", "Min", Unit::seconds, "The least busy rank's time.",
      time_of(&analysis::LaunchTime::least_busy));
  add("min_rank", "Min Rank", Unit::id, "The least busy rank.", rank_of(&analysis::LaunchTime::least_busy));
  add("least_in_mpi_s", "Least Wall Time in MPI", Unit::seconds,
      "The wall time in MPI that even the busiest rank has, with any wait for a CPU.",
      [](Launch launch) { return launch->uses_mpi ? seconds(launch->least_in_mpi) : Value(); });
  add("window_s", "Window", Unit::seconds, "From MPI_Init to MPI_Finalize, less pauses.",
      [](Launch launch) { return seconds(launch->window); });
  add("uneven_function", "Most Uneven Function", Unit::name,
      "The function whose time differs most between the ranks.", [&model](Launch launch) {
        return launch->uneven_function == analysis::none ? Absent{}
                                                         : function_name(model, launch->uneven_function);
      });
  return table;
}

TableOf<std::uint32_t> region_waits_table(const Model& model) {
  using analysis::Region;
  using analysis::UnevenTeam;
  constexpr std::size_t most_regions = 10;
  const std::vector<Region>& regions = model.openmp.regions;
  std::vector<std::uint32_t> order;
  for (std::uint32_t i = 0; i < regions.size(); ++i) {
    if (regions[i].max_team > 1) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t i) { return regions[i].waiting; });
  order.resize(std::min(order.size(), most_regions));

  TableOf<std::uint32_t> table("region_waits",
                               "The regions with most waiting, each with its most uneven process");
  for (const std::uint32_t i : order) table.add_row(i);
  const auto add = [&](const char* key, const char* title, Unit unit, const char* help, auto get) {
    table.add_column({key, title, unit, help},
                     [&regions, get](std::uint32_t i) { return Value(std::invoke(get, regions[i])); });
  };
  const auto of_team = [](auto get) {
    return [get](const Region& region) {
      return region.most_uneven ? Value(get(*region.most_uneven)) : Value();
    };
  };
  add("name", "Region", Unit::name, "A parallel construct.", &Region::name);
  add("waiting_pct", "Waiting", Unit::percent,
      "The share of its threads' time that was waiting, over all processes.", &Region::waiting_pct);
  add("each_run_us", "Each Run", Unit::microseconds, "The mean wall time of one run of it.",
      &Region::each_run);
  add("process", "Process", Unit::text, "The process in which its threads' work differs most.",
      of_team([&model](const UnevenTeam& team) { return process_text(model, team.process); }));
  add("max_work_s", "Max Work", Unit::seconds,
      "The work of that process's busiest thread, with any wait for a CPU.",
      of_team([](const UnevenTeam& team) { return seconds(team.busiest.work); }));
  add("max_thread", "Max Thread", Unit::id, "That thread's number in the team.",
      of_team([](const UnevenTeam& team) { return team.busiest.omp_thread; }));
  add("min_work_s", "Min Work", Unit::seconds, "The work of its least busy thread.",
      of_team([](const UnevenTeam& team) { return seconds(team.least_busy.work); }));
  add("min_thread", "Min Thread", Unit::id, "That thread's number in the team.",
      of_team([](const UnevenTeam& team) { return team.least_busy.omp_thread; }));
  return table;
}

}  // namespace ov::report
