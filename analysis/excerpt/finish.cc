#include "analysis/excerpt/finish.h"

namespace ov::analysis {
namespace {

// Leaves each path its function, but not the instruction, which stood for any of that function's.
void forget_instructions(ProfileAggregate& aggregate) {
  for (std::size_t path = 0; path < aggregate.accounts.size(); ++path) {
    PathAttribution& attribution = aggregate.attributions[path];
    attribution.site = none;
    aggregate.accounts[path].object = attribution.function;
  }
  for (ObjectSums& sums : aggregate.sums.objects) sums.max_exclusive = sums.max_inclusive;
}

}  // namespace

void fit_core_to_excerpt(const ExcerptPlan& plan, Job& job, Run& run, ProfileAggregate& aggregate) {
  if (!plan.has_lines) forget_instructions(aggregate);
  run.wall = plan.span && !plan.has_frame() ? plan.span->length() : run.longest_thread;
  run.window = 0;
  job.timings.clear();
  for (Host& host : job.hosts) host.process_timings = host.collector_timings = {};
  for (Process& process : job.processes)
    process.startup = process.shutdown = process.outside_mpi = std::nullopt;
  for (World& world : job.worlds)
    world = {world.number, world.size, world.ranks, world.workers, std::move(world.missing_ranks)};
}

Model finish_excerpt(Model model, const Inputs& in, const ExcerptPlan& plan) {
  model.excerpt = static_cast<const Excerpt&>(plan);
  // The first reading saw all processes, so its axis is the one that the span is on.
  for (std::size_t i = 0; i < model.processes.size(); ++i)
    model.processes[i].offset = plan.offsets[in.processes[i]->file];

  model.quality = describe_quality(model, in);
  model.quality.warnings.insert(model.quality.warnings.end(), plan.warnings.begin(), plan.warnings.end());
  Mpi mpi = describe_mpi(model, in);
  model.mpi.all = std::move(mpi.all);
  model.mpi.calls = std::move(mpi.calls);
  model.hot_loops = describe_hot_loops(model, in);
  if (in.options.detail) model.detail = read_detail(model, in);
  if (in.options.inlining) model.inlining = find_inlining(model, in);
  return model;
}

}  // namespace ov::analysis
