#include <fmt/format.h>

#include "report/strings.h"
#include "report/views/cells.h"
#include "report/views/tables.h"

namespace ov::report {
namespace {

using analysis::CodeFigures;
using analysis::Function;
using analysis::Loop;
using analysis::Model;
using CodeTable = TableOf<CodeRow>;

constexpr std::size_t inlined_rows_per_loop = 3;

bool is_listed(const Model& model, const TableOptions& options, const Function& function) {
  if (!function.figures.discarded && std::ranges::max(function.figures.amounts) > 0) return true;
  if (options.by_callees || (options.is_sought && function.with_callees > 0))
    return function.with_callees_pct >= model.threshold_pct;
  return !options.for_text && model.threshold_pct == 0;
}

void add_loop_rows(CodeTable& table, const Model& model, const TableOptions& options,
                   const Function& function) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> pending;  // Loops and their depths.
  const auto push = [&](const std::vector<std::uint32_t>& loops, std::uint32_t depth) {
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) pending.emplace_back(*loop, depth);
  };
  for (push(function.loops, 1); !pending.empty();) {
    const auto [index, depth] = pending.back();
    pending.pop_back();
    const Loop& loop = model.loops[index];
    if (loop.figures.discarded) continue;
    table.add_row({&function, &loop}, depth);
    for (std::size_t i = 0; options.for_text && i < std::min(loop.inlined.size(), inlined_rows_per_loop);
         ++i) {
      if (loop.inlined[i].coverage_pct >= model.threshold_pct)
        table.add_row({&function, &loop, &loop.inlined[i]}, depth + 1);
    }
    push(loop.loops, depth + 1);
  }
}

// Their time is in the coverage of the functions that hold them too.
void add_inlined_rows(CodeTable& table, const Model& model, const TableOptions& options) {
  const auto routines = std::make_shared<std::vector<analysis::Routine>>(list_routines(model));
  for (std::uint32_t i = 0; i < routines->size(); ++i) {
    const analysis::Routine& routine = (*routines)[i];
    if (routine.kind == analysis::FrameKind::inlined &&
        analysis::percent(routine.total, model.total) >= model.threshold_pct &&
        options.is_sought(routine.name))
      table.add_row(
          {.function = &model.functions[routine.function], .routine = &routine, .routine_number = i});
  }
  // This column keeps the routines alive.
  table.add_column(
      {"inlined_in", "Inlined In", Unit::text,
       "The function that holds its hottest copy, and whose coverage includes it.", Show::on_request},
      [routines](const CodeRow& row) {
        return row.routine != nullptr ? Value(row.function->name) : Absent{};
      });
}

void note_discarded(CodeTable& table, const Model& model, const analysis::Discarded& discarded,
                    std::string_view kind) {
  if (discarded.count == 0) return;
  const int decimals = discarded.coverage_pct >= 0.1 ? 1 : 3;
  table.notes.push_back(
      fmt::format("At {} level, discarded {} cumulating {:.{}f}% of application profiled time",
                  name_of(model.level), counted(discarded.count, kind), discarded.coverage_pct, decimals));
}

// Each of these makes a column that applies to some rows only.
auto of_figures(auto get) {
  return [get](const CodeRow& row) {
    return row.is_inlined() ? Absent{} : Value(std::invoke(get, row.figures()));
  };
}
auto time_of_figures(auto member) {
  return of_figures([member](const CodeFigures& figures) { return seconds(figures.*member); });
}
auto of_function(auto get) {
  return [get](const CodeRow& row) {
    return row.loop != nullptr || row.is_inlined() ? Absent{} : Value(std::invoke(get, *row.function));
  };
}
auto of_loop(auto get) {
  return [get](const CodeRow& row) {
    return row.loop == nullptr || row.is_inlined() ? Absent{} : Value(std::invoke(get, *row.loop));
  };
}

