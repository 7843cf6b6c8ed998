#include <cmath>

#include "analysis/instances/describe.h"
#include "analysis/instances/step_choice.h"
#include "analysis/instances/thresholds.h"

namespace ov::analysis {
namespace {

constexpr std::size_t least_blocks_for_drift = 6;

void name_marker(Steps& steps, const Inputs& in, const StepChoice& choice) {
  const StepSums& sums = *choice.sums;
  const CodeTable& code = in.aggregate.code;
  if (sums.path == none) {
    steps.marker = "OpenMP region";
    steps.location = in.location_of(sums.region_site);
    // A body that ends in a tail call is in no sample, unlike the function that opened the region.
    if (steps.location.function == none && choice.path != none)
      steps.location.function = in.location_of(in.aggregate.attributions[choice.path].own_site).function;
    return;
  }
  const PathAttribution& attribution = in.aggregate.attributions[sums.path];
  steps.marker = attribution.mpi_call != none ? code.mpi_calls.strings()[attribution.mpi_call] : "MPI call";
  steps.location = in.location_of(attribution.users_site);
}

// A few slow steps move the mean of their blocks, but not the median block.
double median_block(std::span<const StepBlock> blocks) {
  std::vector<double> means;
  for (const StepBlock& block : blocks) means.push_back(block.mean);
  std::ranges::sort(means);
  return means[(means.size() - 1) / 2];
}

void add_blocks(Steps& steps, const profile::StepSeries& series) {
  for (const std::uint64_t nanos : series.block_nanos) {
    steps.blocks.push_back({1 + steps.blocks.size() * series.block_size, series.block_size,
                            static_cast<double>(nanos) / 1000 / static_cast<double>(series.block_size)});
  }
  if (steps.blocks.size() < least_blocks_for_drift) return;
  steps.early = median_block(std::span(steps.blocks).first(steps.blocks.size() / 3));
  steps.late = median_block(std::span(steps.blocks).last(steps.blocks.size() / 3));
}

// Whether a long stretch of steps at or beside this one is about as slow, as in a later phase of the run.
// `factor` is its work over an ordinary step's, which tells its length where a wait for a CPU has added to
// it.
bool is_in_slow_phase(const Instance& step, double factor, std::span<const StepBlock> blocks) {
  constexpr std::uint64_t least_steps_of_phase = 32;
  if (blocks.empty()) return false;
  const double length = std::min(step.time, factor * median_block(blocks));
  const std::uint64_t own = (step.index - 1) / blocks[0].count;
  const std::uint64_t width = std::max<std::uint64_t>(least_steps_of_phase / blocks[0].count, 1);
  for (std::uint64_t first = excess(own, width); first <= own + 1 && first + width <= blocks.size();
       ++first) {
    double sum = 0;
    for (const StepBlock& block : blocks.subspan(first, width)) sum += block.mean;
    if (2 * sum >= length * static_cast<double>(width)) return true;
  }
  return false;
}

// A step that waited for a CPU, or for a rank or thread that did, is long without more work of its own. Work
// outside the steps' loop is what lies between two runs of that loop.
void add_slowest(Steps& steps, const Model& model, const Inputs& in, const StepChoice& choice) {
  const StepSums& sums = *choice.sums;
  // On a busy machine the typical step is long too.
  const double ordinary = std::min(steps.typical, static_cast<double>(sums.most_mean_work));
  const auto is_step_work = [&](std::uint32_t path) {
    return path != PathSums::root && choice.in_loop[path] && is_own_work(in.aggregate.attributions[path]);
  };
  std::vector<ProcessInstance> slow;  // Without their waits.
  double shortest_slow = INFINITY;
  for (const ProcessInstance& source : sums.slowest) {
    Instance& step = steps.slowest.emplace_back(describe_instance(model, in, source));
    const double work = std::min<double>(step.time, own_work_of(source, is_step_work));
    const double chance =
        threshold::slow_step_chance_samples * static_cast<double>(source.instance.largest_sample);
    // The first whole step often fills caches and makes connections.
    step.is_slow = step.index > 1 && reaches(step.time, threshold::slow_step, ordinary) &&
                   step.time >= 2 * steps.typical &&
                   reaches(work - chance, threshold::slow_step_work, ordinary) &&
                   !is_in_slow_phase(step, work / std::max(ordinary, 1.0), steps.blocks);
    if (!step.is_slow) continue;
    profile::Instance& kept = slow.emplace_back(source).instance;
    for (const profile::InstanceWork& each : kept.work)
      kept.sampled = excess(kept.sampled, is_step_work(each.context) ? 0 : each.time);
    std::erase_if(kept.work, [&](const profile::InstanceWork& each) { return !is_step_work(each.context); });
    steps.slow_excess += work - ordinary;
    shortest_slow = std::min(shortest_slow, step.time);
  }
  sort_hottest_first(steps.slowest, &Instance::time, &Instance::index);
  steps.slow_count = slow.size();
  steps.slow_functions = describe_work(in, slow);
  if (!reaches(slow.size(), threshold::mostly_slow,
               std::max(profile::StepSeries::slowest_kept, sums.slowest.size())))
    return;

  std::uint64_t count = 0;
  double excess = 0;
  for (const profile::StepLengths& lengths : sums.series.lengths) {
    const auto many = static_cast<double>(lengths.count);
    const double length = share_of(static_cast<double>(lengths.nanos) / 1000, many);
    if (length < std::max(shortest_slow / 2, threshold::slow_step * steps.typical)) continue;
    count += lengths.count;
    excess += many * (length - steps.typical);
  }
  if (count <= steps.slow_count) return;
  // Some of their time may have been a wait for a CPU, but their work is no more than that of the slowest.
  const double work_beyond = steps.slow_excess / static_cast<double>(steps.slow_count);
  steps.slow_excess = std::min(excess, work_beyond * static_cast<double>(count));
  steps.slow_count = count;
}

}  // namespace

std::optional<Steps> describe_steps(const Model& model, const Inputs& in) {
  const StepChoice choice = choose_steps(in.aggregate);
  if (choice.sums == nullptr) return std::nullopt;
  const profile::StepSeries& series = choice.sums->series;
  Steps steps{.process = in.process_of_file[choice.sums->file], .count = series.passes};
  const Micros life = model.processes[steps.process].lifetime;
  if (!reaches(series.last_pass - series.first_pass, threshold::steps_in_run, life)) return std::nullopt;

  name_marker(steps, in, choice);
  profile::StepLengths all;
  for (const profile::StepLengths& lengths : series.lengths)
    all.count += lengths.count, all.nanos += lengths.nanos;
  steps.typical = static_cast<double>(typical_nanos(series.lengths)) / 1000;
  steps.mean = share_of(static_cast<double>(all.nanos) / 1000, static_cast<double>(all.count));
  steps.setup = excess(series.first_pass, static_cast<Micros>(steps.typical));
  steps.stepping = series.last_pass - steps.setup;
  steps.after = excess(life, series.last_pass);
  add_blocks(steps, series);
  add_slowest(steps, model, in, choice);
  return steps;
}

}  // namespace ov::analysis
