#include <fmt/format.h>

#include "report/loops/loop_tables.h"
#include "report/views/cells.h"

namespace ov::report {
namespace {

using analysis::ArrayAccess;
using analysis::HotLoop;
using analysis::LoopBound;
using analysis::Model;
using analysis::OperationCounts;

class LoopColumns {
 public:
  LoopColumns(TableOf<LoopRow>& table, const Model& model) : table_(table), model_(model) {}

  void add(Column column, auto get) {
    table_.add_column(std::move(column), [get](const LoopRow& row) {
      return row.access != nullptr ? Absent{} : Value(std::invoke(get, *row.hot));
    });
  }

  void add_location() {
    const auto of_loop = [&model = model_](auto get) {
      return [&model, get](const HotLoop& hot) { return get(model.loops[hot.loop]); };
    };
    const Model& model = model_;
    add({"name", "Loop", Unit::name, "Its function and lines.", Show::label},
        [&model](const HotLoop& hot) { return loop_label(model, hot); });
    add({"number", "No.", Unit::id, "Its position among the loops of its function.", Show::always},
        of_loop([](auto& loop) { return loop.number; }));
    add({"function", "Function", Unit::name, "The function whose machine code holds it.", Show::on_request},
        of_loop([&model](auto& loop) { return function_name(model, loop.function); }));
    add({"module", "Module", Unit::text, "The executable or library that holds it.", Show::on_request},
        of_loop([&model](auto& loop) { return module_of_function(model, loop.function); }));
    add({"file", "File", Unit::text, "As the debug information names it.", Show::on_request},
        of_loop([&model](auto& loop) { return file_path(model, loop.file); }));
    add({"first_line", "First Line", Unit::id, "That of its `for` or `do`.", Show::on_request},
        of_loop([](auto& loop) { return line_number(loop.first_line); }));
    add({"last_line", "Last Line", Unit::id, "The last of its body.", Show::on_request},
        of_loop([](auto& loop) { return line_number(loop.last_line); }));
    add({"kind", "Kind", Unit::text, "Where it stands in its nest.", Show::on_request},
        of_loop([](auto& loop) { return analysis::loop_kind_names[static_cast<std::size_t>(loop.kind)]; }));
    add({"coverage_pct", "Coverage", Unit::percent,
         "Its own instructions' share of all thread time, without nested loops.", Show::always},
        &HotLoop::coverage_pct);
    add({"limit", "Limit", Unit::text, "What keeps it from running faster.", Show::always},
        [](const HotLoop& hot) {
          return hot.limit ? Value(analysis::loop_limit_names[static_cast<std::size_t>(*hot.limit)])
                           : Value();
        });
  }

