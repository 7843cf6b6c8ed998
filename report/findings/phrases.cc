#include <fmt/format.h>

#include <cctype>

#include "report/findings/wording.h"
#include "report/text.h"
#include "report/views/cells.h"

namespace ov::report {

std::string seconds_text(double micros) {
  return cell_text(seconds(micros), Unit::seconds) + " s";
}

std::string percent_text(double pct) {
  return cell_text(pct, Unit::percent) + '%';
}

std::string_view largest_part_text(double pct) {
  return pct > 100 * analysis::threshold::mostly ? "Most of it" : "The largest part";
}

std::string process_text(const analysis::Model& model, std::uint32_t number) {
  const analysis::Process& process = model.processes[number];
  if (!process.rank) return fmt::format("process {}", process.pid);
  return fmt::format(
      "rank {}{}", *process.rank,
      model.worlds.size() > 1 ? fmt::format(" of launch {}", model.worlds[process.world].number) : "");
}

std::string worker_text(const analysis::Model& model, std::uint32_t number) {
  const analysis::Thread& thread = model.threads[model.workers.threads[number].thread];
  return fmt::format("thread {} of {}", thread.tid, process_text(model, thread.process));
}

std::string location_text(const analysis::Model& model, const analysis::SourceLocation& location) {
  constexpr std::size_t longest_name = 60;
  std::string text =
      location.function == analysis::none ? "[unknown]" : model.functions[location.function].name;
  if (text.size() > longest_name && text.ends_with(')')) text = text.substr(0, text.find('(', 1)) + "(...)";
  if (location.file == analysis::none || location.line == 0) return text;
  return fmt::format("{} ({})", text, short_location(model, location.file, location.line));
}

std::string capitalised(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

const std::string* environment_value(const analysis::Model& model, std::string_view name) {
  const auto found = std::ranges::find(model.run.environment, name, &profile::Variable::name);
  return found == model.run.environment.end() ? nullptr : &found->value;
}

}  // namespace ov::report
