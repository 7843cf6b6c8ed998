#include "report/memory/memory_tables.h"

#include <fmt/format.h>

#include "report/findings/wording.h"
#include "report/strings.h"
#include "report/views/cells.h"

namespace ov::report {
namespace {

using analysis::MemoryUse;
using analysis::Model;
using analysis::none;
using analysis::ProcessMemory;

constexpr std::size_t most_brief_hosts = 16;
constexpr std::size_t most_brief_processes = 8;  // Of one host, or in a table of processes.
constexpr std::size_t curve_length = 20;

// The numbers from `first` on for which `size` is not negative. If they are over `most`, the largest.
std::vector<std::uint32_t> largest_in_order(analysis::Range range, std::size_t most, const auto& size,
                                            Table& table) {
  std::vector<std::uint32_t> numbers;
  for (std::uint32_t i = range.first; i < range.first + range.count; ++i) {
    if (size(i) >= 0) numbers.push_back(i);
  }
  if (numbers.size() <= most) return numbers;
  std::ranges::stable_sort(numbers, std::greater(), size);
  numbers.resize(most);
  std::ranges::sort(numbers);
  table.notes = {"Only the largest are here. --view memory --format csv has all."};
  return numbers;
}

// One digit for each twentieth of the run: the most that was resident, in ninths of the peak.
Value curve_text(const MemoryUse& use, analysis::Micros start, analysis::Micros span) {
  if (use.series.empty() || use.peak_bytes.value_or(0) == 0) return Value();
  std::string text(curve_length, ' ');
  const auto position = [&](analysis::Micros time) {
    return std::min<std::size_t>(time * curve_length / (span + 1), curve_length - 1);
  };
  std::size_t next = position(start);
  char before = '0';
  for (const analysis::MemoryPoint& point : use.series) {
    const auto digit = static_cast<char>(
        '0' + std::min<std::uint64_t>((9 * point.bytes + *use.peak_bytes / 2) / *use.peak_bytes, 9));
    for (; next < position(point.time); ++next) text[next] = before;
    text[position(point.time)] = std::max(text[position(point.time)], digit);
    next = position(point.time) + 1;
    before = digit;
  }
  std::ranges::replace(text, ' ', '.');
  return text;
}

Value series_objects(const MemoryUse& use) {
  Objects points;
  for (const analysis::MemoryPoint& point : use.series)
    points.push_back({{"time_s", seconds(point.time)}, {"resident_bytes", point.bytes}});
  return points.empty() ? Value() : Value(std::move(points));
}

void add_process_columns(TableOf<std::uint32_t>& table, const Model& model) {
  table.add_column({"name", "ID", Unit::name, "A rank, or another process.", Show::always},
                   [&model](std::uint32_t i) { return capitalised(process_text(model, i)); });
  table.add_column({"host", "Host", Unit::text, "Its host.", Show::on_request},
                   [&model](std::uint32_t i) { return model.hosts[model.processes[i].host].name; });
}

Value site_value(const Model& model, std::uint32_t site) {
  return site == none ? Value() : Value(memory_site_text(model, site));
}

}  // namespace

std::string memory_site_text(const Model& model, std::uint32_t number) {
  const analysis::MemorySite& site = model.memory.sites[number];
  if (site.location.function != none) return location_text(model, site.location);
  const std::string line = short_location(model, site.location.file, site.location.line);
  return line.empty() ? site.name : fmt::format("{} ({})", site.name, line);
}

TableOf<MemorySiteRow> memory_sites_table(const Model& model) {
  TableOf<MemorySiteRow> table("memory_sites",
                               "Resident memory at each process's peak, by the line that first touched it",
                               {"paths", ""});
  double total = 0;
  for (const analysis::MemorySite& site : model.memory.sites) {
    total += static_cast<double>(site.live_bytes);
    table.add_row({&site});
    for (const analysis::MemoryPath& path : site.paths) table.add_row({&site, &path}, 1);
  }
  const auto of_site = [](auto get) {
    return [get](const MemorySiteRow& row) {
      return row.path != nullptr ? Absent{} : Value(std::invoke(get, *row.site));
    };
  };
  const auto live_bytes = [](const MemorySiteRow& row) {
    return row.path != nullptr ? row.path->live_bytes : row.site->live_bytes;
  };
  using Site = const analysis::MemorySite&;
  table.add_column({"name", "Function", Unit::name,
                    "A function of the application, or under it a chain of its callers.", Show::always},
                   [](const MemorySiteRow& row) {
                     return row.path == nullptr
                                ? row.site->name
                                : fmt::format("from {}", fmt::join(row.path->callers, ", from "));
                   });
  table.add_column(
      {"location", "Source", Unit::text, "The line under which the pages were first touched.", Show::label},
      of_site([&model](Site site) { return short_location(model, site.location.file, site.location.line); }));
  table.add_column({"live_bytes", "Live", Unit::bytes,
                    "What was still resident at the peak, summed over the processes.", Show::always},
                   live_bytes);
  table.add_column({"share_pct", "Share", Unit::percent, "Its share of the sum of their peaks."},
                   [=](const MemorySiteRow& row) { return analysis::percent(live_bytes(row), total); });
  table.add_column(
      {"max_process_bytes", "Most in a Process", Unit::bytes, "The most that it held in one process.",
       model.processes.size() > 1 ? Show::if_room : Show::on_request},
      of_site(&analysis::MemorySite::most_bytes));
  table.add_column({"file", "File", Unit::text, "Its source file.", Show::on_request},
                   of_site([&model](Site site) { return file_path(model, site.location.file); }));
  table.add_column({"line", "Line", Unit::id, "Its line in that file.", Show::on_request},
                   of_site([](Site site) { return line_number(site.location.line); }));
  const std::vector<analysis::MemorySite>& sites = model.memory.sites;
  if (std::ranges::any_of(sites, &analysis::MemorySite::is_placed)) {
    table.notes.emplace_back(
        "[not placed] is code, memory from before sampling began, and pages that no sample explains.");
  } else {
    table.notes.emplace_back(
        "No call path is known. That takes perf events, and a process that touches some megabytes.");
  }
  return table;
}

TableOf<MemoryUseRow> memory_use_table(const Model& model, bool is_brief) {
  const analysis::Memory& memory = model.memory;
  TableOf<MemoryUseRow> table("memory_use", "Resident memory of each host and process", {"processes", ""});
  const auto peak = [](const MemoryUse& use) { return static_cast<double>(use.peak_bytes.value_or(0)); };
  const analysis::Range all_hosts{0, static_cast<std::uint32_t>(memory.hosts.size())};
  for (const std::uint32_t host : largest_in_order(
           all_hosts, is_brief ? most_brief_hosts : SIZE_MAX,
           [&](std::uint32_t i) { return peak(memory.hosts[i]); }, table)) {
    table.add_row({host});
    for (const std::uint32_t process : largest_in_order(
             model.hosts[host].processes, is_brief ? most_brief_processes : SIZE_MAX,
             [&](std::uint32_t i) { return peak(memory.processes[i]); }, table))
      table.add_row({host, process}, 1);
  }
  const auto use_of = [&memory](const MemoryUseRow& row) -> const MemoryUse& {
    return row.process == none ? memory.hosts[row.host] : memory.processes[row.process];
  };
  const auto of_use = [use_of](auto get) {
    return [use_of, get](const MemoryUseRow& row) { return Value(std::invoke(get, use_of(row))); };
  };
  const auto of_process = [&model](auto get) {
    return [&model, get](const MemoryUseRow& row) {
      return row.process == none ? Absent{} : Value(std::invoke(get, model.processes[row.process]));
    };
  };
  analysis::Micros span = 0;
  for (const analysis::Process& process : model.processes)
    span = std::max(span, process.offset + process.lifetime);

  table.add_column({"name", "ID", Unit::name, "A host or a process.", Show::always},
                   [&model](const MemoryUseRow& row) {
                     return row.process == none ? model.hosts[row.host].name
                                                : capitalised(process_text(model, row.process));
                   });
  table.add_column(
      {"peak_bytes", "Peak", Unit::bytes,
       "The most that was resident. For a host, pages that its processes share count once.", Show::always},
      of_use(&MemoryUse::peak_bytes));
  table.add_column({"limit_bytes", "Limit", Unit::bytes,
                    "The limit of its control group, or the host's memory if that is less.", Show::always},
                   of_use(&MemoryUse::limit_bytes));
  table.add_column({"limit_pct", "Of Limit", Unit::percent, "The peak, as a share of that limit."},
                   of_use([](const MemoryUse& use) {
                     return use.peak_bytes && use.limit_bytes
                                ? Value(analysis::percent(*use.peak_bytes, *use.limit_bytes))
                                : Value();
                   }));
  table.add_column(
      {"curve", "Over Time", Unit::text,
       "A digit for each twentieth of the run, from 0 for nothing to 9 for the peak.", Show::label_if_room},
      [&model, use_of, span](const MemoryUseRow& row) {
        return curve_text(use_of(row), row.process == none ? 0 : model.processes[row.process].offset, span);
      });
  table.add_column({"limit_kind", "Set By", Unit::text, "What sets the limit: cgroup or host."},
                   of_use([](const MemoryUse& use) {
                     return use.limit_bytes ? Value(use.is_control_group ? "cgroup" : "host") : Value();
                   }));
  table.add_column(
      {"ending", "Ending", Unit::text,
       "killed, if the kernel killed it for lack of memory; at_limit, if its data ends near its limit; "
       "else usual.",
       memory.ended_at_limit != none ? Show::always : Show::on_request},
      [&memory](const MemoryUseRow& row) {
        constexpr std::array endings{"usual", "at_limit", "killed"};
        return row.process == none
                   ? Absent{}
                   : Value(endings[static_cast<std::size_t>(memory.processes[row.process].ending)]);
      });
  table.add_column({"rank", "Rank", Unit::id, "Its rank.", Show::on_request},
                   of_process(&analysis::Process::rank));
  table.add_column({"pid", "PID", Unit::id, "Its process id.", Show::on_request},
                   of_process(&analysis::Process::pid));
  if (!is_brief) {
    table.add_column(
        {"over_time", "Readings", Unit::text,
         "The most that was resident until each moment of the run, since the one before.", Show::on_request},
        of_use(series_objects));
  }
  return table;
}

TableOf<std::uint32_t> memory_growth_table(const Model& model, bool is_brief) {
  const std::vector<ProcessMemory>& processes = model.memory.processes;
  TableOf<std::uint32_t> table("memory_growth", "Processes whose memory grows steadily");
  const auto grown = [&processes](std::uint32_t i) {
    return processes[i].growth ? static_cast<double>(processes[i].growth->bytes) : -1;
  };
  for (const std::uint32_t i : largest_in_order({0, static_cast<std::uint32_t>(processes.size())},
                                                is_brief ? most_brief_processes : SIZE_MAX, grown, table))
    table.add_row(i);
  add_process_columns(table, model);
  table.add_column(
      {"bytes_per_s", "Each Second", Unit::bytes, "By how much its resident memory grows in a second.",
       Show::always},
      [&processes](std::uint32_t i) { return static_cast<std::uint64_t>(processes[i].growth->bytes_per_s); });
  table.add_column({"peak_bytes", "Peak", Unit::bytes, "The most that it had resident.", Show::always},
                   [&processes](std::uint32_t i) { return processes[i].peak_bytes; });
  table.add_column({"limit_bytes", "Limit", Unit::bytes,
                    "The limit of its control group, or the host's memory.", Show::always},
                   [&processes](std::uint32_t i) { return processes[i].limit_bytes; });
  table.add_column(
      {"limit_reached_s", "Reached At", Unit::seconds,
       "How long after its start the limit would be reached, if the host's processes go on growing so.",
       Show::always},
      [&processes](std::uint32_t i) { return seconds(processes[i].growth->limit_time); });
  table.add_column(
      {"site", "Mostly From", Unit::text, "The line that keeps most of the new memory.", Show::always},
      [&model](std::uint32_t i) { return site_value(model, model.memory.processes[i].growth->site); });
  return table;
}

TableOf<std::uint32_t> memory_placement_table(const Model& model, bool is_brief) {
  using analysis::Placement;
  const std::vector<ProcessMemory>& processes = model.memory.processes;
  TableOf<std::uint32_t> table("memory_placement", "Memory and workers by NUMA node");
  // Those that the finding could name come first.
  const auto size = [&](std::uint32_t i) {
    return processes[i].placement ? static_cast<double>(analysis::remote_bytes_worth_moving(processes[i])) +
                                        processes[i].placement->remote_pct
                                  : -1;
  };
  for (const std::uint32_t i : largest_in_order({0, static_cast<std::uint32_t>(processes.size())},
                                                is_brief ? most_brief_processes : SIZE_MAX, size, table))
    table.add_row(i);
  const auto of_placement = [&processes](auto get) {
    return [&processes, get](std::uint32_t i) { return Value(std::invoke(get, *processes[i].placement)); };
  };
  add_process_columns(table, model);
  table.add_column(
      {"remote_bytes", "Remote", Unit::bytes,
       "What would have to move for each node to hold its workers' share of the memory.", Show::always},
      of_placement(&Placement::remote_bytes));
  table.add_column({"node", "Node", Unit::id, "The node with most memory beyond that share.", Show::always},
                   of_placement(&Placement::node));
  table.add_column(
      {"memory_pct", "Memory There", Unit::percent, "The share of its memory on that node.", Show::always},
      of_placement(&Placement::memory_pct));
  table.add_column({"workers_pct", "Workers There", Unit::percent,
                    "The share of its workers' CPU time on that node.", Show::always},
                   of_placement(&Placement::workers_pct));
  table.add_column(
      {"site", "First Touched By", Unit::text, "The line that put most of the surplus there.", Show::always},
      of_placement([&model](const Placement& placement) { return site_value(model, placement.site); }));
  return table;
}

}  // namespace ov::report