void add_leading_columns(CodeTable& table, const Model& model, const TableOptions& options) {
  table.add_column({"name", "Name", Unit::name, "A function, or a loop in its machine code.", Show::always},
                   [for_text = options.for_text](const CodeRow& row) {
                     if (row.routine != nullptr) return row.routine->name + (for_text ? " [inlined]" : "");
                     if (row.inlined != nullptr) return "inlined: " + row.inlined->name;
                     return row.loop != nullptr ? row.loop->name : row.function->name;
                   });
  table.add_column({"module", "Module", Unit::text, "The executable or library that holds it.", Show::always},
                   [&model, for_text = options.for_text](const CodeRow& row) {
                     return for_text && (row.loop != nullptr || row.function->module == analysis::none)
                                ? Absent{}
                                : module_name(model, row.function->module);
                   });
  table.add_column({"coverage_pct", "Coverage", Unit::percent,
                    "Its share of all thread time, with its loops but without its callees.", Show::always},
                   [&model](const CodeRow& row) {
                     if (row.routine != nullptr) return analysis::percent(row.routine->self, model.total);
                     return row.inlined != nullptr ? row.inlined->coverage_pct : row.figures().coverage_pct;
                   });
  table.add_column(
      {"with_callees_pct", "With Callees", Unit::percent, "Its share with everything that it calls."},
      [&model, own = of_function(&Function::with_callees_pct)](const CodeRow& row) {
        return row.routine != nullptr ? Value(analysis::percent(row.routine->total, model.total)) : own(row);
      });
  if (model.events().empty()) {
    table.add_column({"events", "Events", Unit::text, "No events were sampled.", Show::on_request},
                     [](const CodeRow&) { return Members{}; });
  }
  add_rate_columns(table, model,
                   [](const CodeRow& row) { return row.is_inlined() ? nullptr : &row.figures(); });
  add_metric_columns(table, model, [](const CodeRow& row, std::size_t metric) {
    return row.is_inlined() ? Absent{} : Value(row.figures().amounts[metric]);
  });
}

void add_time_columns(CodeTable& table, const Model& model, const TableOptions& options) {
  // Most loops have no floating-point arithmetic of their own, which in text is no reason for a "?".
  const auto of_arithmetic = [for_text = options.for_text](auto member) {
    return of_loop(
        [=](const Loop& loop) { return for_text && !(loop.*member) ? Absent{} : Value(loop.*member); });
  };
  table.add_column({"vector_pct", "Vector", Unit::percent,
                    "The share of its floating-point instructions that are vector ones."},
                   of_arithmetic(&Loop::vector_pct));
  table.add_column({"coverage_excluding_loops_pct", "Coverage Excluding Loops", Unit::percent,
                    "Its coverage less that of the loops in it."},
                   of_figures(&CodeFigures::exclusive_coverage_pct));
  table.add_column({"max_inclusive_s", "Max Inclusive Time Over Threads", Unit::seconds,
                    "The most that one thread spent in it, with its loops."},
                   time_of_figures(&CodeFigures::max_inclusive));
  table.add_column({"threads", "Nb Threads", Unit::count, "Threads with time in it."},
                   of_figures(&CodeFigures::threads));
  table.add_column({"vector_bits", "Vector Bits", Unit::id, "The width of most of its vector instructions."},
                   of_arithmetic(&Loop::vector_bits));
  table.add_column({"kind", "Loop Kind", Unit::text,
                    "Its position in its nest: single, innermost, in between or outermost."},
                   of_loop([](const Loop& loop) {
                     return analysis::loop_kind_names[static_cast<std::size_t>(loop.kind)];
                   }));
  table.add_column({"max_thread_pct", "Max Thread Time / Walltime", Unit::percent,
                    "The most that one thread spent in it, as a share of the wall time."},
                   of_figures(&CodeFigures::max_thread_pct));
  table.add_column({"max_exclusive_s", "Max Exclusive Time Over Threads", Unit::seconds,
                    "The most that one thread spent in it, outside its loops."},
                   time_of_figures(&CodeFigures::max_exclusive));
  table.add_column({"inclusive_wrt_wall_s", "Inclusive Time w.r.t. Wall Time", Unit::seconds,
                    "Its coverage times the largest time of any thread."},
                   time_of_figures(&CodeFigures::inclusive_wrt_wall));
  table.add_column({"exclusive_wrt_wall_s", "Exclusive Time w.r.t. Wall Time", Unit::seconds,
                    "The same, outside its loops."},
                   time_of_figures(&CodeFigures::exclusive_wrt_wall));
  table.add_column(
      {"deviation_coverage_pct", "Deviation (coverage)", Unit::percent,
       "The standard deviation of its share of each thread's time, over the threads that ran it."},
      of_figures(&CodeFigures::coverage_deviation_pct));
  table.add_column({"deviation_walltime_s", "Deviation (walltime)", Unit::seconds,
                    "The standard deviation of its time, over the threads that ran it."},
                   time_of_figures(&CodeFigures::time_deviation));
  table.add_column(
      {"time_s", "Time", Unit::seconds, "Summed over threads, with its loops.", Show::on_request},
      time_of_figures(&CodeFigures::time));
  table.add_column({"with_callees_s", "Time With Callees", Unit::seconds,
                    "Summed over threads, with all that it calls.", Show::on_request},
                   of_function([](const Function& function) { return seconds(function.with_callees); }));
  const auto add_part_of_time = [&](Metric metric, Show show) {
    const MetricKind& kind = metric_kinds[index(metric)];
    table.add_column(
        {std::string(kind.key), std::string(kind.title), Unit::seconds, std::string(kind.help), show},
        of_figures([metric](const CodeFigures& figures) { return seconds(figures.amount(metric)); }));
  };
  add_part_of_time(Metric::kernel, Show::on_request);
  if (model.clock == analysis::Clock::wall) add_part_of_time(Metric::blocked, Show::if_room);
  table.add_column({"samples", "Samples", Unit::count,
                    "With n samples, its relative error is about 1 / sqrt(n).", Show::on_request},
                   of_figures(&CodeFigures::samples));
}

