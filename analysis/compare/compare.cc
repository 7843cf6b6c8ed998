#include <fmt/format.h>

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
    if (run.workers >= study.runs[study.largest_run].workers) study.largest_run = &run - study.runs.data();
    if (study.scaling == Scaling::weak) {
      run.ideal_speedup = 1;
    } else if (run.workers > 0 && reference.workers > 0) {
      run.ideal_speedup = static_cast<double>(run.workers) / reference.workers;
    }
    if (run.model.run.wall == 0 || reference.model.run.wall == 0) continue;
    run.speedup = static_cast<double>(reference.model.run.wall) / static_cast<double>(run.model.run.wall);
    if (run.ideal_speedup) run.efficiency = *run.speedup / *run.ideal_speedup;
  }
  study.before_after =
      study.runs.size() == 2 && study.runs[1].workers == reference.workers && reference.workers > 0;
}

void add_run_objects(Study& study, std::size_t run, const Matcher::Numbers& numbers) {
  const Model& model = study.runs[run].model;
  const auto path = [&](std::uint32_t file) { return file == none ? "" : model.files[file]; };
  const auto module = [&](const Function& function) {
    return function.module == none ? "" : model.modules[function.module].name;
  };
  for (std::uint32_t i = 0; i < model.functions.size(); ++i) {
    const Function& function = model.functions[i];
    if (numbers.functions[i] == study.functions.size()) {
      study.functions.push_back({function.name, module(function), path(function.file), function.line});
      study.functions.back().runs.resize(study.runs.size());
    }
    study.functions[numbers.functions[i]].runs[run].index = i;
  }
  for (std::uint32_t i = 0; i < model.loops.size(); ++i) {
    const Loop& loop = model.loops[i];
    if (numbers.loops[i] == study.loops.size()) {
      study.loops.push_back({loop.name, module(model.functions[loop.function]), path(loop.file),
                             loop.first_line, loop.last_line, true});
      study.loops.back().runs.resize(study.runs.size());
      (loop.parent == none ? study.functions[numbers.functions[loop.function]]
                           : study.loops[numbers.loops[loop.parent]])
          .loops.push_back(numbers.loops[i]);
    }
    study.loops[numbers.loops[i]].runs[run].index = i;
  }
}

void rate_object(const Study& study, StudyObject& object) {
  double time = 0, waiting = 0, variance = 0;
  object.discarded = true;
  for (std::size_t i = 0; i < study.runs.size(); ++i) {
    const StudyRun& run = study.runs[i];
    InRun& here = object.runs[i];
    if (const Metrics* metrics = study.metrics(object, i); metrics != nullptr && metrics->time > 0) {
      here.time = metrics->scaling_time;
      here.coverage_pct = metrics->coverage_pct;
      object.discarded = object.discarded && metrics->discarded;
      time += static_cast<double>(metrics->time);
      waiting += static_cast<double>(metrics->categories[index(Category::mpi)] +
                                     metrics->categories[index(Category::omp)]);
    }
    variance += sampling_variance(run.model, here.time, rank_count(run.model));
    if (here.time <= 0 || !run.ideal_speedup || study.runs.front().model.processes.empty()) continue;
    here.efficiency = object.runs.front().time / here.time / *run.ideal_speedup;
    here.potential_speedup_pct =
        percent(std::max(0.0, 1 - *here.efficiency) * here.time, static_cast<double>(run.model.run.wall));
  }
  object.waiting = waiting > time / 2;
  if (study.before_after) object.change = change_of(object.runs[0].time, object.runs[1].time, variance);
}

double largest_coverage(const StudyObject& object) {
  return std::ranges::max(object.runs, {}, &InRun::coverage_pct).coverage_pct;
}

std::pair<double, double> prominence(const StudyObject& object) {
  return {object.change ? std::abs(object.change->difference) : 0, largest_coverage(object)};
}

void order_objects(Study& study) {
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

// What every run has to say is said once.
void gather_warnings(Study& study) {
  std::map<std::string, std::size_t> counts;
  for (const StudyRun& run : study.runs) {
    for (const std::string& warning : run.model.quality.warnings) ++counts[warning];
  }
  std::map<std::string, const Module*> builds;
  for (const StudyRun& run : study.runs) {
    for (const std::string& warning : run.model.quality.warnings) {
      const bool common = counts[warning] == study.runs.size();
      if (!common || &run == study.runs.data())
        study.warnings.push_back(fmt::format("{}: {}", common ? "every run" : run.name, warning));
    }
    if (run.model.processes.empty()) study.warnings.push_back(run.name + ": no process left any samples");
    if (const std::uint32_t status = run.model.run.manifest.exit_status.value_or(0); status != 0) {
      study.warnings.push_back(
          fmt::format("{}: it ended with status {}, so it may not have done all its work", run.name, status));
    }
    for (const Module& module : run.model.modules) {
      const Module*& earlier = builds.try_emplace(module.path, &module).first->second;
      if (earlier->build_id == module.build_id || run.workers == study.runs.front().workers) continue;
      study.warnings.push_back(
          fmt::format("{}: {} is not the build that earlier runs used", run.name, module.path));
      earlier = &module;
    }
  }
}

}  // namespace

Study compare(std::vector<StudyRun> runs, Scaling scaling) {
  Study study{.scaling = scaling, .runs = std::move(runs)};
  rate_runs(study);
  Matcher matcher;
  for (std::size_t run = 0; run < study.runs.size(); ++run)
    add_run_objects(study, run, matcher.add(study.runs[run].model));
  for (StudyObject& function : study.functions) rate_object(study, function);
  for (StudyObject& loop : study.loops) rate_object(study, loop);
  order_objects(study);
  gather_warnings(study);
  if (study.runs.front().model.processes.empty()) {
    study.verdict =
        study.runs.front().name + ", the reference, has no samples, so only wall times can be compared.";
  } else if (study.runs[study.largest_run].workers > study.runs.front().workers) {
    explain_scaling(study);
  } else {
    explain_change(study);
  }
  return study;
}

}  // namespace ov::analysis
