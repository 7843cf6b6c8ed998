#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/compare/figures.h"
#include "analysis/compare/matching.h"

namespace ov::analysis {
namespace {

void rate_runs(Study& study) {
  const StudyRun& reference = study.runs.front();
  for (StudyRun& run : study.runs) {
    if (run.workers == 0) run.workers = job_workers(run.model);
    if (const auto wall = static_cast<double>(run.model.run.wall); run.repeats.count == 1)
      run.repeats = {1, wall, wall, wall};
    run.split = split_wall_time(run.model);
    if (run.model.excerpt) run.split = {.cpu = run.split.cpu};
    if (run.workers >= study.runs[study.largest_run].workers) study.largest_run = &run - study.runs.data();
    if (study.scaling == Scaling::weak) {
      run.ideal_speedup = 1;
    } else if (run.workers > 0 && reference.workers > 0) {
      run.ideal_speedup = static_cast<double>(run.workers) / reference.workers;
    }
    if (run.model.run.wall == 0 || reference.model.run.wall == 0) continue;
    // The user chose the length of a span with two ends.
    if (run.model.scope.to) continue;
    run.speedup = static_cast<double>(reference.model.run.wall) / static_cast<double>(run.model.run.wall);
    if (run.ideal_speedup) run.efficiency = *run.speedup / *run.ideal_speedup;
  }
  const auto is_other_size = [&](const StudyRun& run) {
    return run.workers > 0 && run.workers != reference.workers;
  };
  study.kind = study.runs.size() == 1                                ? StudyKind::one_run
               : std::ranges::any_of(study.runs, is_other_size)      ? StudyKind::scaling
               : study.runs.size() == 2 && study.runs[1].workers > 0 ? StudyKind::before_after
                                                                     : StudyKind::one_size;
}

void add_run_objects(Study& study, std::size_t run, const Matcher::Numbers& numbers) {
  const Model& model = study.runs[run].model;
  const SourceProfile& source = study.runs[run].source;
  study.runs[run].identities = numbers.functions;
  for (const std::uint32_t loop : source.loop_at) study.runs[run].study_loops.push_back(numbers.loops[loop]);
  const auto path = [&](std::uint32_t file) { return file == none ? "" : model.files[file]; };
  const auto module = [&](const Function& function) {
    return function.module == none ? "" : model.modules[function.module].name;
  };
  for (std::uint32_t i = 0; i < source.functions.size(); ++i) {
    const Function& function = source.functions[i];
    if (numbers.functions[i] == study.functions.size()) {
      study.functions.push_back({function.name, module(function), path(function.file), function.line});
      study.functions.back().runs.resize(study.runs.size());
    }
    study.functions[numbers.functions[i]].runs[run].index = i;
  }
  for (std::uint32_t i = 0; i < source.loops.size(); ++i) {
    const Loop& loop = source.loops[i];
    if (numbers.loops[i] == study.loops.size()) {
      study.loops.push_back({loop.name, module(source.functions[loop.function]), path(loop.file),
                             loop.first_line, loop.last_line, true});
      study.loops.back().runs.resize(study.runs.size());
      (loop.parent == none ? study.functions[numbers.functions[loop.function]]
                           : study.loops[numbers.loops[loop.parent]])
          .loops.push_back(numbers.loops[i]);
    }
    study.loops[numbers.loops[i]].runs[run].index = i;
  }
}

void match_objects(Study& study) {
  std::vector<const Model*> models;
  for (const StudyRun& run : study.runs) models.push_back(&run.model);
  std::vector<SourceProfile> sources = source_profiles(models);
  Matcher matcher;
  for (std::size_t run = 0; run < study.runs.size(); ++run) {
    study.runs[run].source = std::move(sources[run]);
    add_run_objects(study, run, matcher.add(*models[run], study.runs[run].source));
  }
}

// For other ranks, threads or processes. Blocked time with no caller is mostly that of an OpenMP runtime.
Micros waiting_time(const StudyObject& object, const CodeFigures& figures) {
  const bool waits_for_process =
      object.module.starts_with("libc.") && object.name.find("wait") != std::string::npos;
  if (waits_for_process || object.name == "[blocked]") return figures.amount(Metric::blocked);
  return figures.categories[index(Category::mpi)] + figures.categories[index(Category::omp)] +
         figures.categories[index(Category::pthread)];
}

// Dividing the work anew leaves T as it was, and shows in the slowest thread. Work that changes on all ranks
// changes about as much on the slowest.
void rate_change(const Study& study, StudyObject& object) {
  const auto change_in = [&](double InRun::*figure, bool is_mean) {
    double variance = 0;
    for (const std::size_t run : {0, 1}) {
      const Model& model = study.runs[run].model;
      const CodeFigures* const figures = study.figures(object, run);
      // Blocked time is measured by a clock.
      const double sampled = object.runs[run].*figure * (1 - blocked_share(figures));
      variance += sampling_variance(sample_weight(model, figures),
                                    sampled * variance_factor(object.runs[run].coverage_pct),
                                    is_mean ? rank_count(model) : 1);
    }
    return change_of(object.runs[0].*figure, object.runs[1].*figure, variance);
  };
  const Change mean = change_in(&InRun::time, true), slowest = change_in(&InRun::slowest, false);
  object.change = mean;
  object.slowest_change = slowest;
  object.rebalanced = !object.waiting && !slowest.within_error() &&
                      std::abs(slowest.difference) > 2 * std::abs(mean.difference);
}

void rate_object(const Study& study, StudyObject& object) {
  double time = 0, waiting = 0;
  object.discarded = true;
  for (std::size_t i = 0; i < study.runs.size(); ++i) {
    const StudyRun& run = study.runs[i];
    InRun& here = object.runs[i];
    if (const CodeFigures* figures = study.figures(object, i); figures != nullptr && figures->time > 0) {
      here.time = figures->scaling_time;
      here.slowest = static_cast<double>(figures->max_inclusive);
      here.coverage_pct = figures->coverage_pct;
      object.discarded = object.discarded && figures->discarded;
      time += static_cast<double>(figures->time);
      waiting += static_cast<double>(waiting_time(object, *figures));
    }
    if (here.time <= 0 || !run.ideal_speedup || study.runs.front().model.processes.empty()) continue;
    here.efficiency = object.runs.front().time / here.time / *run.ideal_speedup;
    here.potential_speedup_pct =
        percent(std::max(0.0, 1 - *here.efficiency) * here.time, static_cast<double>(run.model.run.wall));
  }
  object.waiting = waiting > time / 2;
  if (study.before_after()) rate_change(study, object);
}

double largest_coverage(const StudyObject& object) {
  return std::ranges::max(object.runs, {}, &InRun::coverage_pct).coverage_pct;
}

// Waiting changes by as much as the work that it waits for, and whenever another worker has no CPU. So a
// change of waiting ranks below its likely cause.
double weight_of_change(const Study& study, const StudyObject& object) {
  const double size = std::abs(object.main_change().difference);
  if (!object.waiting || !object.change) return size;
  return std::max(0.0,
                  size - std::max(study.runs[0].split.preempted, study.runs[1].split.preempted).value_or(0)) /
         2;
}

void order_objects(Study& study) {
  const auto prominence = [&study](const StudyObject& object) {
    return std::tuple(object.change && !object.main_change().within_error(), weight_of_change(study, object),
                      largest_coverage(object));
  };
  std::erase_if(study.functions, [](const StudyObject& function) { return largest_coverage(function) == 0; });
  std::ranges::stable_sort(study.functions, std::greater(), prominence);
  for (auto* objects : {&study.functions, &study.loops}) {
    for (StudyObject& object : *objects) {
      std::erase_if(object.loops,
                    [&](std::uint32_t loop) { return largest_coverage(study.loops[loop]) == 0; });
      std::ranges::stable_sort(object.loops, std::greater(),
                               [&](std::uint32_t loop) { return prominence(study.loops[loop]); });
    }
  }
}

void warn_of_runs(Study& study) {
  std::map<std::string, const Module*> builds;
  for (StudyRun& run : study.runs) {
    if (run.model.processes.empty()) run.warnings.emplace_back(warning::NoSamples{});
    if (const std::uint32_t status = run.model.run.manifest.exit_status.value_or(0); status != 0)
      run.warnings.emplace_back(warning::FailedCommand{status});
    for (const Module& module : run.model.modules) {
      const Module*& earlier = builds.try_emplace(module.path, &module).first->second;
      if (earlier->build_id == module.build_id || run.workers == study.runs.front().workers) continue;
      run.warnings.emplace_back(warning::OtherBuild{module.path});
      earlier = &module;
    }
  }
}

// Without debug information, a function that one build inlined seems to have gone, and its caller to have
// grown.
void warn_of_hidden_inlining(Study& study) {
  if (!study.before_after()) return;
  for (const StudyObject& function : study.functions) {
    const std::size_t lacking = function.runs[0].index == none ? 0 : 1;
    if (function.runs[lacking].index != none || function.waiting ||
        !is_notable(study, function.main_change().difference))
      continue;
    const auto hides = [&](const StudyObject& caller) {
      const std::uint32_t at = caller.runs[lacking].index;
      return at != none && caller.module == function.module &&
             study.runs[lacking].source.functions[at].file == none &&
             caller.runs[lacking].time > caller.runs[1 - lacking].time &&
             !caller.main_change().within_error();
    };
    if (std::ranges::none_of(study.functions, hides)) continue;
    study.runs[lacking].warnings.emplace_back(warning::PossiblyInlined{function.name});
    return;
  }
}

}  // namespace

Study compare(std::vector<StudyRun> runs, Scaling scaling) {
  Study study{.scaling = scaling, .runs = std::move(runs)};
  rate_runs(study);
  match_objects(study);
  for (StudyObject& function : study.functions) rate_object(study, function);
  for (StudyObject& loop : study.loops) rate_object(study, loop);
  order_objects(study);
  warn_of_runs(study);
  warn_of_hidden_inlining(study);
  const Model& reference = study.runs.front().model;
  if (reference.processes.empty()) return study;
  if (study.before_after()) study.change = describe_change(study);
  if (study.grows() && !reference.excerpt) study.limits = find_limits(study);
  return study;
}

}  // namespace ov::analysis
