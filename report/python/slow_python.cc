#include <fmt/format.h>

#include "report/findings/wording.h"

namespace ov::report {

Wording word(const analysis::Model& model, const analysis::SlowPython& found) {
  const analysis::Line& line = model.lines[found.line];
  Link link = link_to_function(model, line.function);
  link.view = "source";
  return {
      "Much of the time goes to interpreting Python",
      fmt::format("{} has {} of the time in the interpreter, not counting what it calls.{}",
                  location_text(model, {line.function, line.file, line.line}),
                  percent_text(line.coverage_pct),
                  found.has_others ? " Other Python functions are hot too." : ""),
      "Replace loops over single elements by NumPy operations on whole arrays, or compile the function with "
      "Numba or Cython.",
      std::move(link), line.function};
}

}  // namespace ov::report
