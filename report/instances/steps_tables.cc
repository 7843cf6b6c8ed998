#include <fmt/format.h>

#include "report/findings/wording.h"
#include "report/instances/instance_columns.h"
#include "report/instances/tables.h"
#include "report/views/location_columns.h"

namespace ov::report {

using analysis::Model;
using analysis::Steps;

Table steps_table(const Model& model) {
  Record record("steps", "Steps");
  const auto known = [&](auto get) { return model.steps ? Value(std::invoke(get, *model.steps)) : Value(); };
  const auto in_seconds = [&](auto member) {
    return known([=](const Steps& steps) { return seconds(steps.*member); });
  };
  const auto add_duration = [&](const std::string& key, const char* title, const char* help, auto member) {
    record.add({key, title, Unit::text, help, Show::label}, known([=](const Steps& steps) {
                 const std::optional<double> time = steps.*member;
                 return time ? Value(analysis::duration_text(*time)) : Value();
               }));
    record.add({key + "_s", title, Unit::seconds, help, Show::on_request}, in_seconds(member));
  };
  record.add({"count", "Steps", Unit::count, "How often the marker recurred."}, known(&Steps::count));
  record.add({"marked_by", "Each Ends With", Unit::text, "The marker: an MPI call or an OpenMP region.",
              Show::label},
             known([&](const Steps& steps) {
               return fmt::format("{} in {}", steps.marker, location_text(model, steps.location));
             }));
  record.add({"marker", "Marker", Unit::text, "The MPI call, or \"OpenMP region\".", Show::on_request},
             known(&Steps::marker));
  record.add({"function", "Function", Unit::name, "The function that holds the marker.", Show::on_request},
             known([&](const Steps& steps) { return function_name(model, steps.location.function); }));
  record.add({"file", "File", Unit::text, "The marker's source file.", Show::on_request},
             known([&](const Steps& steps) { return file_path(model, steps.location.file); }));
  record.add({"line", "Line", Unit::id, "Its line in that file.", Show::on_request},
             known([](const Steps& steps) { return line_number(steps.location.line); }));
  record.add({"rank", "Timed On Rank", Unit::id, "The rank whose times these are.", Show::on_request},
             known([&](const Steps& steps) { return rank_of_process(model, steps.process); }));
  record.add({"setup_s", "Set-up", Unit::seconds, "From the start of the process to the first step."},
             in_seconds(&Steps::setup));
  record.add({"stepping_s", "Stepping", Unit::seconds, "From the first step to the end of the last."},
             in_seconds(&Steps::stepping));
  record.add({"after_s", "Afterwards", Unit::seconds, "From the last step to the end of the process."},
             in_seconds(&Steps::after));
  add_duration("typical", "Typical Step", "The median step, to within 10%.", &Steps::typical);
  add_duration("mean", "Mean Step", "The mean step, with the slow ones.", &Steps::mean);
  add_duration("early", "Early Steps", "The mean step of the median block in the first third.",
               &Steps::early);
  add_duration("late", "Late Steps", "The same in the last third.", &Steps::late);
  record.add({"drift_pct", "Drift", Unit::percent, "How much longer the late steps are than the early ones."},
             known(&Steps::drift_pct));
  record.add({"slow_count", "Slow Steps", Unit::count, "The steps that did several times the usual work."},
             known(&Steps::slow_count));
  record.add(
      {"slow_excess_s", "Their Extra Time", Unit::seconds, "By how much they exceed ordinary steps, in all."},
      in_seconds(&Steps::slow_excess));
  if (!model.steps) {
    record.notes.emplace_back(
        "No steps are known. They are found for a whole process and the whole run, from an MPI call or "
        "OpenMP "
        "region that recurs at least 8 times.");
  }
  return record;
}

Table slowest_steps_table(const Model& model, std::size_t most_ordinary) {
  using Step = const analysis::Instance*;
  TableOf<Step> table("slowest_steps", "Slowest steps");
  for (std::size_t i = 0; model.steps && i < model.steps->slowest.size(); ++i) {
    if (i < most_ordinary || model.steps->slowest[i].is_slow) table.add_row(&model.steps->slowest[i]);
  }
  const auto instance = [](Step step) -> const analysis::Instance& { return *step; };
  add_instance_columns(table, model, instance);
  add_duration_columns(table, "own_work", "Own Work",
                       "The time sampled on its busiest thread, outside waits for other threads and ranks.",
                       Show::label_if_room, &analysis::Instance::own_work);
  table.add_column(
      {"is_slow", "Slow", Unit::text, "Whether its own work made it long, not a wait.", Show::always},
      &analysis::Instance::is_slow);
  add_work_columns(table, model, instance);
  return table;
}

Table slow_functions_table(const Model& model) {
  using Function = const analysis::InstanceFunction*;
  TableOf<Function> table("slow_step_functions", "What ran in the slow steps");
  for (std::size_t i = 0; model.steps && i < model.steps->slow_functions.size(); ++i)
    table.add_row(&model.steps->slow_functions[i]);
  table.add_column({"name", "Function", Unit::name, "It was sampled in the slow steps.", Show::always},
                   &analysis::InstanceFunction::name);
  table.add_column({"caller", "Called From", Unit::name, "Its caller in most of that time.", Show::always},
                   [](Function function) { return known_text(function->caller); });
  add_location_columns(table, model, [](Function function) { return &function->location; });
  table.add_column({"time_s", "Time", Unit::seconds, "Over the threads that took part.", Show::always},
                   [](Function function) { return seconds(function->time); });
  table.add_column({"pct", "Share", Unit::percent, "Its share of their own work.", Show::always},
                   &analysis::InstanceFunction::pct);
  return table;
}

Table step_times_table(const Model& model) {
  using Block = analysis::StepBlock;
  TableOf<Block> table("step_times", "Step time through the run");
  for (std::size_t i = 0; model.steps && i < model.steps->blocks.size(); ++i)
    table.add_row(model.steps->blocks[i]);
  table.add_column(
      {"first", "From Step", Unit::id, "Steps that touched a pause are not counted.", Show::always},
      &Block::first);
  table.add_column({"count", "Steps", Unit::count, "The steps in this row.", Show::always}, &Block::count);
  add_duration_columns(table, "mean", "Mean", "Their mean time.", Show::label, &Block::mean);
  return table;
}

}  // namespace ov::report
