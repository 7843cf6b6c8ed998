// The data of the HTML report's Loops page.
#include "report/html/parts.h"
#include "report/loops/loop_tables.h"
#include "report/strings.h"

namespace ov::report::html {
namespace {

constexpr std::size_t most_page_loops = 200;
constexpr std::size_t most_page_instructions = 20'000;
constexpr std::uint32_t most_loop_lines = 300;

// Adds the column `link.loop`: the index of a row's loop among the hot ones.
template <class Item>
void link_to_hot_loops(TableOf<Item>& table, const analysis::Model& model) {
  table.add_column(link_column("loop"),
                   [&model](const Item& row) { return row.hot - model.hot_loops.loops.data(); });
}

void keep_columns(Table& table, const Words& keys) {
  std::erase_if(table.columns,
                [&](const Column& column) { return std::ranges::count(keys, column.full_key()) == 0; });
}

}  // namespace

void write_loops(JsonWriter& json, const analysis::Model& model, const SourceOptions& options,
                 Omissions& omissions) {
  TableOf<LoopRow> loops = loops_table(model, false);
  cut_to_budget(loops, most_page_loops, "loops", omissions);
  link_to_hot_loops(loops, model);
  loops.add_column(link_column("model_loop"), [](const LoopRow& row) { return row.hot->loop; });
  loops.add_column(link_column("function"), [&model](const LoopRow& row) {
    return function_with_row(model, model.loops[row.hot->loop].function);
  });
  write_table(json, "loops", loops);

  TableOf<LoopRow> accesses = loops_table(model, true);
  std::erase_if(accesses.rows, [](const Row& row) { return row.depth == 0; });
  link_to_hot_loops(accesses, model);
  keep_columns(accesses, {"line", "store", "indirect", "stride_bytes", "element_bytes", "footprint_bytes",
                          "data_in", "link.loop"});
  write_table(json, "accesses", accesses);

  TableOf<AssemblyRow> instructions = assembly_table(model, options);
  cut_to_budget(instructions, most_page_instructions, "assembly", omissions);
  link_to_hot_loops(instructions, model);
  keep_columns(instructions, {"coverage_pct", "address_text", "note", "file", "line", "text", "link.loop"});
  write_table(json, "instructions", instructions);

  SourceFiles files(options);
  write_objects(json, "sources", loops.rows, [&](const Row& row) {
    const analysis::Loop& loop = model.loops[loops.item(row).hot->loop];
    const std::uint32_t first = std::max(loop.first_line, 3U) - 2;
    Words texts;
    for (std::uint32_t line = first;
         loop.file != analysis::none && line <= loop.last_line + 1 && texts.size() < most_loop_lines;
         ++line) {
      if (const std::string* text = files.get(model.files[loop.file]).line(line)) texts.push_back(*text);
    }
    json.key("first").value(first);
    write_array(json, "texts", texts, printable);
  });
  write_table(json, "roofs", roofs_table(model));
  write_table(json, "global", global_figures_table(model));
  write_table(json, "processor", processor_table(model));
}

}  // namespace ov::report::html
