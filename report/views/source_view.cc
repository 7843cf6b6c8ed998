#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/strings.h"
#include "report/text.h"
#include "report/views/cells.h"
#include "report/views/text_views.h"

namespace ov::report {
namespace {

using analysis::Line;
using analysis::Model;

constexpr std::uint32_t context_lines = 2;

// The hot lines of one function in one file.
struct Listing {
  const Line* hottest = nullptr;
  std::map<std::uint32_t, std::uint32_t> lines;  // By number, into Model::lines.
};

// One of its rows: a line of the file, or with number 0 a gap.
struct ListedLine {
  std::uint32_t number = 0;
  std::uint32_t index = analysis::none;
};

std::vector<Listing> group_lines(const Model& model, const Table& lines) {
  std::vector<Listing> listings;
  std::map<std::pair<std::uint32_t, std::uint32_t>, std::size_t> positions;
  for (const Row& row : lines.rows) {
    const Line& line = model.lines[row.index];
    const auto [position, is_new] = positions.try_emplace({line.function, line.file}, listings.size());
    if (is_new) listings.push_back({&line});
    listings[position->second].lines[line.line] = row.index;
  }
  return listings;
}

// The lines around the hot ones, with their own figures however small.
std::vector<ListedLine> with_context(const Model& model, const Listing& listing, const SourceFile& file) {
  std::map<std::uint32_t, std::uint32_t> lines = listing.lines;
  for (const auto& [hot, index] : listing.lines) {
    for (std::uint32_t number = hot - std::min(hot, context_lines); number - context_lines != hot + 1;
         ++number) {
      if (file.line(number) != nullptr) lines.try_emplace(number, analysis::none);
    }
  }
  for (const std::uint32_t index : model.functions[listing.hottest->function].lines) {
    const Line& line = model.lines[index];
    if (line.file == listing.hottest->file && lines.contains(line.line)) lines[line.line] = index;
  }
  std::vector<ListedLine> listed;
  for (const auto& [number, index] : lines) {
    if (!listed.empty() && !file.lines.empty() && listed.back().number + 1 < number) listed.emplace_back();
    listed.push_back({number, index});
  }
  return listed;
}

Table listing_table(const Model& model, const Table& lines, const Listing& listing, const SourceFile& file) {
  TableOf<ListedLine> table("");
  std::size_t margin = std::string::npos;  // The indentation that all lines share.
  for (const ListedLine& line : with_context(model, listing, file)) {
    table.add_row(line);
    if (const std::string* text = file.line(line.number))
      margin = std::min(margin, text->find_first_not_of(' '));
  }
  for (const Column& column : lines.columns) {
    if (column.unit <= Unit::id) continue;
    table.add_column(column, [&column](const ListedLine& line) {
      return line.index == analysis::none ? Absent{} : column.value(line.index);
    });
  }
  table.add_column(
      {.key = "line", .title = "Line", .unit = Unit::id, .show = Show::always},
      [](const ListedLine& line) { return line.number == 0 ? Value("...") : Value(line.number); });
  table.add_column({.key = "text", .title = "Source", .unit = Unit::code, .show = Show::always},
                   [&file, margin](const ListedLine& line) {
                     const std::string* text = file.line(line.number);
                     return text == nullptr ? "" : text->substr(std::min(margin, text->size()));
                   });
  return table;
}

}  // namespace

Table lines_table(const Model& model, const TableOptions& options) {
  TableOf<const Line*> table("lines", "Source lines");
  for (const Line& line : model.lines) table.add_row(&line);
  // Where all the time is in code with no lines, the lines that call that code are all there is to show.
  const bool by_callees = options.by_callees || (!model.lines.empty() && model.lines[0].time == 0);
  std::erase_if(table.rows, [&](const Row& row) {
    const Line& line = model.lines[row.index];
    return (by_callees ? line.with_callees_pct : line.coverage_pct) < model.threshold_pct;
  });
  table.add_column(
      {"coverage_pct", "Coverage", Unit::percent, "The line's share of all thread time.", Show::always},
      &Line::coverage_pct);
  table.add_column({"with_callees_pct", "With Callees", Unit::percent,
                    "Its share with the calls that it makes, inlined or not."},
                   &Line::with_callees_pct);
  table.add_column({"time_s", "Time", Unit::seconds, "Summed over threads.", Show::on_request},
                   [](const Line* line) { return seconds(line->time); });
  table.add_column({"samples", "Samples", Unit::count, "The samples behind that time.", Show::on_request},
                   &Line::samples);
  add_metric_columns(table, model,
                     [](const Line* line, std::size_t metric) { return Value(line->amounts[metric]); });
  table.add_column(
      {"name", "Function", Unit::name, "The function whose machine code holds it.", Show::always},
      [&model](const Line* line) { return function_name(model, line->function); });
  table.add_column({"module", "Module", Unit::text, "The executable or library that holds it."},
                   [&model](const Line* line) { return module_of_function(model, line->function); });
  table.add_column({"file", "File", Unit::text, "As the debug information names it.", Show::always},
                   [&model](const Line* line) { return file_path(model, line->file); });
  table.add_column({"line", "Line", Unit::id, "Its number.", Show::always}, &Line::line);
  table.add_column({"text", "Source", Unit::code, "Its text, as the file is now."},
                   [&model, files = std::make_shared<SourceFiles>(options.source)](const Line* line) {
                     const std::string* text = files->get(model.files[line->file]).line(line->line);
                     return text != nullptr ? Value(*text) : Value();
                   });
  return table;
}

void write_source_text(Output& output, const Model& model, std::span<const Table> tables,
                       const TextOptions& options) {
  const Table& lines = tables.front();
  if (model.lines.empty()) {
    return write_paragraph(
        output, "", "No time is in code with line information: build with -g, or install the debug files.",
        options.width);
  }
  SourceFiles files(options.source);
  bool all_found = true;
  for (const Listing& listing : group_lines(model, lines)) {
    const analysis::Function& function = model.functions[listing.hottest->function];
    const SourceFile& file = files.get(model.files[listing.hottest->file]);
    const std::string share = fmt::format(", {:.2f}% in all", function.figures.coverage_pct);
    output.print("{}{}\n", shorten_name(printable(function.name), options.width - share.size()), share);
    const bool missing = options.source.read && file.lines.empty();
    const bool newer =
        model.run.manifest.start_unix != 0 && file.modified_unix_us > model.run.manifest.start_unix;
    write_paragraph(output, "",
                    file.path + (missing ? " (not found)"
                                 : newer ? " (changed since the run: its lines may have moved)"
                                         : ""),
                    options.width);
    write_text(output, listing_table(model, lines, listing, file), options.width, false);
    output.write("\n");
    all_found = all_found && !missing;
  }
  for (const std::string& note : lines.notes) write_paragraph(output, "", note, options.width);
  if (model.threshold_pct > 0) {
    write_paragraph(output, "",
                    fmt::format("Lines under {}% are shown only beside hotter ones: see --threshold.",
                                model.threshold_pct),
                    options.width);
  }
  if (!all_found) {
    write_paragraph(output, "", "If the sources have moved, give their new folder with --source-map OLD=NEW.",
                    options.width);
  }
}

}  // namespace ov::report
