// Functions, loops, their callers and their source.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "report/html/parts.h"
#include "report/strings.h"
#include "report/views/tables.h"

namespace ov::report::html {
namespace {

using analysis::Function;
using analysis::Model;
using analysis::none;

constexpr std::size_t most_code_rows = 12'000;
constexpr std::size_t most_calls = 100;  // Of one function's callers, and again of its callees.
constexpr std::size_t widest_routine_name = 200;
constexpr std::size_t most_hot_lines = 10'000;
constexpr std::size_t most_source_bytes = 1'000'000;
constexpr std::size_t widest_source_line = 240;
constexpr std::uint32_t source_context = 5;

// The text around the hot lines, and nothing else of a user's sources.
class Excerpts {
 public:
  Excerpts(const Model& model, const SourceOptions& options) : model_(model), files_(options) {}

  void add_around(std::uint32_t file, std::uint32_t line) {
    if (file == none) return;
    std::set<std::uint32_t>& numbers = numbers_[file];
    if (is_full()) return;
    const SourceFile& source = files_.get(model_.files[file]);
    for (std::uint32_t i = 0; i <= 2 * source_context; ++i) {
      const std::uint32_t number = line - source_context + i;
      const std::string* text = source.line(number);
      if (text != nullptr && numbers.insert(number).second)
        bytes_ += std::min(text->size(), widest_source_line);
    }
  }

  bool is_full() const { return bytes_ >= most_source_bytes; }

  void write(JsonWriter& json) {
    write_objects(json, "files", numbers_, [&](const auto& entry) {
      const SourceFile& source = files_.get(model_.files[entry.first]);
      const analysis::Micros start = model_.run.manifest.start_unix;
      json.key("path").value(printable(model_.files[entry.first]));
      json.key("found").value(!source.lines.empty());
      json.key("changed").value(start != 0 && source.modified_unix_us > start);
      write_array(json, "numbers", entry.second);
      write_array(json, "texts", entry.second, [&](std::uint32_t number) {
        return cut_end(printable(*source.line(number)), widest_source_line);
      });
    });
  }

 private:
  const Model& model_;
  SourceFiles files_;
  std::map<std::uint32_t, std::set<std::uint32_t>> numbers_;
  std::size_t bytes_ = 0;
};

// A region whose threads sleep has wall time, though its function may have no CPU time.
std::set<std::uint32_t> functions_of_regions(const Model& model) {
  std::set<std::uint32_t> functions;
  for (const analysis::Region& region : model.openmp.regions)
    functions.insert(function_of_region(model, region));
  functions.erase(none);
  return functions;
}

}  // namespace

// A body that only jumps to another function is in no stack, and then the function that opens it stands for
// it.
std::uint32_t function_of_region(const Model& model, const analysis::Region& region) {
  if (region.location.function != none) return region.location.function;
  const std::string_view opener = std::string_view(region.name).substr(0, region.name.find(" [OpenMP "));
  const auto found = std::ranges::find_if(model.functions, [&](const Function& function) {
    return function.name == opener && function.file == region.location.file;
  });
  return found == model.functions.end() ? none : found - model.functions.begin();
}

// Functions that only call others, and inlined ones, are in the table too, marked, so that every frame of a
// stack has a row. So is any that another page links to.
void write_functions(JsonWriter& json, const Model& model, Omissions& omissions) {
  TableOf<CodeRow> table =
      functions_table(model, {.by_callees = true, .is_sought = [](const std::string&) { return true; }});
  table.notes = functions_table(model, {}).notes;
  cut_to_budget(table, most_code_rows, "functions", omissions);
  const auto number_of = [&model](const CodeRow& row) { return row.function - model.functions.data(); };
  std::set<std::uint32_t> unlisted = functions_of_regions(model);
  for (const Row& row : table.rows) unlisted.erase(number_of(table.item(row)));
  for (const std::uint32_t function : unlisted) table.add_row({&model.functions[function]});
  table.add_column(link_column("function"), number_of);
  table.add_column(link_column("loop"), [&model](const CodeRow& row) {
    return row.loop != nullptr ? row.loop - model.loops.data() : -1;
  });
  table.add_column(link_column("inlined"),
                   [](const CodeRow& row) { return index_value(row.routine_number); });
  table.add_column(link_column("caller_only"), [](const CodeRow& row) {
    return row.is_inlined() || row.function->figures.time == 0 || row.function->figures.discarded ? 1 : 0;
  });
  std::erase_if(table.columns, [](const Column& column) { return column.key == "callers_pct"; });
  write_table(json, "table", table);
}

void write_routines(JsonWriter& json, const Model& model) {
  const std::vector<analysis::Routine> all = list_routines(model);
  const auto routines = std::span(all).first(std::min(all.size(), most_code_rows));
  const auto write_calls = [&](std::string_view key, std::vector<analysis::Call> calls) {
    const std::size_t count = calls.size();
    std::erase_if(calls, [&](const analysis::Call& call) { return call.routine >= routines.size(); });
    calls.resize(std::min(calls.size(), most_calls));
    json.key(key).begin_object();
    write_array(json, "routines", calls, &analysis::Call::routine);
    write_array(json, "times", calls, &analysis::Call::time);
    json.key("left_out").value(count - calls.size());
    json.end();
  };
  write_objects(json, "routines", routines, [&](const analysis::Routine& routine) {
    json.key("name").value(shorten_name(printable(routine.name), widest_routine_name));
    json.key("function").value(index_value(routine.function));
    json.key("inlined").value(routine.kind == analysis::FrameKind::inlined);
    json.key("self").value(routine.self);
    json.key("total").value(routine.total);
    write_calls("callers", routine.callers);
    write_calls("callees", routine.callees);
  });
}

void write_source(JsonWriter& json, const Model& model, const SourceOptions& options, Omissions& omissions) {
  Table lines = lines_table(model, {.by_callees = true});
  std::ranges::stable_sort(lines.rows, std::greater(),
                           [&](const Row& row) { return model.lines[row.index].with_callees; });
  cut_to_budget(lines, most_hot_lines, "source", omissions);
  choose_columns(lines, {"with_callees_pct"});
  std::erase_if(lines.columns, [](const Column& column) { return column.key == "name"; });
  lines.columns.emplace_back(link_column("function")).value = [&model](std::uint32_t row) {
    return model.lines[row].function;
  };
  write_table(json, "lines", lines);

  Excerpts excerpts(model, options);
  for (const Row& row : lines.rows) {
    const analysis::Line& line = model.lines[row.index];
    const Function& function = model.functions[line.function];
    excerpts.add_around(line.file, line.line);
    excerpts.add_around(function.file, function.line);
  }
  for (const analysis::Region& region : model.openmp.regions)
    excerpts.add_around(region.location.file, region.location.line);
  if (excerpts.is_full()) omissions.emplace_back("Source text is here for the hottest lines only.");
  json.key("read").value(options.read);
  excerpts.write(json);
}

}  // namespace ov::report::html
