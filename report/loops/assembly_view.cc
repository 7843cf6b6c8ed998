// The `assembly` view: each hot loop's instructions, under the source lines that they came from.
#include <fmt/format.h>

#include <utility>

#include "report/loops/loop_tables.h"
#include "report/strings.h"
#include "report/views/cells.h"

namespace ov::report {
namespace {

using analysis::AssemblyLine;
using analysis::HotLoop;
using analysis::Model;

constexpr std::size_t assembly_loops_in_text = 5;
constexpr std::array<std::string_view, 4> frequency_names{"always", "usually", "sometimes", "never"};

// A row of a loop's listing: an instruction, or the source line above it.
struct ListedInstruction {
  std::uint32_t index = 0;
  bool is_source = false;
};

Table assembly_listing(const Table& all, std::span<const Row> rows) {
  TableOf<ListedInstruction> table("");
  const Column &line = all.column("line"), &file = all.column("file"), &source = all.column("source");
  std::string last_location;
  for (const Row& row : rows) {
    const std::string location = plain_text(file.value(row.index)) + ':' + plain_text(line.value(row.index));
    if (std::exchange(last_location, location) != location && source.value(row.index).known())
      table.add_row({row.index, true});
    table.add_row({row.index});
  }
  for (const Column& column : all.columns) {
    if (column.key == "function" || column.key == "file" || column.key == "source" || column.key == "text")
      continue;
    const bool is_line = column.key == "line";
    table.add_column(column, [value = column.value, is_line](const ListedInstruction& each) {
      const Value cell = value(each.index);
      return (each.is_source && !is_line) || (!is_line && cell.number() == 0) ? Absent{} : cell;
    });
  }
  table.add_column(
      {.key = "text", .title = "Source and Instructions", .unit = Unit::code, .show = Show::always},
      [&source, &text = all.column("text")](const ListedInstruction& each) {
        const std::string words = plain_text((each.is_source ? source : text).value(each.index));
        return each.is_source ? words.substr(std::min(words.find_first_not_of(' '), words.size()))
                              : "    " + words;
      });
  return table;
}

}  // namespace

TableOf<AssemblyRow> assembly_table(const Model& model, const SourceOptions& source) {
  TableOf<AssemblyRow> table("instructions", "Instructions of the hot loops");
  for (const HotLoop& hot : model.hot_loops.loops) {
    if (!source.read || hot.with_callees_pct < model.threshold_pct) continue;
    for (const AssemblyLine& line : hot.assembly) table.add_row({&hot, &line});
  }
  const auto add = [&](Column column, auto get) {
    table.add_column(std::move(column),
                     [get](const AssemblyRow& row) { return Value(std::invoke(get, *row.line)); });
  };
  const auto function = [&model](const AssemblyRow& row) { return model.loops[row.hot->loop].function; };
  table.add_column(
      {"function", "Function", Unit::name, "The function whose machine code holds it.", Show::always},
      [&model, function](const AssemblyRow& row) { return function_name(model, function(row)); });
  table.add_column(
      {"module", "Module", Unit::text, "The executable or library that holds it.", Show::on_request},
      [&model, function](const AssemblyRow& row) { return module_of_function(model, function(row)); });
  table.add_column(
      {"loop", "Loop", Unit::id, "Its loop's position among those of the function.", Show::on_request},
      [&model](const AssemblyRow& row) { return model.loops[row.hot->loop].number; });
  add({"coverage_pct", "Coverage", Unit::percent,
       "Its share of all thread time. A sample lands on the instruction after the one that was slow.",
       Show::always},
      &AssemblyLine::coverage_pct);
  add({"with_callees_pct", "With Callees", Unit::percent, "Its share with what it calls.", Show::on_request},
      &AssemblyLine::with_callees_pct);
  add({"address", "Address", Unit::id, "In its module's file, as objdump shows it.", Show::on_request},
      &AssemblyLine::address);
  add({"address_text", "Address", Unit::text, "In its module's file, as objdump shows it.", Show::label},
      [](const AssemblyLine& line) { return fmt::format("{:x}", line.address); });
  add({"runs", "Runs", Unit::text, "In which iterations: always, usually, sometimes or never.",
       Show::on_request},
      [](const AssemblyLine& line) {
        return frequency_names[std::min<std::size_t>(static_cast<std::size_t>(line.frequency), 3)];
      });
  add({"on_chain", "On Chain", Unit::text,
       "Whether it is in the chain of dependent instructions that limits the loop.", Show::on_request},
      &AssemblyLine::is_on_chain);
  add({"note", "Note", Unit::text,
       "Whether it is in the chain that limits the loop, or off the path with most samples.",
       Show::label_if_room},
      [](const AssemblyLine& line) {
        return line.is_on_chain                                   ? "chain"
               : line.frequency == analysis::Frequency::sometimes ? "rare"
               : line.frequency == analysis::Frequency::never     ? "not run"
                                                                  : "";
      });
  add({"file", "File", Unit::text, "As the debug information names it.", Show::on_request},
      [&model](const AssemblyLine& line) {
        return line.file == analysis::none ? Value() : Value(model.hot_loops.files[line.file]);
      });
  add({"line", "Line", Unit::id, "The innermost one outside system headers.", Show::always},
      [](const AssemblyLine& line) { return line_number(line.line); });
  add({"text", "Instruction", Unit::code, "In the syntax of the GNU assembler.", Show::always},
      &AssemblyLine::text);
  add({"source", "Source", Unit::code, "That line, as the file is now.", Show::label},
      [&model, files = std::make_shared<SourceFiles>(source)](const AssemblyLine& line) {
        const std::string* text = line.file == analysis::none
                                      ? nullptr
                                      : files->get(model.hot_loops.files[line.file]).line(line.line);
        return text != nullptr ? Value(*text) : Value();
      });
  if (table.rows.empty())
    table.notes.emplace_back(source.read
                                 ? "The experiment holds the code of no loop. " + std::string(why_no_code)
                                 : "The instructions were left out by --no-source.");
  return table;
}

std::vector<Table> assembly_view(const Model& model, const ViewOptions& options) {
  TableOf<AssemblyRow> table = assembly_table(model, options.tables.source);
  Arrangement arrangement = options.arrangement;
  if (!options.tables.for_text) {
    arrange(table, arrangement);
    return {table};
  }
  // In text, --limit counts loops, and each has a table whose title is its heading.
  const std::size_t limit = std::exchange(arrangement.limit, std::nullopt).value_or(assembly_loops_in_text);
  const std::vector<Column> columns = table.columns;
  arrange(table, arrangement);
  for (const Column& column : columns) {
    if (!table.has_column(column.key) && (column.key == "file" || column.key == "source"))
      table.columns.push_back(column);
  }
  std::vector<Table> tables;
  Words notes = std::exchange(table.notes, {});
  for (const HotLoop& hot : model.hot_loops.loops) {
    Table own = table;
    std::erase_if(own.rows, [&](const Row& row) { return table.item(row).hot != &hot; });
    if (own.rows.empty()) continue;
    if (tables.size() == limit && limit != 0) {
      notes.emplace_back("Cooler loops are left out: --limit 0 shows all, and --filter chooses by function.");
      break;
    }
    own.title = fmt::format(
        "Loop {} of {}: {:.2f}%{}{}", model.loops[hot.loop].number, loop_label(model, hot), hot.coverage_pct,
        hot.limit
            ? fmt::format(", limited by {}", analysis::loop_limit_names[static_cast<std::size_t>(*hot.limit)])
            : "",
        hot.unrolled > 1U ? fmt::format("; one pass does {} iterations", *hot.unrolled) : "");
    tables.push_back(std::move(own));
  }
  if (!tables.empty()) notes.emplace_back("A sample lands on the instruction after the one that was slow.");
  tables.push_back({.notes = std::move(notes)});
  return tables;
}

void write_assembly_text(Output& output, const Model&, std::span<const Table> tables,
                         const TextOptions& options) {
  for (const Table& table : tables) {
    if (!table.rows.empty()) {
      write_paragraph(output, "", table.title, options.width);
      write_text(output, assembly_listing(table, table.rows), options.width, false);
      output.write("\n");
    }
    for (const std::string& note : table.notes) write_paragraph(output, "", note, options.width);
  }
}

}  // namespace ov::report
