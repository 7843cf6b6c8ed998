#include <fmt/format.h>

#include "report/findings/wording.h"
#include "report/strings.h"
#include "report/text.h"
#include "report/views/cells.h"

namespace ov::report {

Wording word(const analysis::Model& model, const analysis::SlowSteps&) {
  constexpr std::size_t most_named = 8;
  const analysis::Steps& steps = *model.steps;
  std::vector<std::uint64_t> indexes;
  for (const analysis::Instance& step : steps.slowest) {
    if (step.is_slow && indexes.size() < most_named) indexes.push_back(step.index);
  }
  std::ranges::sort(indexes);
  const bool is_one = steps.slow_count == 1;
  const auto count_text = [](std::uint64_t count) { return cell_text(count, Unit::count); };
  const analysis::InstanceFunction& hottest = steps.slow_functions.front();
  const std::string line = short_location(model, hottest.location.file, hottest.location.line);
  return {is_one ? "One step is far slower than the rest" : "A few steps are far slower than the rest",
          fmt::format("{} of {} steps {} {} longer{} than the typical {}: {}{} {}. {} is in {}{}{}.",
                      count_text(steps.slow_count), count_text(steps.count), is_one ? "takes" : "take",
                      seconds_text(steps.slow_excess), is_one ? "" : ", in all,",
                      analysis::duration_text(steps.typical),
                      indexes.size() < steps.slow_count ? "among them " : "", is_one ? "step" : "steps",
                      fmt::join(indexes, ", "),
                      hottest.pct > 100 * analysis::threshold::mostly ? "Most of that time"
                                                                      : "The largest part of that time",
                      without_parameters(hottest.name), line.empty() ? "" : " (" + line + ")",
                      hottest.caller.empty() ? "" : ", called from " + without_parameters(hottest.caller)),
          "Do that extra work less often, or remove its cause, such as a solver that converges slowly.",
          {"steps", {"--width", "120"}, "#regions?at=steps"},
          hottest.location.function};
}

}  // namespace ov::report