void add_source_columns(CodeTable& table, const Model& model) {
  table.add_column(
      {"file", "File", Unit::text, "Its source file.", Show::on_request}, [&model](const CodeRow& row) {
        return row.is_inlined() ? Absent{}
                                : file_path(model, row.loop != nullptr ? row.loop->file : row.function->file);
      });
  table.add_column({"line", "Line", Unit::id, "Where the function starts.", Show::on_request},
                   of_function([](const Function& function) { return line_number(function.line); }));
  table.add_column({"first_line", "First Line", Unit::id, "Where the loop starts.", Show::on_request},
                   of_loop([](const Loop& loop) { return line_number(loop.first_line); }));
  table.add_column({"last_line", "Last Line", Unit::id, "Where the loop ends.", Show::on_request},
                   of_loop([](const Loop& loop) { return line_number(loop.last_line); }));
  table.add_column({"inlined_pct", "Inlined", Unit::shares,
                    "The coverage of each callee inlined in the loop.", Show::on_request},
                   of_loop([](const Loop& loop) {
                     Members shares;
                     for (const auto& callee : loop.inlined)
                       shares.push_back({callee.name, callee.coverage_pct});
                     return shares;
                   }));
  table.add_column({"callers_pct", "Callers", Unit::shares,
                    "Who calls it, by share of its time with callees.", Show::on_request},
                   of_function([&model](const Function& function) {
                     Members shares;
                     for (const auto& caller : function.callers) {
                       if (caller.function != analysis::none)
                         shares.push_back({model.functions[caller.function].name, caller.pct});
                     }
                     return shares;
                   }));
  table.add_column(
      {"compilation_options", "Compilation Options", Unit::code, "The compiler and options that built it."},
      of_function([](const Function& function) { return known_text(function.producer); }));
}

}  // namespace

CodeTable functions_table(const Model& model, const TableOptions& options) {
  CodeTable table("functions", "Functions and loops", {"loops"});
  for (const Function& function : model.functions) {
    if (!is_listed(model, options, function)) continue;
    table.add_row({&function});
    add_loop_rows(table, model, options, function);
  }
  add_leading_columns(table, model, options);
  add_time_columns(table, model, options);
  add_category_columns(table, model, [](const CodeRow& row) {
    return row.is_inlined() ? nullptr : &row.figures().categories;
  });
  add_source_columns(table, model);
  if (options.is_sought) add_inlined_rows(table, model, options);
  if (!options.by_callees) note_discarded(table, model, model.discarded_functions, "function");
  note_discarded(table, model, model.discarded_loops, "loop");
  return table;
}

}  // namespace ov::report
