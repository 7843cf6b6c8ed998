// The part of the page's data that comes from the counted calls on files.
#include "report/html/parts.h"
#include "report/io/io_table.h"

namespace ov::report::html {

void write_io(JsonWriter& json, const analysis::Model& model, Omissions& omissions) {
  constexpr std::size_t most_page_sites = 50, most_page_rows = 5000;
  Table files = io_table(model, most_page_sites, true);
  for (std::uint32_t levels = 8; levels > 1 && files.rows.size() > most_page_rows; levels /= 2)
    limit_depth(files, levels);
  cut_to_budget(files, most_page_rows, "io", omissions);
  write_table(json, "files", files);
}

}  // namespace ov::report::html
