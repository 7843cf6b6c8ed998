#include "analysis/loops/global_figures.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/findings/build.h"
#include "analysis/loops/thresholds.h"

namespace ov::analysis {
namespace {

std::optional<double> share_if_any(double part, double whole) {
  return whole > 0 ? std::optional(percent(part, whole)) : std::nullopt;
}

WhatIfTotal total_what_if(const Model& model, const std::vector<HotLoop>& loops, std::size_t variant) {
  std::vector<double> gains;
  for (const HotLoop& loop : loops) {
    if (loop.bound)
      gains.push_back(static_cast<double>(loop.time) *
                      (1 - loop.bound->what_if_cycles[variant] / loop.bound->cycles));
  }
  if (gains.empty()) return {};
  std::ranges::sort(gains, std::greater());
  const double gain = std::accumulate(gains.begin(), gains.end(), 0.0),
               total = static_cast<double>(model.total);
  std::uint32_t count = 0;
  for (double sum = 0; sum < threshold::most_of_gain * gain; sum += gains[count++]) continue;
  return {total / (total - gain), count};
}

// With runtimes that cost nothing, the run lasts as long as its busiest worker works. With perfect balance
// too, it lasts as long as the mean one does.
void add_parallel_speedups(const Model& model, GlobalFigures& figures) {
  double sum = 0, most = 0, count = 0;
  for (const Thread& thread : model.threads) {
    if (!thread.worker) continue;
    sum += static_cast<double>(thread.useful), ++count;
    most = std::max(most, static_cast<double>(thread.useful));
  }
  if (most == 0 || model.efficiency.parallel.value_or(0) <= 0) return;
  figures.perfect_balance_speedup = 1 / *model.efficiency.parallel;
  figures.perfect_runtimes_speedup = std::max(1.0, *figures.perfect_balance_speedup * sum / count / most);
}

std::optional<double> affinity_stability(const Model& model) {
  double at_home = 0, all = 0;
  for (const Thread& thread : model.threads) {
    if (!thread.worker || thread.cpus.empty()) continue;
    at_home += static_cast<double>(thread.cpus.front().time);
    for (const profile::CpuUse& use : thread.cpus) all += static_cast<double>(use.time);
  }
  return share_if_any(at_home, all);
}

void check_options(const Model& model, GlobalFigures& figures) {
  double good = 0, recorded = 0, all = 0;
  std::map<std::string, double> lacking;
  for (const Function& function : model.functions) {
    if (function.module == none || is_prebuilt(model.modules[function.module])) continue;
    const auto time = static_cast<double>(function.figures.categories[index(Category::exe)]);
    const BuildOptions options = build_options(function.producer);
    all += time;
    if (function.producer.empty()) lacking["-g"] += time;
    if (options.clang && !options.recorded) lacking["-grecord-command-line"] += time;
    if (!options.recorded) continue;
    recorded += time;
    // Clang vectorises at -O2 too.
    const bool is_optimised = options.has_o3 || (!options.gcc && !options.unoptimised);
    if (!is_optimised) lacking["-O3"] += time;
    if (!options.has_target) lacking["-march=native"] += time;
    if (is_optimised && options.has_target) good += time;
  }
  figures.good_options_pct = share_if_any(good, recorded);
  for (const auto& [option, time] : lacking) {
    if (time > 0 && time >= threshold::missing_option * all) figures.missing_options.push_back(option);
  }
}

}  // namespace

GlobalFigures global_figures(const Model& model, const std::vector<HotLoop>& loops) {
  GlobalFigures figures;
  const auto total = static_cast<double>(model.total);
  double in_loops = 0, innermost = 0;
  for (const Loop& loop : model.loops) {
    // A runtime's waiting loops are not the application's.
    const CategoryTimes& categories = model.functions[loop.function].figures.categories;
    if (categories[index(Category::mpi)] + categories[index(Category::omp)] >
        categories[index(Category::exe)])
      continue;
    in_loops += static_cast<double>(loop.figures.exclusive);
    if (loop.kind == LoopKind::single || loop.kind == LoopKind::innermost)
      innermost += static_cast<double>(loop.figures.exclusive);
  }
  figures.in_loops_pct = share_if_any(in_loops, total);
  figures.in_innermost_loops_pct = share_if_any(innermost, total);
  figures.in_user_code_pct =
      share_if_any(static_cast<double>(model.categories[index(Category::exe)].time), total);
  add_parallel_speedups(model, figures);
  for (std::size_t variant = 0; variant < figures.what_if.size(); ++variant)
    figures.what_if[variant] = total_what_if(model, loops, variant);

  double efficient = 0, with_accesses = 0, with_rate = 0, hot = 0;
  for (const HotLoop& loop : loops) {
    const auto time = static_cast<double>(loop.time);
    // A rate takes in what the loop calls.
    const double with_callees = time + static_cast<double>(loop.in_callees);
    hot += with_callees;
    if (loop.rate_source) with_rate += with_callees;
    if (loop.access_efficiency_pct)
      with_accesses += time, efficient += time * *loop.access_efficiency_pct / 100;
  }
  figures.access_efficiency_pct = share_if_any(efficient, with_accesses);
  figures.with_rate_pct = share_if_any(with_rate, hot);
  figures.affinity_stability_pct = affinity_stability(model);
  check_options(model, figures);
  return figures;
}

}  // namespace ov::analysis
