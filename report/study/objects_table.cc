// A run's columns are those of its own table of functions, so each is defined once.
#include <fmt/format.h>

#include <algorithm>

#include "report/strings.h"
#include "report/study/tables.h"
#include "report/views/cells.h"

namespace ov::report {
namespace {

using analysis::none;
using analysis::Study;
using analysis::StudyObject;
using ObjectsTable = TableOf<const StudyObject*>;
using ObjectValue = std::function<Value(const StudyObject*)>;

void add_object_rows(ObjectsTable& table, const Study& study) {
  std::vector<std::pair<const StudyObject*, std::uint32_t>> pending;  // With their depths.
  std::size_t discarded = 0;
  for (const StudyObject& function : study.functions) {
    discarded += function.discarded ? 1 : 0;
    for (pending = {{&function, 0}}; !pending.empty();) {
      const auto [object, depth] = pending.back();
      pending.pop_back();
      if (object->discarded) continue;
      table.add_row(object, depth);
      for (auto loop = object->loops.rbegin(); loop != object->loops.rend(); ++loop)
        pending.emplace_back(&study.loops[*loop], depth + 1);
    }
  }
  if (discarded == 0) return;
  table.notes.push_back(fmt::format("Discarded {} under {}% in every run", counted(discarded, "function"),
                                    study.runs.front().model.threshold_pct));
}

void add_identity_columns(ObjectsTable& table, bool nested) {
  table.add_column({"name", "Name", Unit::name, "A function, or a loop in its machine code.", Show::always},
                   &StudyObject::name);
  table.add_column({"module", "Module", Unit::text, "The executable or library that holds it."},
                   [nested](const StudyObject* object) {
                     return object->module.empty() && !nested ? Absent{} : known_text(object->module);
                   });
  table.add_column({"file", "File", Unit::text, "Its source file.", Show::on_request},
                   [](const StudyObject* object) { return known_text(object->file); });
  table.add_column({"first_line", "First Line", Unit::id, "In the first run that has it.", Show::on_request},
                   [](const StudyObject* object) { return line_number(object->first_line); });
  table.add_column(
      {"last_line", "Last Line", Unit::id, "Where the loop ends.", Show::on_request},
      [](const StudyObject* object) { return object->is_loop ? line_number(object->last_line) : Absent{}; });
}

void add_change_columns(ObjectsTable& table) {
  const auto of_change = [](auto get) {
    return
        [get](const StudyObject* object) { return object->change ? Value(get(*object->change)) : Value(); };
  };
  using analysis::Change;
  table.add_column(
      {"change_s", "Change", Unit::seconds, "Its time after, less its time before.", Show::always},
      of_change([](const Change& change) { return seconds(change.difference); }));
  table.add_column({"change_pct", "Change", Unit::percent, "The same, as a share of its time before."},
                   of_change([](const Change& change) { return change.pct; }));
  table.add_column({"error_s", "Sampling Error", Unit::seconds,
                    "Sampling alone gives a smaller change than this 99 times in 100."},
                   of_change([](const Change& change) { return seconds(change.error); }));
  table.add_column(
      {"slowest_thread_change_s", "Slowest Thread's Change", Unit::seconds,
       "The same for its slowest thread, which shows work that was divided anew.", Show::on_request},
      [](const StudyObject* object) { return seconds(object->runs[1].slowest - object->runs[0].slowest); });
  table.add_column(
      {"within_sampling_error", "Within Sampling Error", Unit::text,
       "Whether chance alone explains the change, and that of its slowest thread.", Show::always},
      [](const StudyObject* object) { return object->main_change().within_error(); });
}

class RunColumns {
 public:
  RunColumns(ObjectsTable& table, const Study& study, std::size_t run)
      : table_(table), study_(study), run_(run) {}

