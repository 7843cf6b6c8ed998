#include "analysis/analyse.h"

#include "analysis/attribute/folding.h"
#include "analysis/excerpt/finish.h"
#include "analysis/findings/findings.h"
#include "analysis/instances/describe.h"
#include "analysis/now/describe_now.h"
#include "analysis/read/merged.h"
#include "analysis/steps.h"

namespace ov::analysis {
namespace {

// Worlds are numbered by their start, which takes a look at every process.
std::optional<std::uint64_t> find_world(const Experiment& experiment, const Options& options) {
  const Sums sums = sum_files(experiment, 0, experiment.files.size(), options);
  const std::vector<std::uint64_t> names = list_processes(experiment, sums).index.world_names;
  const std::uint32_t world = *options.scope.world - 1;
  return world < names.size() ? std::optional(names[world]) : std::nullopt;
}

// From the merged result if that serves, else from the processes' files.
Sums read_sums(Experiment& experiment, const Options& options) {
  if (auto merged = read_merged(experiment, options)) return std::move(*merged);
  if (options.scope.world) experiment.only_world = find_world(experiment, options);
  for (int reading = 1;; ++reading) {
    Sums sums = sum_files(experiment, 0, experiment.files.size(), options);
    if (sums.unnamed.empty() || reading == most_readings) return sums;
    add_names(experiment, sums.unnamed);
  }
}

}  // namespace

SourceLocation Inputs::location_of(std::uint32_t site) const {
  if (site == none) return {};
  const auto [file, line] = aggregate.code.own_line(aggregate.code.sites[site]);
  return {function_at[aggregate.code.sites[site].function], file, line};
}

Model build_model(const Experiment& experiment, Sums sums, const Options& options) {
  ProfileAggregate aggregate(experiment.code);
  aggregate.merge(std::move(sums));
  auto [worlds, processes, index] = list_processes(experiment, aggregate.sums);
  if (processes.empty() && options.scope != Scope{}) {
    throw profile::Error(
        "nothing in " + experiment.folder.string() + " was sampled on that host, rank or thread" +
        (options.scope.has_span() ? " in that span" : "") + "; see what it holds with --view topology");
  }
  const Level level = level_of(options.scope);
  Job job = describe_job(experiment, options, std::move(worlds), std::move(processes), index);
  Launches launches = form_launches(job, index, aggregate);
  job = with_launch_figures(std::move(job), launches, index, level);
  Run run = describe_run(experiment, job, index, launches);
  if (options.fold_runtimes) fold_runtimes(aggregate);
  if (experiment.excerpt) fit_core_to_excerpt(*experiment.excerpt, job, run, aggregate);
  CodeList code = describe_code(aggregate, options, job, run, launches);
  CallTree calls = build_tree(aggregate, options.clock, job, code.function_at);

  Model model{std::move(job), std::move(code.profile), options.clock, options.scope, options.categories,
              level,          std::move(run)};
  model.files = experiment.code.files.strings();
  model.threshold_pct = options.threshold_pct;
  model.tree = std::move(calls.tree);
  if (!experiment.excerpt) model.efficiency = rate_job(model, launches, level);

  const Inputs in{std::move(index),
                  experiment,
                  options,
                  aggregate,
                  std::move(launches.all),
                  std::move(code.function_at),
                  std::move(calls.nodes)};
  // The steps below may use figures of the whole run, so an excerpt has only those that are listed there.
  if (experiment.excerpt) return finish_excerpt(std::move(model), in, *experiment.excerpt);
  model.openmp = describe_openmp(model, in);
  model.quality = describe_quality(model, in);
  model.mpi = describe_mpi(model, in);
  model.efficiency = with_communication_split(model.efficiency, model.mpi);
  for (World& world : model.worlds) world.efficiency = with_communication_split(world.efficiency, model.mpi);
  model.io = describe_io(in);
  model.workers = measure_workers(model, in);
  model.hot_loops = describe_hot_loops(model, in);
  model.named_regions = describe_named_regions(model, in);
  if (auto warning = ill_matched_warning(model.named_regions)) model.quality.warnings.push_back(*warning);
  model.steps = describe_steps(model, in);
  model.now = describe_now(model, in);
  model.memory = describe_memory(model, in);
  model.verdict = judge(model);
  if (options.detail) model.detail = read_detail(model, in);
  if (options.inlining) model.inlining = find_inlining(model, in);
  return model;
}

Model analyse(const std::filesystem::path& folder, const Options& options) {
  Experiment experiment(folder, options);
  if (options.scope.is_excerpt()) {
    Options whole = options;
    whole.scope = {};
    experiment.excerpt = plan_excerpt(experiment, read_sums(experiment, whole), options);
  }
  return build_model(experiment, read_sums(experiment, options), options);
}

}  // namespace ov::analysis
