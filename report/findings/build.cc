#include <fmt/format.h>

#include "report/findings/wording.h"
#include "report/strings.h"

namespace ov::report {
namespace {

using analysis::Model;

// "solve, in app, has 61.20% of the time".
std::string function_share_text(const Model& model, std::uint32_t number) {
  const analysis::Function& function = model.functions[number];
  return fmt::format("{}, in {}, has {} of the time", location_text(model, {number}),
                     model.modules[function.module].name, percent_text(function.figures.coverage_pct));
}

bool is_cpu_time_mostly_unknown(const Model& model) {
  analysis::Micros unknown = 0;
  for (const analysis::Function& function : model.functions) {
    if (function.name == "[unknown]") unknown += function.figures.amount(Metric::user);
  }
  return 2 * unknown > model.metrics[index(Metric::user)].total.value_or(0) +
                           model.metrics[index(Metric::kernel)].total.value_or(0);
}

}  // namespace

Wording word(const Model& model, const analysis::Unoptimised& found) {
  return {"Hot code was built without optimisation",
          fmt::format("{}, and its compilation options turn on no optimisation.{}",
                      function_share_text(model, found.function),
                      found.has_others ? " Other functions were built the same way." : ""),
          "Rebuild with -O2 or -O3, and profile again before changing anything else.",
          link_to_function(model, found.function, {"compilation_options"}), found.function};
}

Wording word(const Model& model, const analysis::NoDebugInfo& found) {
  return {"Hot code has no debug information",
          function_share_text(model, found.function) + ", and no source lines.",
          "To see lines and inlined calls, rebuild that module with -g, which does not slow it, or install "
          "its debug symbols.",
          link_to_function(model, found.function, {"file"}), found.function};
}

Wording word(const Model& model, const analysis::FewSamples& found) {
  using enum analysis::FewSamples::Cause;
  return {"There are too few samples to tell where the CPU time goes",
          fmt::format("The run has {}. It takes a hundred to know a share to within a tenth of the whole.",
                      counted(model.quality.samples, "sample")),
          found.cause == nothing_sampled
              ? "The work may have run in a static program, without LD_PRELOAD, or on another host."
          : found.cause == paused ? "Sampling was off for most of the run: lower --delay, or pause less."
          : is_cpu_time_mostly_unknown(model) ? "Most of the CPU time is [unknown], because its samples are "
                                                "missing. Remove the cause of that first."
                                              : "Profile a longer run, or raise --rate.",
          {"summary", {}, "#summary?at=quality"}};
}

}  // namespace ov::report
