#include <algorithm>
#include <sstream>

#include "analysis/findings/kinds.h"

namespace ov::analysis {
namespace {

// A guess that only ranks the finding: the share of the time that the fix takes away.
constexpr double optimiser_gain = 0.5;

bool is_application_code(const CodeFigures& figures) {
  return figures.categories[index(Category::exe)] > 0;
}

// The functions that have some fault.
struct Affected {
  std::uint32_t hottest = none;
  std::uint32_t count = 0;
  double user_time = 0;  // Summed over threads.
  double wall_time = 0;

  // Hottest first.
  void add(std::uint32_t object, const CodeFigures& figures) {
    const Micros user = figures.categories[index(Category::exe)];
    if (user == 0) return;
    if (count++ == 0) hottest = object;
    user_time += static_cast<double>(user);
    wall_time += figures.scaling_time * percent(user, figures.time) / 100;
  }
};

Affected affected_functions(const Model& model, const auto& has_fault) {
  Affected affected;
  if (model.quality.samples < least_samples) return affected;
  for (std::uint32_t i = 0; i < model.functions.size(); ++i) {
    const Function& function = model.functions[i];
    if (is_application_code(function.figures) && function.module != none &&
        model.modules[function.module].state == profile::BinaryState::read && has_fault(function)) {
      affected.add(i, function.figures);
    }
  }
  return affected;
}

double all_cpu_time(const Model& model) {
  double time = 0;
  for (const Thread& thread : model.threads) time += static_cast<double>(thread.activity.time);
  return time;
}

bool is_python_module(const Module& module) {
  return std::ranges::any_of(
             std::array{"/site-packages/", "/dist-packages/", "/lib-dynload/"},
             [&](const char* folder) { return module.path.find(folder) != std::string::npos; }) ||
         module.name.starts_with("python") || module.name.starts_with("libpython");
}

}  // namespace

BuildOptions build_options(const std::string& producer) {
  BuildOptions options{.gcc = producer.starts_with("GNU "),
                       .clang = producer.find("clang version") != std::string::npos};
  std::string level;
  std::istringstream words(producer);
  for (std::string word; words >> word;) {
    options.recorded |= word.starts_with('-');
    if (word.starts_with("-O")) level = word;
    // GCC records the baseline even if it was not asked for, and -march=native as the processor's name.
    const bool is_baseline = word == "-march=x86-64" || word == "-march=armv8-a" || word == "-mcpu=generic";
    for (const char* start : {"-march=", "-mcpu=", "-mavx", "-xHost", "-xCORE"})
      options.has_target |= word.starts_with(start) && !is_baseline;
  }
  // Other compilers optimise by default.
  options.unoptimised =
      level == "-O0" || (level.empty() && options.recorded && (options.gcc || options.clang));
  options.has_o3 = level == "-O3" || level == "-O4" || level == "-Ofast";
  return options;
}

bool is_prebuilt(const Module& module) {
  return is_python_module(module) ||
         std::ranges::any_of(std::array{"/bin/", "/sbin/", "/lib/", "/lib64/", "/usr/bin/", "/usr/sbin/",
                                        "/usr/lib/", "/usr/lib64/", "/usr/libexec/"},
                             [&](const char* folder) { return module.path.starts_with(folder); });
}

void Unoptimised::find(const Model& model, Proposals& proposals) {
  const Affected found = affected_functions(model, [](const Function& function) {
    return !function.figures.discarded && build_options(function.producer).unoptimised;
  });
  if (found.count > 0)
    propose(proposals, Unoptimised{found.hottest, found.count > 1}, {optimiser_gain * found.wall_time});
}

void NoDebugInfo::find(const Model& model, Proposals& proposals) {
  const Affected found = affected_functions(model, [&](const Function& function) {
    return function.lines.empty() && function.kind < profile::FunctionKind::stub &&
           !is_prebuilt(model.modules[function.module]);
  });
  double working = 0;
  for (const ThreadTime& thread : model.workers.threads)
    working += static_cast<double>(thread.computing + thread.io);
  if (share_of(found.user_time, working) >= threshold::no_lines_of_user_time &&
      share_of(found.user_time, all_cpu_time(model)) >= threshold::no_lines_of_cpu_time)
    propose(proposals, NoDebugInfo{found.hottest}, {.least_share = 0});
}

void FewSamples::find(const Model& model, Proposals& proposals) {
  if (model.quality.samples >= least_samples) return;
  const Cause cause = model.processes.empty() && model.run.wall > 1'000'000 ? Cause::nothing_sampled
                      : model.quality.paused > model.run.window             ? Cause::paused
                                                                            : Cause::short_run;
  propose(proposals, FewSamples{cause}, {.least_share = 0});
}

}  // namespace ov::analysis
