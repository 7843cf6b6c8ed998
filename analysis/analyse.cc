#include "analysis/analyse.h"

#include "analysis/draft.h"
#include "analysis/findings/findings.h"
#include "analysis/read/merged.h"

namespace ov::analysis {
namespace {

std::string level_of(const Scope& scope) {
  if (scope.omp_thread || scope.tid) return "thread";
  if (scope.pid) return "process";
  if (scope.rank) return "rank";
  return scope.host ? "host" : "cluster";
}

std::string run_name(const Experiment& experiment) {
  if (!experiment.manifest.name.empty()) return experiment.manifest.name;
  const std::filesystem::path folder = std::filesystem::absolute(experiment.folder).lexically_normal();
  return (folder.has_filename() ? folder : folder.parent_path()).filename();
}

Draft start_draft(const Experiment& experiment, Sums sums, const Options& options) {
  Draft draft{experiment, options, ProfileAggregate(experiment.code)};
  draft.aggregate.merge(std::move(sums));
  Model& model = draft.model;
  model.clock = options.clock;
  model.scope = options.scope;
  model.category_rules = options.categories;
  model.level = level_of(options.scope);
  model.threshold_pct = options.threshold_pct;
  model.run = {.name = run_name(experiment), .folder = experiment.folder, .manifest = experiment.manifest};
  model.files = experiment.code.files.strings();
  for (std::string& name : all_category_names(options.categories))
    model.categories.push_back({std::move(name)});
  for (const MetricKind& kind : metric_kinds) model.metrics.push_back({std::string(kind.key)});
  build_processes(draft);
  return draft;
}

// Worlds are numbered by their start, which takes a look at every process.
std::optional<std::uint64_t> find_world(const Experiment& experiment, const Options& options) {
  const Draft draft =
      start_draft(experiment, sum_files(experiment, 0, experiment.files.size(), options), options);
  const std::uint32_t world = *options.scope.world - 1;
  return world < draft.world_names.size() ? std::optional(draft.world_names[world]) : std::nullopt;
}

}  // namespace

SourceLocation Draft::location_of(std::uint32_t site) const {
  if (site == none) return {};
  const auto [file, line] = aggregate.code.own_line(aggregate.code.sites[site]);
  return {function_at[aggregate.code.sites[site].function], file, line};
}

Model build_model(const Experiment& experiment, Sums sums, const Options& options) {
  Draft draft = start_draft(experiment, std::move(sums), options);
  if (draft.model.processes.empty() && options.scope != Scope{}) {
    throw profile::Error("nothing in " + experiment.folder.string() +
                         " was sampled on that host, rank or thread; see what it holds with --view topology");
  }
  build_hosts(draft);
  build_efficiency(draft);
  build_functions(draft);
  build_tree(draft);
  build_mpi(draft);
  build_openmp(draft);
  build_quality(draft);
  draft.model.workers = measure_workers(draft);
  draft.model.verdict = judge(draft.model);
  if (options.detail) build_detail(draft);
  return std::move(draft.model);
}

Model analyse(const std::filesystem::path& folder, const Options& options) {
  Experiment experiment(folder, options);
  if (auto merged = read_merged(experiment, options))
    return build_model(experiment, std::move(*merged), options);
  if (options.scope.world) experiment.only_world = find_world(experiment, options);
  for (int reading = 1;; ++reading) {
    Sums sums = sum_files(experiment, 0, experiment.files.size(), options);
    if (sums.unnamed.empty() || reading == most_readings)
      return build_model(experiment, std::move(sums), options);
    add_names(experiment, sums.unnamed);
  }
}

}  // namespace ov::analysis