  // Text keeps the largest run whole, and of the others what fits.
  void add_scaling_columns() {
    const bool largest = run_ == study_.largest_run;
    const bool scales = run_ > 0 && study_.kind == analysis::StudyKind::scaling;
    const auto of_run = [run = run_](auto member) {
      return [=](const StudyObject* object) { return Value(object->runs[run].*member); };
    };
    using analysis::InRun;
    add({"scaling_time_s", "Time", Unit::seconds,
         "The mean over ranks of each rank's largest thread time in it.",
         largest || study_.before_after() ? Show::always
         : run_ == 0 || !scales           ? Show::if_room
                                          : Show::on_request},
        [run = run_](const StudyObject* object) { return seconds(object->runs[run].time); });
    add({"slowest_thread_s", "Slowest Thread", Unit::seconds, "The most that one thread spent in it.",
         std::ranges::any_of(study_.functions, &StudyObject::rebalanced) ? Show::always : Show::on_request},
        [run = run_](const StudyObject* object) { return seconds(object->runs[run].slowest); });
    add({"coverage_pct", "Coverage", Unit::percent, "Its share of all thread time.",
         largest || run_ == 0 ? Show::if_room : Show::on_request},
        of_run(&InRun::coverage_pct));
    add({"efficiency", "Efficiency", Unit::ratio,
         "The time that it would take with perfect scaling, divided by its real time.",
         !scales   ? Show::on_request
         : largest ? Show::always
                   : Show::if_room},
        of_run(&InRun::efficiency));
    add({"potential_speedup_pct", "Potential Speed-Up", Unit::percent,
         "The share of the run that its perfect scaling would save.",
         scales && largest ? Show::always : Show::on_request},
        of_run(&InRun::potential_speedup_pct));
  }

  void add_own_columns(bool nested) {
    const analysis::Model& model = study_.runs[run_].model;
    TableOf<CodeRow> own = functions_table(model, {});
    const std::uint32_t functions = own.rows.size();
    const analysis::SourceProfile& source = study_.runs[run_].source;
    for (const analysis::Function& function : source.functions) own.add_row({&function});
    const std::uint32_t loops = own.rows.size();
    for (const analysis::Loop& loop : source.loops) own.add_row({&source.functions[loop.function], &loop});
    const auto of_row = [&](std::function<Value(std::uint32_t)> value) -> ObjectValue {
      return [value = std::move(value), functions, loops, run = run_](const StudyObject* object) {
        const std::uint32_t index = object->runs[run].index;
        return index == none ? Value() : value((object->is_loop ? loops : functions) + index);
      };
    };
    for (auto column = own.columns.begin(); column != own.columns.end();) {
      const auto end = std::find_if(column + 1, own.columns.end(), [&](const Column& next) {
        return !nested || next.group.empty() || next.group != column->group;
      });
      if (nested && !column->group.empty()) {
        add({column->group}, of_row([members = std::vector(column, end)](std::uint32_t row) {
              Members values;
              for (const Column& member : members) values.push_back({member.key, member.value(row)});
              return Value(std::move(values));
            }));
      } else if (column->is_data() && !is_shared(column->full_key())) {
        const bool shown = run_ == study_.largest_run && (column->key == "gflops" || column->key == "ipc");
        add({column->full_key(), column->title, column->unit, column->help,
             shown ? Show::if_room : Show::on_request},
            of_row(column->value));
      }
      column = end;
    }
  }

 private:
  static bool is_shared(const std::string& key) {
    return key == "name" || key == "module" || key == "coverage_pct";
  }

  void add(Column column, ObjectValue value) {
    column.group = "runs";
    column.item = study_.runs[run_].name;
    table_.add_column(std::move(column), std::move(value));
  }

  ObjectsTable& table_;
  const Study& study_;
  std::size_t run_;
};

}  // namespace

ObjectsTable objects_table(const Study& study, bool nested) {
  ObjectsTable table("functions", study.before_after() ? "What changed most" : "Functions and loops",
                     {"loops"});
  add_object_rows(table, study);
  add_identity_columns(table, nested);
  for (std::size_t run = 0; run < study.runs.size(); ++run) {
    RunColumns columns(table, study, run);
    columns.add_scaling_columns();
    columns.add_own_columns(nested);
  }
  if (study.before_after()) add_change_columns(table);
  return table;
}

}  // namespace ov::report
