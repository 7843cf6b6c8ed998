#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "collector/events.h"
#include "launcher/events/events_command.h"
#include "report/csv.h"
#include "report/json.h"
#include "report/strings.h"
#include "report/text.h"

namespace ov::launcher {
namespace {

using report::Show;
using report::Unit;
using report::Value;

struct EventRow {
  std::string owner;  // A preset, or a PMU.
  std::string description;
  collector::PlannedEvent planned;
  std::string obstacle;
};

using EventTable = report::TableOf<EventRow>;

bool is_wanted(const EventRow& row, const std::string& filter) {
  return std::ranges::any_of(
      std::array{&row.owner, &row.planned.event.name, &row.description},
      [&](const std::string* text) { return strcasestr(text->c_str(), filter.c_str()); });
}

void add_event_columns(EventTable& table) {
  table.add_column({"name", "Event", Unit::name, "The name to give to -e.", Show::always},
                   [](const EventRow& row) { return row.planned.event.name; });
  table.add_column({"countable", "Counts Here", Unit::text, "Whether this host samples it.", Show::always},
                   [](const EventRow& row) { return row.obstacle.empty(); });
  table.add_column(
      {"flops", "FLOPs", Unit::count, "Floating-point operations in one count."}, [](const EventRow& row) {
        const profile::Event& event = row.planned.event;
        const bool weighs = event.role == profile::EventRole::flops && !row.planned.encodings.empty();
        return weighs ? Value(event.weight) : report::Absent{};
      });
  table.add_column(
      {"period", "Period", Unit::count, "Events between two samples, unless @PERIOD sets another number."},
      [](const EventRow& row) {
        return row.planned.encodings.empty() ? Value() : Value(row.planned.event.period);
      });
  table.add_column({"description", "Description", Unit::code, "What it counts.", Show::always},
                   &EventRow::description);
  table.add_column(
      {"obstacle", "Why Not", Unit::code, "Why this host does not sample it."},
      [](const EventRow& row) { return row.obstacle.empty() ? report::Absent{} : Value(row.obstacle); });
  table.add_column(
      {"encodings", "Encodings", Unit::text, "TYPE:CONFIG for each kind of core.", Show::on_request},
      [](const EventRow& row) {
        report::Words words;
        for (const auto& each : row.planned.encodings)
          words.push_back(fmt::format("{}:{:#x}", each.type, each.config));
        return words;
      });
}

report::Table presets_table(const collector::Processor& processor, const EventsRequest& request) {
  EventTable table("presets", fmt::format("Presets (-p) for {}", fmt::join(processor.names, " and ")));
  for (const std::string& name : collector::preset_names()) {
    const collector::Preset* preset = collector::find_preset(name, &processor);
    if (preset == nullptr) preset = collector::find_preset(name, nullptr);
    for (const collector::PlannedEvent& planned : collector::plan_events("", name, processor)) {
      const EventRow row{name, std::string(preset->description), planned, collector::obstacle_here(planned)};
      if (is_wanted(row, request.filter)) table.add_row(row);
    }
  }
  table.add_column({"preset", "Preset", Unit::text, "The name to give to -p.", Show::always},
                   &EventRow::owner);
  add_event_columns(table);
  return table;
}

report::Table host_events_table(const collector::Processor& processor, const EventsRequest& request) {
  EventTable table("events", "Events (-e)");
  std::size_t hidden = 0;
  for (const collector::ListedEvent& event : collector::host_events()) {
    EventRow row{event.pmu, event.description, collector::plan_events(event.name, "", processor).front()};
    if (!is_wanted(row, request.filter)) continue;
    // The kernel's events are there under shorter names too.
    if (event.name.starts_with("PERF_COUNT_") && !request.all) continue;
    row.obstacle = collector::obstacle_here(row.planned);
    if (row.obstacle.empty() || request.all || !request.filter.empty()) {
      table.add_row(std::move(row));
    } else {
      ++hidden;
    }
  }
  add_event_columns(table);
  table.add_column({"pmu", "PMU", Unit::text, "libpfm4's name for the unit that counts it."},
                   &EventRow::owner);
  if (hidden > 0) {
    table.notes.push_back(
        fmt::format("This host cannot count {}: --all lists them, and `ovcollect doctor` says why.",
                    report::counted(hidden, "more event")));
  } else if (table.rows.empty()) {
    table.notes.emplace_back("Nothing matches.");
  }
  return table;
}

}  // namespace

void list_events(const EventsRequest& request) {
  // While one event is open, opening each of hundreds is quick.
  const auto warm = collector::try_event({.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY});
  const collector::Processor processor = collector::this_processor();
  const std::array tables{presets_table(processor, request), host_events_table(processor, request)};
  report::write_to_descriptor(STDOUT_FILENO, "standard output", [&](report::Output& output) {
    if (request.format == "csv") return report::write_csv(output, tables);
    if (request.format == "json") {
      report::JsonWriter json(output);
      json.begin_object();
      json.key("processor").value(processor.names);
      for (const report::Table& table : tables) json.member(table);
      return json.end();
    }
    const std::size_t width = report::terminal_width(STDOUT_FILENO);
    if (!tables[0].rows.empty()) {
      report::write_text(output, tables[0], width, false);
      output.write("\n");
    }
    report::write_text(output, tables[1], width, false);
  });
}

}  // namespace ov::launcher
