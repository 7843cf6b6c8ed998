#include <algorithm>

#include "report/exports/exports.h"
#include "report/strings.h"

namespace ov::report {

void write_folded(Output& output, const analysis::Model& model) {
  std::vector<std::string> names;
  for (const analysis::Frame& frame : model.tree.frames) {
    std::ranges::replace(names.emplace_back(printable(frame.name)), ';', ':');  // The format has no escapes.
  }
  for_each_stack(model.tree, [&](std::uint32_t node, std::span<const std::uint32_t> frames) {
    const analysis::Micros time = model.tree.nodes[node].self;
    if (time == 0) return;
    for (const std::uint32_t& frame : frames) {
      output.write(names[frame]);
      output.write(&frame == &frames.back() ? " " : ";");
    }
    output.print("{}\n", time);
  });
}

}  // namespace ov::report
