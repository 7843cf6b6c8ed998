// The tables about a run as a whole.
#include "report/excerpt/excerpt.h"
#include "report/views/cells.h"
#include "report/views/tables.h"
#include "report/warnings.h"

namespace ov::report {

using analysis::Model;

Table run_table(const Model& model) {
  const analysis::Run& run = model.run;
  Record table("");
  table.add({"name", "Name", Unit::text, "The name of the run, or of its folder."}, run.name);
  table.add({"command", "Command", Unit::command, "The whole command, including any MPI launcher."},
            run.manifest.command.empty() ? run.program : run.manifest.command);
  table.add({"exit_status", "Exit Status", Unit::id,
             "The command's exit status. It is known if ovcollect started the command and saw it end."},
            run.manifest.exit_status);
  table.add({"wall_time_s", "Wall Time", Unit::seconds, "From the start of the run to its end."},
            seconds(run.wall));
  table.add({"window_s", "Parallel Window", Unit::seconds,
             "The wall time that the efficiencies cover: MPI_Init to MPI_Finalize, less pauses."},
            seconds(run.window));
  table.add(
      {"total_time_s", "Thread Time", Unit::seconds, "Summed over threads: every coverage is a share of it."},
      seconds(model.total));
  table.add({"clock", "Clock", Unit::text, "cpu counts time on a CPU; wall counts blocked time too."},
            model.clock == analysis::Clock::wall ? "wall" : "cpu");
  table.add({"level", "Level", Unit::text, "The part of the job that the figures cover."},
            name_of(model.level));
  table.add({"host_count", "Nodes", Unit::count, "Hosts in these figures."}, model.hosts.size());
  table.add({"process_count", "Processes", Unit::count, "Processes in these figures."}, run.processes);
  table.add({"rank_count", "Ranks", Unit::count, "MPI ranks in these figures."}, run.ranks);
  table.add({"thread_count", "Threads", Unit::count, "Threads in these figures."}, run.threads);
  table.add({"workers", "Workers", Unit::count, "OpenMP threads and other busy ones, without helpers."},
            run.workers);
  if (has_role(model, profile::EventRole::flops)) table.add(gigaflops_column(), gigaflops(model));
  if (has_role(model, profile::EventRole::instructions))
    table.add(ipc_column(), instructions_per_cycle(model, metric_totals(model)));
  for (std::size_t i = time_metrics; i < metric_kinds.size(); ++i) {
    if (const std::optional<Column> column = metric_column(model, i))
      table.add(*column, model.metrics[i].total);
  }
  table.add({"version", "Collected By", Unit::text, "The version of ovcollect that collected it."},
            known_text(run.manifest.tool_version));
  table.add({"warnings", "Warnings", Unit::text, "What is missing or damaged.", Show::on_request},
            warning_texts(model));
  add_excerpt_columns(table, model);
  hide_whole_run_figures(table, model);
  return table;
}

Table quality_table(const Model& model) {
  const analysis::Quality& quality = model.quality;
  Members losses;
  for (const auto& [kind, count] : quality.losses) {
    losses.push_back({std::string(loss_kinds[static_cast<std::size_t>(kind)].name), count});
  }
  Record table("quality", "Measurement quality");
  table.add({"engine", "Engine", Unit::text, "What took the samples."}, known_text(quality.engine));
  table.add({"rate_hz", "Rate (Hz)", Unit::count, "Samples taken per second of CPU time."}, quality.rate_hz);
  table.add({"samples", "Samples", Unit::count,
             "A time that rests on n samples has a relative error of about 1 / sqrt(n)."},
            quality.samples);
  table.add({"lost_samples", "Lost Samples", Unit::count, "Their time is still in their threads' totals."},
            quality.lost_samples);
  table.add({"losses", "Losses", Unit::text, "What was lost, by cause."}, losses);
  table.add(
      {"complete_stacks_pct", "Complete Stacks", Unit::percent, "Samples whose stack reached its root."},
      quality.complete_stacks_pct);
  table.add({"unattributed_pct", "Unattributed", Unit::percent,
             "CPU time in the kernel whose caller is not known."},
            quality.unattributed_pct);
  table.add({"handler_median_ns", "Handler Median (ns)", Unit::count, "The median time to record a sample."},
            quality.handler_median_ns);
  table.add({"handler_mean_ns", "Handler Mean (ns)", Unit::count, "The mean time to record a sample."},
            quality.handler_mean_ns);
  table.add({"missing_ranks", "Missing Ranks", Unit::text, "Ranks that ran, but left no data here."},
            quality.missing_ranks);
  table.add({"unsampled_ranks", "Unsampled Ranks", Unit::text, "Ranks that --sample-ranks left out."},
            quality.unsampled_ranks);
  table.add({"missing_hosts", "Missing Hosts", Unit::text, "Hosts that took part, but left no data here."},
            quality.missing_hosts);
  table.add({"unfinished_processes", "Unfinished Processes", Unit::count,
             "Processes that were not seen to end normally."},
            quality.unfinished_processes);
  table.add({"paused_s", "Paused", Unit::seconds, "The longest that a process had sampling off."},
            seconds(quality.paused));
  hide_whole_run_figures(table, model);
  return table;
}

Table categories_table(const Model& model) {
  Record table("categories_pct", "Categories");
  for (const analysis::CategoryTotal& category : model.categories) {
    table.add({category.name, category.name, Unit::percent, "Its share of all thread time."},
              model.total > 0 ? Value(category.pct) : Value());
  }
  return table;
}

std::vector<EfficiencyColumn> efficiency_columns() {
  using analysis::Efficiency;
  return {
      {{"parallel", "Parallel Efficiency", Unit::ratio,
        "The share of the workers' wall time that was useful: the product of the next three."},
       &Efficiency::parallel},
      {{"thread_balance", "Thread Balance", Unit::ratio,
        "Falls with serial parts and imbalance inside ranks."},
       &Efficiency::thread_balance},
      {{"rank_balance", "Rank Balance", Unit::ratio, "Ranks' mean time outside MPI, over the largest."},
       &Efficiency::rank_balance},
      {{"communication", "Communication", Unit::ratio,
        "The share of the run that the busiest rank was outside MPI."},
       &Efficiency::communication},
      {{"serialisation", "Serialisation", Unit::ratio,
        "The part of Communication that would remain with a network that took no time.", Show::on_request},
       &Efficiency::serialisation},
      {{"transfer", "Transfer", Unit::ratio, "The run's length with such a network, over its real length.",
        Show::on_request},
       &Efficiency::transfer}};
}

Table efficiency_table(const Model& model) {
  const analysis::Efficiency& efficiency = model.efficiency;
  Record table("efficiency", "Parallel efficiency");
  for (auto [column, member] : efficiency_columns()) {
    if (efficiency.*member) column.show = Show::if_room;
    table.add(column, efficiency.*member);
  }
  table.add({"parallel_at_least", "Parallel, at Least", Unit::ratio,
             "The parallel efficiency if no unattributed kernel time was useful."},
            efficiency.parallel_at_least ? Value(efficiency.parallel_at_least) : Absent{});
  return table;
}

Table events_table(const Model& model) {
  using analysis::MetricTotal;
  TableOf<MetricTotal> table("events", "Events");
  for (const MetricTotal& event : model.events()) table.add_row(event);
  table.add_column(
      {"name", "Event", Unit::name, "The event's name, as given on the command line.", Show::always},
      &MetricTotal::name);
  table.add_column({"count", "Count", Unit::count, "Over all threads.", Show::always}, &MetricTotal::total);
  table.add_column({"period", "Period", Unit::count, "Events between two samples."}, &MetricTotal::period);
  table.add_column({"partial", "Partial", Unit::text, "Whether some processes could not count it."},
                   &MetricTotal::partial);
  return table;
}

Table modules_table(const Model& model) {
  using Module = const analysis::Module*;
  TableOf<Module> table("modules", "Modules");
  for (const analysis::Module& module : model.modules) table.add_row(&module);
  table.add_column({"name", "Module", Unit::text, "The executable or library.", Show::always},
                   &analysis::Module::name);
  table.add_column(
      {"coverage_pct", "Coverage", Unit::percent, "Its functions' share of all thread time.", Show::always},
      &analysis::Module::coverage_pct);
  table.add_column({"path", "Path", Unit::text, "Where it was when it ran."}, &analysis::Module::path);
  table.add_column(
      {"build_id", "Build Id", Unit::text, "What identifies this build of it.", Show::on_request},
      [](Module module) { return known_text(module->build_id); });
  return table;
}

}  // namespace ov::report
