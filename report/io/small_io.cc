#include <fmt/format.h>

#include "report/findings/wording.h"
#include "report/io/io_table.h"
#include "report/strings.h"
#include "report/text.h"

namespace ov::report {

Wording word(const analysis::Model& model, const analysis::SmallIo& found) {
  const analysis::IoFile& file = model.io.files[found.file];
  const std::string path = short_file_path(model, file.path);
  const bool writes = file.of(io::Operation::write).calls > 0, reads = file.of(io::Operation::read).calls > 0;
  Wording words{
      "Many reads or writes are small",
      fmt::format("{} has {} {} of {} on average, which take {} of wall time, summed over threads.",
                  capitalised(file_text(model, file.path, file.kind)), with_commas(file.small.calls),
                  !reads    ? "writes"
                  : !writes ? "reads"
                            : "reads and writes",
                  cell_text((file.small.bytes + file.small.calls / 2) / file.small.calls, Unit::bytes),
                  seconds_text(static_cast<double>(file.small.nanos) / 1000)),
      "Move many values in one call: gather them in an array, or use a buffered stream and don't flush it or "
      "seek in it after each one.",
      {"io",
       {"--filter", path, "--columns", "location,small_calls,small_s,small_mean_bytes", "--width", "120"},
       fmt::format("#io?file={}", found.file)}};
  if (found.site == analysis::none || file.sites[found.site].location.function == analysis::none)
    return words;
  const analysis::IoSite& site = file.sites[found.site];
  words.evidence += fmt::format(" {} is under {}.",
                                largest_part_text(analysis::percent(site.small.nanos, file.small.nanos)),
                                location_text(model, site.location));
  words.function = site.location.function;
  return words;
}

}  // namespace ov::report
