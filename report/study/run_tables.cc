#include <algorithm>
#include <map>

#include "analysis/metrics/rates.h"
#include "report/excerpt/excerpt.h"
#include "report/study/tables.h"
#include "report/study/wording.h"
#include "report/views/cells.h"

namespace ov::report {
namespace {

using analysis::Study;
using analysis::StudyRun;
using RunsTable = TableOf<const StudyRun*>;

void add_wall_columns(RunsTable& table, const Study& study) {
  table.add_column(
      {"wall_time_s", "Wall Time", Unit::seconds, "The median, if it was repeated.", Show::always},
      [](const StudyRun* run) { return seconds(run->model.run.wall); });
  if (study.runs.front().model.excerpt) {
    table.add_column({"longest_thread_s", "Busiest Thread", Unit::seconds,
                      "The most time that one thread has in this part. With --under or --region, the "
                      "speed-up compares it.",
                      Show::always},
                     [](const StudyRun* run) { return seconds(run->model.run.longest_thread); });
  }
  table.add_column(
      {"speedup", "Speed-Up", Unit::ratio, "The first run's wall time over this one's.", Show::always},
      &StudyRun::speedup);
  table.add_column(
      {"ideal_speedup", "Ideal", Unit::ratio, "The speed-up of perfect scaling.", Show::on_request},
      &StudyRun::ideal_speedup);
  table.add_column({"efficiency", "Efficiency", Unit::ratio, "Its speed-up divided by the ideal one.",
                    study.kind == analysis::StudyKind::scaling ? Show::always : Show::on_request},
                   &StudyRun::efficiency);
  const bool repeated =
      std::ranges::any_of(study.runs, [](const StudyRun& run) { return run.repeats.count > 1; });
  const Show show = repeated ? Show::always : Show::on_request;
  table.add_column({"repeats", "Repeats", Unit::count, "The repeats that finished.", show},
                   [](const StudyRun* run) { return run->repeats.count; });
  table.add_column({"wall_time_min_s", "Min", Unit::seconds, "The shortest repeat.", show},
                   [](const StudyRun* run) { return seconds(run->repeats.min); });
  table.add_column({"wall_time_max_s", "Max", Unit::seconds, "The longest repeat.", show},
                   [](const StudyRun* run) { return seconds(run->repeats.max); });
  table.add_column({"wall_time_deviation_s", "Std Dev", Unit::seconds,
                    "The standard deviation of the repeats' wall times.", show},
                   [](const StudyRun* run) { return seconds(run->repeats.deviation); });
}

// Runs of different sizes have their limits to say the same.
void add_split_columns(RunsTable& table, const Study& study) {
  const Show show = study.kind == analysis::StudyKind::scaling ? Show::on_request : Show::if_room;
  const auto add = [&](const char* key, const char* title, const char* help, auto member) {
    table.add_column({key, title, Unit::seconds, help, show},
                     [member](const StudyRun* run) { return seconds(run->split.*member); });
  };
  using analysis::TimeSplit;
  add("cpu_time_s", "CPU Time", "The mean worker's time on a CPU.", &TimeSplit::cpu);
  add("preempted_s", "Waiting for a CPU", "The time in which the mean worker was ready, but had no CPU.",
      &TimeSplit::preempted);
  add("blocked_s", "Blocked", "The time in which the mean worker slept, or waited for I/O or for others.",
      &TimeSplit::blocked);
  add("outside_s", "Start-Up and Shutdown",
      "Before the first rank or process started, and after the last ended.", &TimeSplit::outside);
}

void add_run_event_columns(RunsTable& table, const Study& study) {
  const auto any_has = [&](profile::EventRole role) {
    return std::ranges::any_of(study.runs, [&](const StudyRun& run) { return has_role(run.model, role); });
  };
  if (any_has(profile::EventRole::flops))
    table.add_column(gigaflops_column(), [](const StudyRun* run) { return gigaflops(run->model); });
  if (any_has(profile::EventRole::instructions)) {
    table.add_column(ipc_column(), [](const StudyRun* run) {
      return instructions_per_cycle(run->model, metric_totals(run->model));
    });
  }
  // They were asked for, so they show even where they are unknown.
  for (Column& column : table.columns) {
    if (column.key == "gflops" || column.key == "ipc") column.show = Show::always;
  }
  for (const StudyRun& owner : study.runs) {
    for (const analysis::MetricTotal& event : owner.model.events()) {
      if (table.has_column("events." + event.name)) continue;
      table.add_column(
          {event.name, event.name, Unit::count, "How often this event happened.", Show::if_room, "events"},
          [&event](const StudyRun* run) {
            const auto own = std::ranges::find(run->model.metrics, event.name, &analysis::MetricTotal::name);
            return own == run->model.metrics.end() ? Value() : Value(own->total);
          });
    }
  }
}

}  // namespace

Table study_table(const Study& study) {
  const analysis::Change* const change = study.change && study.change->wall ? &*study.change->wall : nullptr;
  Record table("");
  table.add({"scaling", "Scaling", Unit::text, "strong if every run does the same work, weak if it grows."},
            study.scaling == analysis::Scaling::weak ? "weak" : "strong");
  table.add({"before_after", "Before and After", Unit::text, "Whether these are two runs of one size."},
            study.before_after());
  table.add({"clock", "Clock", Unit::text, "cpu, or wall if functions' blocked time counts too."},
            study.runs.front().model.clock == analysis::Clock::wall ? "wall" : "cpu");
  table.add({"verdict", "Verdict", Unit::text, "What the runs show."}, study_verdict(study));
  table.add(
      {"wall_change_s", "Wall Time Change", Unit::seconds, "The second run's wall time minus the first's."},
      change ? seconds(change->difference) : Absent{});
  table.add({"wall_change_error_s", "Error", Unit::seconds, "What the spread of the repeats explains."},
            change ? seconds(change->error) : Absent{});
  table.add({"warnings", "Warnings", Unit::text, "What is missing or damaged.", Show::on_request},
            study_warnings(study));
  return table;
}

Table gate_table(const analysis::Gate& gate) {
  Record table("gate");
  table.add({"passed", "Passed", Unit::text, "False if the second run didn't end well, or is too slow."},
            !gate.fails());
  table.add(
      {"decided", "Decided", Unit::text, "False if the noise is too large to tell whether it is too slow."},
      gate.outcome != analysis::Gate::Outcome::undecided);
  table.add({"limit_pct", "Limit", Unit::percent, "As given to --fail-if-slower."}, gate.limit_pct);
  table.add({"slowdown_pct", "Slowdown", Unit::percent, "Without start-up and waiting for a CPU."},
            gate.slowdown_pct);
  table.add({"noise_pct", "Noise", Unit::percent, "How far the slowdown may be off, 19 times in 20."},
            gate.noise_pct);
  table.add({"reason", "Reason", Unit::text, "Why it passed or failed."}, gate_reason(gate));
  return table;
}

Table runs_table(const Study& study) {
  RunsTable table("runs", "Runs");
  for (const StudyRun& run : study.runs) table.add_row(&run);
  table.add_column({"name", "Run", Unit::text, "The first is the reference.", Show::always}, &StudyRun::name);
  table.add_column({"workers", "Workers", Unit::count, "OpenMP threads and other busy ones.", Show::always},
                   &StudyRun::workers);
  table.add_column({"ranks", "Ranks", Unit::count, "MPI ranks in these figures.", Show::on_request},
                   [](const StudyRun* run) { return run->model.run.ranks; });
  table.add_column({"hosts", "Nodes", Unit::count, "Hosts in these figures.", Show::on_request},
                   [](const StudyRun* run) { return run->model.hosts.size(); });
  add_wall_columns(table, study);
  add_split_columns(table, study);
  add_run_event_columns(table, study);
  for (auto [column, member] : efficiency_columns()) {
    column.group = "parallel_efficiency";
    table.add_column(column,
                     [figure = member](const StudyRun* run) { return run->model.efficiency.*figure; });
  }
  std::map<const StudyRun*, analysis::CategoryTimes> times;
  for (const StudyRun& run : study.runs) {
    for (const analysis::CategoryTotal& category : run.model.categories) times[&run].push_back(category.time);
  }
  add_category_columns(
      table, study.runs.front().model,
      [all = std::make_shared<decltype(times)>(times)](const StudyRun* run) { return &all->at(run); });
  table.add_column(
      {"samples", "Samples", Unit::count, "The samples that its figures rest on.", Show::on_request},
      [](const StudyRun* run) { return run->model.quality.samples; });
  table.add_column(
      {"folder", "Folder", Unit::text, "The experiment that the figures come from.", Show::on_request},
      [](const StudyRun* run) { return run->model.run.folder; });
  table.add_column({"command", "Command", Unit::command, "The whole command.", Show::on_request},
                   [](const StudyRun* run) {
                     const analysis::Run& how = run->model.run;
                     return how.manifest.command.empty() ? how.program : how.manifest.command;
                   });
  if (study.runs.front().model.excerpt) {
    table.add_column({"excerpt", "Part", Unit::text, "The part of this run that the figures cover."},
                     [](const StudyRun* run) { return excerpt_text(run->model); });
  }
  hide_whole_run_figures(table, study.runs.front().model);
  return table;
}

Table absent_runs_table(const Study& study) {
  using analysis::AbsentRun;
  TableOf<const AbsentRun*> table("absent_runs", "Runs that are left out");
  for (const AbsentRun& run : study.absent) table.add_row(&run);
  table.add_column({"name", "Run", Unit::text, "With its repeat, if it has several.", Show::always},
                   &AbsentRun::name);
  table.add_column({"state", "State", Unit::text, "How far the run got.", Show::always}, &AbsentRun::state);
  table.add_column({"reason", "Reason", Unit::text, "Why it is left out."}, &AbsentRun::reason);
  return table;
}

Table limits_table(const Study& study) {
  using analysis::Limit;
  TableOf<const Limit*> table("limits", "What limits scaling in " + study.runs[study.largest_run].name);
  for (const Limit& limit : study.limits) table.add_row(&limit);
  table.add_column(
      {"name", "Limit", Unit::name, "A function, an MPI call, or time outside both.", Show::always},
      [&study](const Limit* limit) { return word_limit(study, *limit).name; });
  table.add_column({"kind", "Kind", Unit::text, "A fixed name for this kind of limit.", Show::on_request},
                   [&study](const Limit* limit) { return word_limit(study, *limit).kind; });
  table.add_column(
      {"lost_s", "Loses", Unit::seconds, "Wall time that perfect scaling would save.", Show::always},
      [](const Limit* limit) { return seconds(limit->lost); });
  table.add_column({"lost_pct", "Loses", Unit::percent, "The same, as a share of the run."},
                   &Limit::lost_pct);
  table.add_column({"evidence", "Evidence", Unit::text, "The figures behind it."},
                   [&study](const Limit* limit) { return word_limit(study, *limit).evidence; });
  hide_whole_run_figures(table, study.runs.front().model);
  return table;
}

}  // namespace ov::report