  void add_speed() {
    add({"cycles_per_iteration", "Cycles", Unit::ratio, "Measured, for one iteration of the source loop.",
         Show::always},
        &HotLoop::cycles_per_iteration);
    add_bound({"bound_cycles_per_iteration", "Least Cycles", Unit::ratio,
               "What the processor needs for an iteration if all data is in its first cache.", Show::always},
              &LoopBound::cycles);
    add({"trip_count", "Trips", Unit::count, "Iterations each time that it runs: the mean, if that varies."},
        &HotLoop::trip_count);
    add({"gflops", "GFLOP/s", Unit::ratio, "Of one thread, while it is in the loop."}, &HotLoop::gigaflops);
    add({"gbytes_per_s", "GB/s", Unit::ratio,
         "What one thread's instructions load from arrays and store to them, while it is in the loop."},
        &HotLoop::gigabytes_per_s);
    add({"vector_pct", "Vector", Unit::percent,
         "The share of its arithmetic instructions that are vector ones."},
        &HotLoop::vector_pct);
    add({"vector_bits", "Bits", Unit::count, "The width of most of those."}, &HotLoop::vector_bits);
    add({"footprint_bytes", "Data", Unit::bytes, "The memory that one thread covers in the loop's nest."},
        &HotLoop::footprint_bytes);
    add({"data_in", "Fits In", Unit::text, "The first cache that holds that much."},
        [](const HotLoop& hot) { return known_text(cache_name(hot.cache_level)); });
    const auto rare = [&](Column column, auto get) {
      column.show = Show::on_request;
      add(std::move(column), get);
    };
    rare({"with_callees_pct", "With Callees", Unit::percent,
          "Its share with what it calls, less the loops in those."},
         &HotLoop::with_callees_pct);
    rare({"hottest_callee", "Hottest Callee", Unit::text, "The function that it spends most time calling."},
         [](const HotLoop& hot) { return known_text(hot.hottest_callee); });
    rare({"time_s", "Time", Unit::seconds, "In its own instructions, summed over threads."},
         [](const HotLoop& hot) { return seconds(hot.time); });
    rare({"iterations_per_s", "Iterations/s", Unit::count, "Of one thread, while it is in the loop."},
         &HotLoop::iterations_per_s);
    rare({"rate_source", "Rate From", Unit::text,
          "The samples' registers, the counts of an OpenMP region, or hardware counters."},
         [](const HotLoop& hot) {
           return hot.rate_source
                      ? Value(analysis::rate_source_names[static_cast<std::size_t>(*hot.rate_source)])
                      : Value();
         });
    rare({"fixed_trip_count", "Fixed Trips", Unit::text, "Whether every sample showed the same trip count."},
         [](const HotLoop& hot) { return hot.trip_count ? Value(hot.has_fixed_trip_count) : Value(); });
    rare({"unrolled", "Unrolled", Unit::count,
          "Source iterations in one of the machine loop, with vector lanes."},
         &HotLoop::unrolled);
    rare(
        {"flops_per_byte", "FLOP/B", Unit::ratio, "Its arithmetic for each byte that its instructions move."},
        &HotLoop::flops_per_byte);
    rare({"access_efficiency_pct", "Access Efficiency", Unit::percent,
          "The share of each cache line that its accesses use. An indirect one counts as 0."},
         &HotLoop::access_efficiency_pct);
  }

  void add_bounds() {
    add_bound({"chain_cycles", "Chain", Unit::ratio,
               "The cycles of the longest chain of dependent instructions.", Show::on_request, "bound"},
              &LoopBound::chain_cycles);
    add_bound({"port_cycles", "Ports", Unit::ratio, "The cycles of the busiest port, or of the front end.",
               Show::on_request, "bound"},
              &LoopBound::port_cycles);
    add({"port", "Busiest Port", Unit::text, "By its name in LLVM's model of the processor.",
         Show::on_request, "bound"},
        [](const HotLoop& hot) {
          return !hot.bound ? Value() : hot.bound->port.empty() ? Value("front end") : Value(hot.bound->port);
        });
    constexpr const char* titles[] = {"No Scalar Integer", "Arithmetic Vectorised", "Fully Vectorised",
                                      "Arithmetic Only"};
    for (std::size_t i = 0; i < std::size(titles); ++i) {
      add_bound({std::string(analysis::what_if_names[i]), titles[i], Unit::ratio,
                 "The least cycles for an iteration after that change.", Show::on_request, "what_if"},
                [i](const LoopBound& bound) { return bound.what_if_cycles[i]; });
    }
  }

  void add_operations() {
    const auto count = [&](const char* key, const char* title, const char* help,
                           double OperationCounts::*member) {
      add({key, title, Unit::ratio, help, Show::on_request, "per_iteration"},
          [member](const HotLoop& hot) { return hot.operations ? Value(*hot.operations.*member) : Value(); });
    };
    count("instructions", "Instr.", "Instructions in an iteration, on the path with most samples.",
          &OperationCounts::instructions);
    count("flops", "FLOPs", "Floating-point operations. A fused multiply-add is two.",
          &OperationCounts::flops);
    count("bytes_loaded", "Bytes In", "Loaded from arrays.", &OperationCounts::bytes_loaded);
    count("bytes_stored", "Bytes Out", "Stored to arrays.", &OperationCounts::bytes_stored);
    count("divisions", "Div.", "Divisions, of integers too.", &OperationCounts::divisions);
    count("square_roots", "Roots", "Square roots.", &OperationCounts::square_roots);
    count("branches", "Branches", "Conditional ones, beside the one that repeats the loop.",
          &OperationCounts::branches);
    count("calls", "Calls", "Calls that were not inlined.", &OperationCounts::calls);
    count("gathers", "Gathers", "Gather and scatter instructions.", &OperationCounts::gathers);
    count("spills", "Spills", "Loads and stores of fixed places on the stack.", &OperationCounts::spills);
  }

