#include "report/excerpt/excerpt.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/strings.h"
#include "report/views/cells.h"

namespace ov::report {
namespace {

using analysis::Model;

constexpr std::string_view why_unknown =
    "counted or timed only for the whole run, so unknown with --from, --to, --under and --region.";

// By key, the tables that can be narrowed, each with its columns that cannot.
const std::map<std::string_view, Words>& narrowable_tables() {
  static const std::map<std::string_view, Words> tables{
      {"", {"window_s"}},
      {"calls", {}},
      {"categories_pct", {}},
      {"events", {}},
      {"functions", {}},
      {"global", {}},
      {"hosts", {"start_s", "end_s", "timings_us"}},
      {"hot_path", {}},
      {"instructions", {}},
      {"launches", {"window_s"}},
      {"lines", {}},
      {"loops", {}},
      {"modules", {}},
      {"mpi", {}},
      {"mpi_calls", {}},
      {"processor", {}},
      {"quality", {"lost_samples", "losses", "paused_s"}},
      {"roofs", {}},
      {"runs", {"blocked_s", "outside_s", "wall_time_min_s", "wall_time_max_s"}},
      {"setup", {}},
      {"tree", {}},
      {"verdict", {}},
  };
  return tables;
}

// Only where `is_unknown` takes the cell's value. A cell that does not apply stays so.
void hide_cells(Column& column, const auto& is_unknown) {
  column.value = [get = std::move(column.value), is_unknown](std::uint32_t row) {
    Value value = get(row);
    return value.known() && is_unknown(value) ? Value() : value;
  };
}

std::string moment_text(analysis::Micros moment) {
  return fmt::format("{:.3f} s", static_cast<double>(moment) / 1e6);
}

std::string with_frames_text(Words parts, const analysis::Scope& scope, const Words& functions) {
  if (scope.under) {
    // A function's OpenMP bodies are no other functions.
    const auto count = std::ranges::count_if(
        functions, [](const std::string& name) { return name.find(" [OpenMP ") == std::string::npos; });
    parts.push_back(fmt::format("under {}{}", *scope.under,
                                count > 1 ? fmt::format(" ({} functions)", count) : std::string()));
  }
  if (scope.region) parts.push_back("in region " + *scope.region);
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

std::string excerpt_text(const Model& model) {
  if (!model.excerpt) return {};
  Words parts;
  if (const auto& span = model.excerpt->span)
    parts.push_back(fmt::format("from {} to {}", moment_text(span->from), moment_text(span->to)));
  return with_frames_text(parts, model.scope, model.excerpt->functions);
}

std::string asked_excerpt_text(const analysis::Scope& scope) {
  Words parts;
  if (scope.has_span()) {
    parts.push_back(fmt::format("from {} to {}", moment_text(scope.from.value_or(0)),
                                scope.to ? moment_text(*scope.to) : "the end"));
  }
  return with_frames_text(parts, scope, {});
}

void add_excerpt_columns(Record& record, const Model& model) {
  if (!model.excerpt) return;
  const analysis::Excerpt& excerpt = *model.excerpt;
  const auto add = [&](const char* key, const char* title, Unit unit, const char* help, Value value) {
    record.add({key, title, unit, help, Show::if_room, "excerpt"}, std::move(value));
  };
  if (excerpt.span) {
    add("from_s", "From", Unit::seconds, "The start of the span that was used.", seconds(excerpt.span->from));
    add("to_s", "To", Unit::seconds, "The end of the span that was used.", seconds(excerpt.span->to));
    add("slice_s", "Slice", Unit::seconds, "A span begins and ends at multiples of this.",
        seconds(excerpt.slice_length));
  }
  if (model.scope.under) {
    add("under", "Under", Unit::name, "Only time with this function on the stack.", model.scope.under);
    add("functions", "Matches", Unit::text, "The functions that this name matches.", excerpt.functions);
  }
  if (model.scope.region)
    add("region", "Region", Unit::name, "Only time in this region.", model.scope.region);
  add("run_s", "Whole Run", Unit::seconds, "From the first process's start to the last one's end.",
      seconds(excerpt.run_length));
}

void hide_whole_run_figures(Table& table, const Model& model) {
  if (!model.excerpt) return;
  const auto entry = narrowable_tables().find(table.key);
  const bool is_narrowed = entry != narrowable_tables().end();
  for (Column& column : table.columns) {
    // Under a frame there is thread time, but no one wall time.
    if (!is_narrowed || std::ranges::count(entry->second, column.key) > 0 ||
        (column.key == "wall_time_s" && model.scope.has_frame())) {
      hide_cells(column, [](const Value&) { return true; });
    } else if (table.key == "hosts" && column.key == "elapsed_s") {
      hide_cells(column, [](const Value& value) { return value.number() == 0; });
    }
  }
  if (is_narrowed) return;
  table.is_unknown = true;
  table.notes = {fmt::format("This is {}", why_unknown)};
  if (!table.is_record) table.rows.clear();
}

std::string unknown_tables_note(std::span<const Table> tables) {
  Words keys;
  for (const Table& table : tables) {
    if (table.is_unknown) keys.push_back(table.title.empty() ? table.key : '"' + table.title + '"');
  }
  if (keys.empty()) return {};
  return fmt::format("Left out: {}. {} {}", fmt::join(keys, ", "), keys.size() == 1 ? "That is" : "Those are",
                     why_unknown);
}

}  // namespace ov::report
