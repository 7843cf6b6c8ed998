// Tables and prose for a terminal.
#pragma once

#include <string>

#include "report/output.h"
#include "report/table.h"

namespace ov::report {

// The width where there is no terminal: every usual column is shown.
inline constexpr std::size_t unlimited_width = 10'000;

// COLUMNS if it is set, else the width of the terminal at `descriptor`, else unlimited_width.
std::size_t terminal_width(int descriptor);

// A value as people read it, printable and without its unit, except for bytes.
std::string cell_text(const Value& value, Unit unit);

// Wrapped text. `lead` starts the first line, and the others are indented as far.
void write_paragraph(Output& output, std::string_view lead, std::string_view text, std::size_t width);

// The title, the rows and the notes. Columns that are blank in every row are left out. To fit, names are
// shortened and columns dropped; a note says so if `name_dropped`.
void write_text(Output& output, const Table& table, std::size_t width, bool name_dropped = true);

}  // namespace ov::report