 private:
  void add_bound(Column column, auto cycles) {
    add(std::move(column), [cycles](const HotLoop& hot) {
      return hot.bound ? hot.per_iteration(std::invoke(cycles, *hot.bound)) : std::nullopt;
    });
  }

  TableOf<LoopRow>& table_;
  const Model& model_;
};

// An access shares two columns with its loop.
void add_access_columns(TableOf<LoopRow>& table) {
  const auto add = [&](Column column, auto get) {
    const auto shared = std::ranges::find(table.columns, column.key, &Column::key) - table.columns.begin();
    column.show = Show::on_request;
    table.add_column(std::move(column), [get](const LoopRow& row) {
      return row.access == nullptr ? Absent{} : Value(std::invoke(get, *row.access));
    });
    if (shared + 1 == std::ssize(table.columns)) return;
    auto& value = table.columns[shared].value;
    value = [of_loop = value, of_access = table.columns.back().value](std::uint32_t row) {
      const Value own = of_access(row);
      return own.as<Absent>() != nullptr ? of_loop(row) : own;
    };
    table.columns.pop_back();
  };
  add({"store", "Store", Unit::text, "Whether the access writes."}, &ArrayAccess::is_store);
  add({"indirect", "Indirect", Unit::text, "Whether its address depends on data that the loop loads."},
      [](const ArrayAccess& access) { return access.pattern == analysis::AccessPattern::indirect; });
  add({"stride_bytes", "Stride", Unit::count,
       "The bytes that its address moves in one iteration of the source loop."},
      &ArrayAccess::stride_bytes);
  add({"element_bytes", "Element", Unit::count, "The size of what it loads or stores."},
      [](const ArrayAccess& access) {
        return access.element_bytes == 0 ? Value() : Value(access.element_bytes);
      });
  add({"line", "Line", Unit::id, "That of one of its instructions."},
      [](const ArrayAccess& access) { return line_number(access.line); });
  add({"footprint_bytes"}, &ArrayAccess::footprint_bytes);
  add({"data_in"}, [](const ArrayAccess& access) { return known_text(cache_name(access.cache_level)); });
}

}  // namespace

std::string cache_name(std::optional<std::uint32_t> level) {
  return !level ? "" : *level == 0 ? "memory" : fmt::format("L{}", *level);
}

std::string loop_label(const Model& model, const HotLoop& hot) {
  const analysis::Loop& loop = model.loops[hot.loop];
  const std::string& function = model.functions[loop.function].name;
  return loop.file == analysis::none
             ? function
             : fmt::format("{} {}", function, short_location(model, loop.file, loop.first_line));
}

TableOf<LoopRow> loops_table(const Model& model, bool with_accesses) {
  TableOf<LoopRow> table("loops", "Hot loops", {"accesses", ""});
  for (const HotLoop& hot : model.hot_loops.loops) {
    if (hot.with_callees_pct < model.threshold_pct) continue;
    table.add_row({&hot});
    for (const ArrayAccess& access : hot.accesses) {
      if (with_accesses) table.add_row({&hot, &access}, 1);
    }
  }
  LoopColumns columns(table, model);
  columns.add_location();
  columns.add_speed();
  columns.add_bounds();
  columns.add_operations();
  if (with_accesses) add_access_columns(table);
  if (model.hot_loops.loops.empty()) table.notes.emplace_back("No loop has enough samples.");
  if (std::ranges::any_of(model.hot_loops.loops, [](const HotLoop& loop) { return loop.assembly.empty(); }))
    table.notes.push_back("The experiment lacks the code of some of these loops. " +
                          std::string(why_no_code));
  if (!model.hot_loops.why_no_bounds.empty())
    table.notes.push_back("The least cycles are unknown. " + model.hot_loops.why_no_bounds);
  return table;
}

}  // namespace ov::report
