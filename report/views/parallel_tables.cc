// The tables of launches and of the openmp view.
#include <fmt/format.h>

#include "report/views/location_columns.h"
#include "report/views/tables.h"

namespace ov::report {
namespace {

using analysis::Model;
using analysis::none;
using analysis::SourceLocation;

struct RegionRow {
  const analysis::Region* region = nullptr;
  const analysis::RegionThread* thread = nullptr;
};

}  // namespace

Table worlds_table(const Model& model) {
  using analysis::World;
  TableOf<World> table("launches", "Launches");
  for (const World& world : model.worlds) table.add_row(world);
  table.add_column({"launch", "Launch", Unit::id, "An mpirun, a job step or a spawn, numbered for --launch.",
                    Show::always},
                   &World::number);
  table.add_column({"ranks", "Ranks", Unit::count, "Its ranks in these figures.", Show::always},
                   &World::ranks);
  table.add_column({"missing_ranks", "Missing Ranks", Unit::text, "Ranks that left no data here."},
                   &World::missing_ranks);
  table.add_column({"startup_s", "Start-up", Unit::seconds, "Until MPI_Init returned, in its slowest rank."},
                   [](const World& world) { return seconds(world.startup); });
  table.add_column({"window_s", "Main Part", Unit::seconds, "From MPI_Init to MPI_Finalize, less pauses."},
                   [](const World& world) { return seconds(world.window); });
  table.add_column({"shutdown_s", "Shutdown", Unit::seconds, "From MPI_Finalize on, in its slowest rank."},
                   [](const World& world) { return seconds(world.shutdown); });
  for (const auto& [column, member] : efficiency_columns()) {
    table.add_column(column, [figure = member](const World& world) { return world.efficiency.*figure; });
  }
  return table;
}

Table regions_table(const Model& model) {
  using analysis::Region;
  TableOf<RegionRow> table("openmp_regions", "OpenMP regions, in wall-clock time", {"threads", ""});
  for (const Region& region : model.openmp.regions) {
    if (region.wall_pct < model.threshold_pct) continue;
    table.add_row({&region});
    for (const analysis::RegionThread& thread : region.threads) table.add_row({&region, &thread}, 1);
  }
  if (model.openmp.regions.empty()) {
    table.notes.emplace_back("No OpenMP region was recorded.");
  } else if (model.openmp.regions.back().wall_pct < model.threshold_pct) {
    table.notes.push_back(
        fmt::format("Regions under {}% are left out: see --threshold.", model.threshold_pct));
  }
  const auto of_region = [](auto get) {
    return [get](const RegionRow& row) {
      return row.thread != nullptr ? Absent{} : Value(std::invoke(get, *row.region));
    };
  };
  table.add_column(
      {"name", "Region", Unit::name, "A parallel construct, or under it a thread of its team.", Show::always},
      [](const RegionRow& row) {
        return row.thread != nullptr ? fmt::format("thread {}", row.thread->omp_thread) : row.region->name;
      });
  table.add_column(
      {"omp_thread", "OpenMP Thread", Unit::id, "The thread's number in the team.", Show::on_request},
      [](const RegionRow& row) { return row.thread != nullptr ? Value(row.thread->omp_thread) : Absent{}; });
  table.add_column(
      {"wall_pct", "Share of Run", Unit::percent, "Its share of its processes' lifetime.", Show::always},
      of_region(&Region::wall_pct));
  table.add_column(
      {"wall_s", "Time", Unit::seconds, "Its wall time: the mean over the processes that ran it."},
      of_region([](const Region& region) { return seconds(region.wall); }));
  table.add_column({"work_s", "Work", Unit::seconds,
                    "All but waiting: for a region summed over threads and processes, for a thread the mean "
                    "over processes."},
                   [](const RegionRow& row) {
                     return seconds(row.thread != nullptr ? row.thread->work : row.region->work);
                   });
  table.add_column({"waiting_s", "Waiting", Unit::seconds,
                    "Spinning in the OpenMP runtime or asleep, added up as work is."},
                   [](const RegionRow& row) {
                     return seconds(row.thread != nullptr ? row.thread->waiting : row.region->waiting);
                   });
  table.add_column(
      {"imbalance_pct", "Imbalance", Unit::percent, "How far its threads' mean work is below the largest."},
      of_region(&Region::imbalance_pct));
  table.add_column(
      {"imbalanced", "Beyond Noise", Unit::text, "Whether that imbalance is more than sampling explains."},
      of_region(&Region::imbalanced));
  table.add_column(
      {"waiting_pct", "Waiting", Unit::percent, "The share of its threads' time that was waiting."},
      of_region(&Region::waiting_pct));
  table.add_column({"count", "Runs", Unit::count, "How often it ran, over all processes."},
                   of_region(&Region::count));
  table.add_column({"max_team", "Team", Unit::count, "The threads of its largest team."},
                   of_region(&Region::max_team));
  table.add_column({"processes", "Processes", Unit::count, "The processes that ran it."},
                   of_region(&Region::processes));
  add_location_columns(table, model, [](const RegionRow& row) {
    return row.thread != nullptr ? nullptr : &row.region->location;
  });
  return table;
}

Table openmp_table(const Model& model) {
  const analysis::OpenMp& openmp = model.openmp;
  const auto if_used = [&](const Value& value) { return openmp.regions.empty() ? Value() : value; };
  Record table("openmp", "In and outside regions: the mean over processes");
  table.add({"parallel_s", "In Regions", Unit::seconds, "Wall time inside parallel regions."},
            if_used(seconds(openmp.parallel)));
  table.add({"parallel_pct", "In Regions", Unit::percent, "The same, as a share of the run."},
            if_used(openmp.parallel_pct));
  table.add({"serial_s", "Serial", Unit::seconds, "Wall time outside regions and outside MPI."},
            if_used(seconds(openmp.serial)));
  table.add({"serial_pct", "Serial", Unit::percent, "The same, as a share of the run."},
            if_used(openmp.serial_pct));
  return table;
}

Table serial_functions_table(const Model& model) {
  using analysis::SerialFunction;
  TableOf<SerialFunction> table("serial_functions", "Serial functions");
  for (const SerialFunction& serial : model.openmp.serial_functions) table.add_row(serial);
  table.add_column(
      {"name", "Function", Unit::name, "It ran on the main thread, outside every region.", Show::always},
      [&model](const SerialFunction& serial) { return function_name(model, serial.function); });
  table.add_column(
      {"module", "Module", Unit::text, "The executable or library that holds it."},
      [&model](const SerialFunction& serial) { return module_of_function(model, serial.function); });
  table.add_column({"time_s", "Time", Unit::seconds,
                    "Its serial time, with the system and math libraries under it: the mean over processes.",
                    Show::always},
                   [](const SerialFunction& serial) { return seconds(serial.time); });
  return table;
}

}  // namespace ov::report
