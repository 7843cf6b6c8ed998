#include "report/views/calls_tables.h"

#include <fmt/format.h>

#include "report/strings.h"
#include "report/views/cells.h"

namespace ov::report {
namespace {

using analysis::FrameKind;
using analysis::Model;
using analysis::Routine;

constexpr std::size_t most_calls_in_text = 20;  // Of one function's callers, and again of its callees.
constexpr std::size_t widest_hot_frame = 40;

struct CallsRow {
  const Routine* routine = nullptr;
  analysis::Micros time = 0;
  std::string_view relation;         // "caller", "self" or "callee". Empty for the function itself.
  const Routine* subject = nullptr;  // The function that it stands under.
};

std::string calls_label(const CallsRow& row) {
  if (row.relation == "self") return "its own code";
  const char* lead = row.relation == "caller" ? "called by " : row.relation == "callee" ? "calls " : "";
  return lead + row.routine->name + (row.routine->kind == FrameKind::inlined ? " [inlined]" : "");
}

// Returns how many callers and callees it left out.
std::size_t add_routine_rows(TableOf<CallsRow>& table, const std::vector<Routine>& routines,
                             const Routine& routine, std::size_t most) {
  std::size_t left_out = 0;
  const auto add_calls = [&](const std::vector<analysis::Call>& calls, std::string_view relation) {
    for (const analysis::Call& call : std::span(calls).first(std::min(calls.size(), most)))
      table.add_row({&routines[call.routine], call.time, relation, &routine}, 1);
    left_out += analysis::excess(calls.size(), most);
  };
  table.add_row({&routine, routine.total, {}, &routine});
  add_calls(routine.callers, "caller");
  if (routine.self > 0) table.add_row({&routine, routine.self, "self", &routine}, 1);
  add_calls(routine.callees, "callee");
  return left_out;
}

}  // namespace

Table calls_table(const Model& model, const TableOptions& options) {
  const auto routines = std::make_shared<std::vector<Routine>>(list_routines(model));
  TableOf<CallsRow> table("calls", "Callers and callees", {"calls", ""});
  std::size_t left_out = 0;
  for (const Routine& routine : *routines) {
    if (analysis::percent(routine.total, model.total) < model.threshold_pct) break;
    if (options.is_sought && !options.is_sought(routine.name)) continue;
    left_out += add_routine_rows(table, *routines, routine, options.for_text ? most_calls_in_text : SIZE_MAX);
  }
  if (left_out > 0) {
    table.notes.push_back(fmt::format(
        "Only a function's {} largest callers and callees are here. --view calls --format csv has all.",
        most_calls_in_text));
  }
  // This column keeps the routines alive.
  table.add_column(
      {"name", "Function", Unit::name, "A function, or under it a caller or a callee.", Show::always},
      [routines, for_text = options.for_text](const CallsRow& row) {
        return for_text ? calls_label(row) : row.routine->name;
      });
  table.add_column(
      {"relation", "Relation", Unit::text, "caller, callee, or self for its own code.", Show::on_request},
      [](const CallsRow& row) { return row.relation.empty() ? Absent{} : Value(row.relation); });
  table.add_column(
      {"total_pct", "Total", Unit::percent, "Its share of all thread time, with callees.", Show::always},
      [&model](const CallsRow& row) { return analysis::percent(row.time, model.total); });
  table.add_column({"share_pct", "Of the Function", Unit::percent,
                    "The same, as a share of the function above.", Show::always},
                   [](const CallsRow& row) {
                     return row.relation.empty() ? Absent{}
                                                 : Value(analysis::percent(row.time, row.subject->total));
                   });
  table.add_column({"total_s", "Total", Unit::seconds, "Its time with callees, summed over threads."},
                   [](const CallsRow& row) { return seconds(row.time); });
  table.add_column({"module", "Module", Unit::text, "The executable or library that holds it."},
                   [&model](const CallsRow& row) {
                     const std::uint32_t function = row.routine->function;
                     const bool has_module =
                         function != analysis::none && model.functions[function].module != analysis::none;
                     return has_module ? module_of_function(model, function) : Absent{};
                   });
  table.add_column({"inlined", "Inlined", Unit::text, "Whether the compiler inlined it.", Show::on_request},
                   [](const CallsRow& row) { return row.routine->kind == FrameKind::inlined; });
  return table;
}

TableOf<std::uint32_t> hot_path_table(const Model& model) {
  const analysis::Tree& tree = model.tree;
  TableOf<std::uint32_t> table("hot_path", "Hot path");
  std::vector<bool> is_listed(tree.frames.size());
  for (const std::uint32_t node : find_hot_path(tree)) {
    if (!is_listed[tree.nodes[node].frame]) table.add_row(node);
    is_listed[tree.nodes[node].frame] = true;
  }
  table.add_column({"name", "Function", Unit::name, "The hottest callee of the one before it.", Show::always},
                   [&tree](std::uint32_t node) { return tree.frames[tree.nodes[node].frame].name; });
  table.add_column(
      {"total_pct", "Total", Unit::percent, "This call path's share of all thread time.", Show::always},
      [&model](std::uint32_t node) { return analysis::percent(model.tree.nodes[node].total, model.total); });
  return table;
}

std::string hot_path_text(const Model& model, std::size_t length) {
  const Table table = hot_path_table(model);
  Words steps;
  std::string last_share;
  for (const Row& row : table.rows) {
    const std::string name = printable(plain_text(table.column("name").value(row.index)));
    const std::string share =
        fmt::format(" {:.0f}%", table.column("total_pct").value(row.index).number().value_or(0));
    steps.push_back(shorten_name(without_parameters(name), widest_hot_frame) +
                    (share == last_share ? "" : share));
    last_share = share;
  }
  // The start says least, apart from its first frame.
  const auto joined = [&] { return fmt::format("{}", fmt::join(steps, " > ")); };
  while (steps.size() > 3 && display_width(joined()) > length) {
    if (steps[1] == "...") steps.erase(steps.begin() + 2);
    steps[1] = "...";
  }
  return joined();
}

}  // namespace ov::report
