// The `loops` view. Text splits the main table's many columns over a few tables that fit a terminal.
#include <fmt/format.h>

#include "report/loops/loop_tables.h"
#include "report/views/cells.h"

namespace ov::report {
namespace {

using analysis::ArrayAccess;
using analysis::Model;
using analysis::Roof;

constexpr std::size_t loops_in_text = 15;
constexpr std::size_t accesses_in_text = 8;

// The same rows, with the columns of some groups.
Table loop_details(const Table& loops, std::string title, const Words& groups) {
  Table table{.title = std::move(title), .rows = loops.rows};
  for (Column column : loops.columns) {
    const bool is_wanted = std::ranges::count(groups, column.group) > 0;
    if (is_wanted) column.show = Show::if_room;
    if (is_wanted || column.key == "name" || column.key == "number")
      table.columns.push_back(std::move(column));
  }
  std::erase_if(table.rows, [&](const Row& row) { return !table.columns.back().value(row.index).known(); });
  return table;
}

// Accesses that differ only in their array share a row.
Table accesses_table(const Model& model, const TableOf<LoopRow>& loops) {
  struct Alike {
    LoopRow first;
    std::uint32_t count = 1;
  };
  TableOf<Alike> table("", "Their accesses to arrays");
  const auto shape = [](const ArrayAccess& access) {
    return std::tuple(access.is_store, access.pattern, access.stride_bytes, access.cache_level);
  };
  std::size_t left_out = 0;
  for (const Row& row : loops.rows) {
    std::vector<Alike> kinds;
    for (const ArrayAccess& access : loops.item(row).hot->accesses) {
      const auto same = std::ranges::find(kinds, shape(access),
                                          [&](const Alike& each) { return shape(*each.first.access); });
      if (same == kinds.end())
        kinds.push_back({{loops.item(row).hot, &access}});
      else if (++same->count; access.footprint_bytes > same->first.access->footprint_bytes)
        same->first.access = &access;
    }
    std::ranges::stable_sort(kinds, std::greater(), [](const Alike& each) {
      return std::abs(each.first.access->stride_bytes.value_or(64));
    });
    for (std::size_t i = 0; i < std::min(kinds.size(), accesses_in_text); ++i) table.add_row(kinds[i]);
    left_out += kinds.size() - std::min(kinds.size(), accesses_in_text);
  }
  const auto add = [&](const char* title, Unit unit, auto get) {
    table.add_column({.title = title, .unit = unit, .show = Show::always},
                     [get](const Alike& each) { return Value(get(each, *each.first.access)); });
  };
  add("Loop", Unit::name, [&model](const Alike& each, auto&) { return loop_label(model, *each.first.hot); });
  add("No.", Unit::id,
      [&model](const Alike& each, auto&) { return model.loops[each.first.hot->loop].number; });
  add("Access", Unit::text, [](const Alike& each, const ArrayAccess& access) {
    const char* const pattern = access.pattern == analysis::AccessPattern::indirect    ? "indirect "
                                : access.pattern == analysis::AccessPattern::irregular ? "irregular "
                                                                                       : "";
    return fmt::format("{} {}{}{}", each.count, pattern, access.is_store ? "store" : "load",
                       each.count == 1 ? "" : "s");
  });
  add("Stride (B)", Unit::count, [](auto&, const ArrayAccess& access) {
    return access.pattern == analysis::AccessPattern::regular ? Value(access.stride_bytes) : Absent{};
  });
  add("Covers", Unit::bytes, [](auto&, const ArrayAccess& access) { return access.footprint_bytes; });
  add("Fits In", Unit::text,
      [](auto&, const ArrayAccess& access) { return known_text(cache_name(access.cache_level)); });
  if (left_out > 0)
    table.notes.push_back(fmt::format("... and {} more kinds: --format json has all.", left_out));
  return table;
}

}  // namespace

Table global_figures_table(const Model& model) {
  const analysis::GlobalFigures& figures = model.hot_loops.global;
  Record record("global", model.excerpt ? "This part of the run" : "The whole run");
  record.add({"in_loops_pct", "In loops", Unit::percent,
              "The share of all thread time in loops' own instructions, outside MPI and OpenMP."},
             figures.in_loops_pct);
  record.add({"in_innermost_loops_pct", "In innermost loops", Unit::percent,
              "The same, for loops with none inside them."},
             figures.in_innermost_loops_pct);
  record.add({"in_user_code_pct", "In user code", Unit::percent, "The share of the Exe category."},
             figures.in_user_code_pct);
  record.add({"with_rate_pct", "Hot-loop time with a rate", Unit::percent,
              "The share of the hot loops' time, with their callees, whose speed could be measured."},
             figures.with_rate_pct);
  record.add({"access_efficiency_pct", "Array access efficiency", Unit::percent,
              "The share of each cache line that the hot loops use, by time."},
             figures.access_efficiency_pct);
  record.add({"affinity_stability_pct", "Affinity stability", Unit::percent,
              "The share of the workers' time on the CPU that each ran on most."},
             figures.affinity_stability_pct);
  record.add({"good_options_pct", "Built with -O3 and a target", Unit::percent,
              "Of the time in the user's code whose options are recorded."},
             figures.good_options_pct);
  record.add({"missing_options", "Options that hot code lacks", Unit::text,
              "Each is missing from at least 5% of the time in the user's code."},
             figures.missing_options);
  record.add({"perfect_runtimes_speedup", "Speed-up with perfect MPI and OpenMP", Unit::ratio,
              "If the run took only as long as its busiest worker works."},
             figures.perfect_runtimes_speedup);
  record.add({"perfect_balance_speedup", "and with perfect balance", Unit::ratio,
              "If it took only as long as the mean worker works."},
             figures.perfect_balance_speedup);
  constexpr const char* changes[] = {"no scalar integer work", "arithmetic vectorised",
                                     "loops fully vectorised", "arithmetic only"};
  for (std::size_t i = 0; i < std::size(changes); ++i) {
    const std::string name(analysis::what_if_names[i]);
    record.add({name + "_speedup", fmt::format("Speed-up with {}", changes[i]), Unit::ratio,
                "If each hot loop gained what its bound does, as it would with its data in the first cache."},
               figures.what_if[i].speedup);
    record.add({name + "_loops", "loops that give 80% of that", Unit::count, "The fewest that do."},
               figures.what_if[i].loops_for_80_pct);
  }
  return record;
}

Table processor_table(const Model& model) {
  const std::optional<profile::Processor>& processor = model.hot_loops.processor;
  Record record("processor", "The processor");
  record.add({"model", "Model for the bounds", Unit::text, "LLVM's name for it."},
             known_text(model.hot_loops.processor_model));
  record.add({"vector_bits", "Vector bits", Unit::count, "Its widest floating-point vectors."},
             processor ? Value(processor->vector_bits) : Value());
  record.add({"clock_ghz", "Clock (GHz)", Unit::ratio, "Timed while the job ran."},
             processor && processor->clock_hz ? Value(*processor->clock_hz / 1e9) : Value());
  for (const profile::Cache& cache : processor ? processor->caches : profile::Table<profile::Cache>())
    record.add({fmt::format("l{}_bytes", cache.level), fmt::format("{} cache", cache_name(cache.level)),
                Unit::bytes, "The size of one."},
               cache.bytes);
  return record;
}

Table roofs_table(const Model& model) {
  TableOf<const Roof*> table("roofs", "Roofs, for one thread in double precision");
  for (const Roof& roof : model.hot_loops.roofs) table.add_row(&roof);
  const auto or_absent = [](std::optional<double> figure) { return figure ? Value(figure) : Absent{}; };
  table.add_column({"name", "Roof", Unit::text, "A kind of arithmetic, or where the data is.", Show::always},
                   &Roof::name);
  table.add_column({"gflops", "GFLOP/s", Unit::ratio, "The most that it allows."},
                   [=](const Roof* roof) { return or_absent(roof->gigaflops); });
  table.add_column({"gbytes_per_s", "GB/s", Unit::ratio, "The most that can be read from there."},
                   [=](const Roof* roof) { return or_absent(roof->gigabytes_per_s); });
  table.add_column({"source", "From", Unit::text, "The processor's model, or a measurement.", Show::always},
                   [](const Roof* roof) { return roof->is_measured ? "measurement" : "model"; });
  if (!table.rows.empty() && !model.hot_loops.roofs[0].is_measured)
    table.notes.emplace_back(
        "On a compute node, `report --measure-roofs` measures these, the other caches and memory.");
  return table;
}

std::vector<Table> loops_view(const Model& model, const ViewOptions& options) {
  const bool for_text = options.tables.for_text;
  TableOf<LoopRow> loops = loops_table(model, !for_text);
  arrange(loops, options.arrangement, for_text ? loops_in_text : 0);
  if (!for_text) return {loops, global_figures_table(model), processor_table(model), roofs_table(model)};

  TableOf<LoopRow> all_columns = loops_table(model, false);
  all_columns.rows = loops.rows;
  std::vector<Table> tables{
      loops,
      accesses_table(model, all_columns),
      loop_details(all_columns, "Their work in one iteration", {"per_iteration"}),
      loop_details(all_columns, "Their least cycles: what sets them, and what they would be after a change",
                   {"bound", "what_if"}),
      processor_table(model),
      roofs_table(model)};
  if (options.arrangement.filters.empty()) tables.push_back(global_figures_table(model));
  drop_empty_tables(tables, 1);
  return tables;
}

}  // namespace ov::report
