#include "report/views/cells.h"

#include <fmt/format.h>

#include <algorithm>

namespace ov::report {

using analysis::Model;
using analysis::none;

Value function_name(const Model& model, std::uint32_t function) {
  return function == none ? Value() : Value(model.functions[function].name);
}

Value module_name(const Model& model, std::uint32_t module) {
  return module == none ? Value() : Value(model.modules[module].name);
}

Value module_of_function(const Model& model, std::uint32_t function) {
  return module_name(model, function == none ? none : model.functions[function].module);
}

Value file_path(const Model& model, std::uint32_t file) {
  return file == none ? Value() : Value(model.files[file]);
}

std::string short_location(const Model& model, std::uint32_t file, std::uint32_t line) {
  if (file == none) return {};
  const std::string_view name = base_name(model.files[file]);
  return line == 0 ? std::string(name) : fmt::format("{}:{}", name, line);
}

Column gigaflops_column() {
  return {"gflops", "GFLOP/s", Unit::ratio,
          "Floating-point operations of all its threads, in billions a second."};
}

Column ipc_column() {
  return {"ipc", "IPC", Unit::ratio, "Instructions per cycle, in user mode."};
}

std::optional<Column> metric_column(const Model& model, std::size_t metric) {
  const std::string& name = model.metrics[metric].name;
  if (metric >= metric_kinds.size())
    return Column{name, name, Unit::count, "How often this event happened in it.", Show::if_room, "events"};
  if (!model.metrics[metric].total) return std::nullopt;
  constexpr std::array units{Unit::microseconds, Unit::bytes, Unit::count};
  const MetricKind& kind = metric_kinds[metric];
  return Column{name,
                std::string(kind.title),
                units[static_cast<std::size_t>(kind.unit)],
                std::string(kind.help),
                Show::if_room,
                "metrics"};
}

Members category_shares(const Model& model, const analysis::CategoryTimes& times) {
  const double total = std::accumulate(times.begin(), times.end(), 0.0);
  Members shares;
  for (std::size_t i = 0; i < times.size(); ++i) {
    // Anything less would read as 0.0%.
    if (const double share = analysis::percent(times[i], total); share >= 0.05) {
      shares.push_back({model.categories[i].name, share});
    }
  }
  std::ranges::stable_sort(shares, std::greater(), [](const Member& share) { return *share.value.number(); });
  return shares;
}

}  // namespace ov::report
