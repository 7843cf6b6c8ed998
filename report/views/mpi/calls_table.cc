#include <fmt/format.h>

#include "report/html/document.h"
#include "report/views/location_columns.h"
#include "report/views/mpi/tables.h"

namespace ov::report {
namespace {

using analysis::CountedCalls;
using analysis::Model;

struct MpiRow {
  const analysis::MpiTime* time = nullptr;  // Null for a site's callers, which are counted but not sampled.
  const CountedCalls* counted = nullptr;
  std::string_view call;
  const analysis::SourceLocation* location = nullptr;  // For a site or a caller.
};

MpiRow mpi_row(const analysis::MpiTime& time, std::string_view call = {},
               const analysis::SourceLocation* location = nullptr) {
  return {&time, time.counted ? &*time.counted : nullptr, call, location};
}

Value seconds_of_nanos(std::uint64_t nanos) {
  return static_cast<double>(nanos) / 1e9;
}

Objects size_histogram(const CountedCalls& counted) {
  Objects sizes;
  for (const auto& [most, calls] : counted.sizes) sizes.push_back({{"max_bytes", most}, {"calls", calls}});
  return sizes;
}

// These wrap a function of a row's sampled time, of its counts, or of those that need the library's
// interface.
auto of_sampled(auto get) {
  return [get](const MpiRow& row) { return row.time != nullptr ? Value(get(*row.time)) : Absent{}; };
}
auto of_counted(auto get) {
  return [get](const MpiRow& row) { return row.counted != nullptr ? Value(get(*row.counted)) : Value(); };
}
auto of_sized(auto get) {
  return of_counted(
      [get](const CountedCalls& counted) { return counted.is_sized ? Value(get(counted)) : Value(); });
}

void add_chief_counted_columns(TableOf<MpiRow>& table) {
  table.add_column({"calls", "Calls", Unit::count, "Over all ranks and threads.", Show::always},
                   of_counted([](const CountedCalls& counted) { return counted.calls; }));
  table.add_column(
      {"bytes_sent", "Sent", Unit::bytes, "The data that the calls were given to send or to write."},
      of_sized([](const CountedCalls& counted) { return counted.bytes_sent; }));
  table.add_column(
      {"wait_s", "Waiting", Unit::seconds, "Wall time spent waiting for another rank, summed over ranks."},
      of_sized([](const CountedCalls& counted) { return seconds_of_nanos(counted.waiting_nanos); }));
  table.add_column(
      {"transfer_s", "Transfer", Unit::seconds, "The rest of the calls' wall time."},
      of_sized([](const CountedCalls& counted) { return seconds_of_nanos(counted.transfer_nanos()); }));
}

void add_other_counted_columns(TableOf<MpiRow>& table) {
  const auto add = [&](const char* key, const char* title, Unit unit, const char* help, auto get) {
    table.add_column({key, title, unit, help, Show::on_request}, get);
  };
  add("elapsed_s", "Elapsed", Unit::seconds,
      "The calls' wall time by the clock, summed over ranks and threads.",
      of_counted([](const CountedCalls& counted) { return seconds_of_nanos(counted.nanos); }));
  add("bytes_received", "Received", Unit::bytes, "By blocking receives, one-sided calls and file reads.",
      of_sized([](const CountedCalls& counted) {
        return counted.lacks_received ? Value() : counted.bytes_received;
      }));
  add("small_calls", "Small Messages", Unit::count,
      "Calls with a message of at most 1 KiB, right after another call.",
      of_sized([](const CountedCalls& counted) { return counted.small.calls; }));
  add("small_s", "Small Messages' Time", Unit::seconds, "Their transfer time.",
      of_sized([](const CountedCalls& counted) { return seconds_of_nanos(counted.small.nanos); }));
  add("large_calls", "Large Messages", Unit::count, "Calls with a message of over 128 KiB.",
      of_sized([](const CountedCalls& counted) { return counted.large.calls; }));
  add("large_s", "Large Messages' Time", Unit::seconds, "Their transfer time.",
      of_sized([](const CountedCalls& counted) { return seconds_of_nanos(counted.large.nanos); }));
  add("sizes", "Sizes", Unit::text,
      "Pairs of a power of two, and the calls whose message needs that many bytes.",
      of_sized(size_histogram));
}

void add_rank_columns(TableOf<MpiRow>& table, const Model& model) {
  using analysis::MpiTime;
  const auto rank_of = [&model](std::uint32_t process) {
    return process == analysis::none ? Value() : Value(model.processes[process].rank);
  };
  table.add_column({"min_s", "Min", Unit::seconds, "The least time of a rank in it."},
                   of_sampled([](const MpiTime& time) { return seconds(time.ranks.min); }));
  table.add_column(
      {"min_rank", "Min Rank", Unit::id, "The rank with the least: often the one that the others wait for."},
      of_sampled([rank_of](const MpiTime& time) { return rank_of(time.ranks.min_process); }));
  table.add_column({"max_s", "Max", Unit::seconds, "The most time of a rank in it."},
                   of_sampled([](const MpiTime& time) { return seconds(time.ranks.max); }));
  table.add_column({"max_rank", "Max Rank", Unit::id, "The rank with the most."},
                   of_sampled([rank_of](const MpiTime& time) { return rank_of(time.ranks.max_process); }));
  if (model.worlds.size() > 1) {
    for (const auto& [key, title, end] :
         {std::tuple("min_launch", "Min Launch", &analysis::OverRanks::min_process),
          {"max_launch", "Max Launch", &analysis::OverRanks::max_process}}) {
      table.add_column({key, title, Unit::id, "The launch that this rank belongs to."},
                       of_sampled([&model, end = end](const MpiTime& time) {
                         const std::uint32_t process = time.ranks.*end;
                         const std::uint32_t world =
                             process == analysis::none ? process : model.processes[process].world;
                         return world == analysis::none ? Value() : Value(model.worlds[world].number);
                       }));
    }
  }
  table.add_column({"time_s", "Time", Unit::seconds, "Summed over ranks and threads.", Show::on_request},
                   of_sampled([](const MpiTime& time) { return seconds(time.time); }));
  table.add_column({"samples", "Samples", Unit::count, "The samples behind that time.", Show::on_request},
                   of_sampled([](const MpiTime& time) { return time.samples; }));
}

TableOf<MpiRow> with_mpi_columns(const Model& model, TableOf<MpiRow> table) {
  using analysis::MpiTime;
  table.add_column({"name", "Call, and Its Callers", Unit::name,
                    "An MPI call, or under it a function that makes that call.", Show::always},
                   [&model](const MpiRow& row) {
                     return row.location != nullptr ? function_name(model, row.location->function) : row.call;
                   });
  add_location_columns(table, model, [](const MpiRow& row) { return row.location; });
  table.add_column({"coverage_pct", "Coverage", Unit::percent,
                    "Its share of all thread time, with everything that it calls.", Show::always},
                   of_sampled([](const MpiTime& time) { return time.coverage_pct; }));
  table.add_column({"mean_s", "Mean", Unit::seconds, "The mean time of a rank in it.", Show::always},
                   of_sampled([](const MpiTime& time) { return seconds(time.ranks.mean); }));
  add_chief_counted_columns(table);
  add_rank_columns(table, model);
  add_other_counted_columns(table);
  // A table of question marks would only push the sampled figures out.
  for (Column& column : table.columns) {
    const bool is_counted = column.key == "calls" || column.key == "bytes_sent" || column.key == "wait_s" ||
                            column.key == "transfer_s";
    if (is_counted && !model.mpi.all.counted) column.show = Show::on_request;
  }
  return table;
}

template <class Item>
void add_location_links(TableOf<Item>& table, auto location) {
  table.add_column(html::link_column("function"), [location](const Item& row) {
    return html::index_value(location(row) != nullptr ? location(row)->function : analysis::none);
  });
  table.add_column(html::link_column("line"), [location](const Item& row) {
    return html::index_value(location(row) != nullptr && location(row)->line > 0 ? location(row)->line
                                                                                 : analysis::none);
  });
}

void add_caller_rows(TableOf<MpiRow>& table, const std::vector<analysis::MpiCaller>& callers,
                     std::uint32_t depth) {
  for (const analysis::MpiCaller& caller : callers) {
    table.add_row({.counted = &caller.counted, .location = &caller.location}, depth);
    add_caller_rows(table, caller.callers, depth + 1);
  }
}

}  // namespace

Table mpi_calls_table(const Model& model, bool with_links) {
  TableOf<MpiRow> table("mpi_calls", "MPI calls", {"sites", "callers"});
  bool left_out = false;
  // A call that blocks has wall time even where the report's clock gives it none.
  const auto is_shown = [&](const analysis::MpiTime& time) {
    const double elapsed_pct =
        time.counted ? analysis::percent(time.counted->nanos / 1000.0, model.total) : 0;
    const bool shown = std::max(time.coverage_pct, elapsed_pct) >= model.threshold_pct;
    left_out |= !shown;
    return shown;
  };
  for (const analysis::MpiCall& call : model.mpi.calls) {
    if (!is_shown(call)) continue;
    table.add_row(mpi_row(call, call.name));
    for (const analysis::MpiSite& site : call.sites) {
      if (!is_shown(site)) continue;
      table.add_row(mpi_row(site, call.name, &site.location), 1);
      add_caller_rows(table, site.callers, 2);
    }
  }
  if (model.mpi.calls.empty()) table.notes.emplace_back("No time was seen in MPI.");
  if (left_out)
    table.notes.push_back(
        fmt::format("Calls and callers under {}% are left out: see --threshold.", model.threshold_pct));
  table = with_mpi_columns(model, std::move(table));
  if (with_links) add_location_links(table, [](const MpiRow& row) { return row.location; });
  return table;
}

Table mpi_total_table(const Model& model) {
  TableOf<MpiRow> table("mpi", "All MPI calls");
  table.is_record = true;
  table.add_row(mpi_row(model.mpi.all));
  table = with_mpi_columns(model, std::move(table));
  std::erase_if(table.columns,
                [](const Column& column) { return !column.numeric() || column.key == "bytes_received"; });
  table.add_column({"wait_for_cpu_s", "Waiting for Lost CPUs", Unit::seconds,
                    "The part of the waiting that is due to ranks that had no CPU."},
                   [&model](const MpiRow&) { return seconds(model.mpi.wait_for_cpu); });
  // The findings about messages cite these.
  for (Column& column : table.columns) {
    if (model.mpi.messages && (column.key == "small_s" || column.key == "large_s"))
      column.show = Show::if_room;
  }
  return table;
}

Table delays_table(const Model& model, bool with_links) {
  using analysis::Delay;
  TableOf<const Delay*> table("delays", "What made ranks wait");
  for (const Delay& delay : model.mpi.delays) table.add_row(&delay);
  const std::uint64_t waiting = model.mpi.all.counted ? model.mpi.all.counted->waiting_nanos / 1000 : 0;
  table.add_column(
      {"name", "Function", Unit::name, "It ran longer on the ranks that came last.", Show::always},
      [&model](const Delay* delay) { return function_name(model, delay->location.function); });
  add_location_columns(table, model, [](const Delay* delay) { return &delay->location; });
  table.add_column(
      {"wait_caused_s", "Waiting Caused", Unit::seconds, "Summed over the ranks that waited.", Show::always},
      [](const Delay* delay) { return seconds(delay->wait_caused); });
  table.add_column({"wait_caused_pct", "Of All Waiting", Unit::percent, "Its share of all waiting in MPI."},
                   [waiting](const Delay* delay) { return analysis::percent(delay->wait_caused, waiting); });
  table.add_column({"ranks", "Late Ranks", Unit::text, "The ranks on which it ran longer.", Show::always},
                   [](const Delay* delay) { return delay->ranks; });
  if (with_links) add_location_links(table, [](const Delay* delay) { return &delay->location; });
  if (!model.mpi.messages) {
    table.notes.emplace_back("Unknown, since MPI's messages were not counted.");
  } else if (model.mpi.delays.empty()) {
    table.notes.emplace_back(model.run.ranks < 2
                                 ? "Unknown, since these figures hold only one rank."
                                 : "No function ran longer on the late ranks than chance explains.");
  }
  if (const double for_cpu = analysis::percent(model.mpi.wait_for_cpu.value_or(0), waiting); for_cpu >= 5) {
    table.notes.push_back(fmt::format(
        "{:.0f}% of the waiting is for ranks that had no CPU, and is charged to no function.", for_cpu));
  }
  return table;
}

}  // namespace ov::report
