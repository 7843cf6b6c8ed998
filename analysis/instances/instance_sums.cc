#include "analysis/instances/instance_sums.h"

#include <bit>
#include <set>
#include <utility>

#include "analysis/aggregate/profile_aggregate.h"

namespace ov::analysis {
namespace {

constexpr std::size_t most_steps_in_sums = 64;

void append_instances(std::vector<ProcessInstance>& total, std::vector<ProcessInstance> more,
                      std::span<const std::uint32_t> paths) {
  for (ProcessInstance& each : more) {
    for (profile::InstanceWork& work : each.instance.work) work.context = paths[work.context];
    total.push_back(std::move(each));
  }
}

void add_named_region(std::vector<NamedRegionSums>& regions, NamedRegionSums more,
                      std::span<const std::uint32_t> paths) {
  auto total = std::ranges::lower_bound(regions, more.name, {}, &NamedRegionSums::name);
  if (total == regions.end() || total->name != more.name) total = regions.insert(total, {more.name});
  if (total->processes == 0 ||
      std::pair(more.least_nanos, more.least_file) < std::pair(total->least_nanos, total->least_file))
    total->least_nanos = more.least_nanos, total->least_file = more.least_file;
  if (std::pair(more.most_nanos, total->most_file) > std::pair(total->most_nanos, more.most_file))
    total->most_nanos = more.most_nanos, total->most_file = more.most_file;
  total->processes += more.processes;
  total->totals.add(more.totals);
  append_instances(total->slowest, std::move(more.slowest), paths);
  std::ranges::sort(total->slowest, {}, [](const ProcessInstance& each) {
    return std::tuple(~each.instance.nanos, each.file, each.instance.start, each.instance.thread);
  });
  total->slowest.resize(std::min(total->slowest.size(), profile::NamedRegion::slowest_kept));
}

void add_step_series(std::vector<StepSums>& steps, StepSums more, std::span<const std::uint32_t> paths) {
  if (more.path != none) more.path = paths[more.path];
  // Another run of the same program, with far fewer and longer steps, must not pass for slow steps of this
  // one.
  const auto key_of = [](const StepSums& sums) {
    return std::tuple(sums.path, sums.region_site, std::bit_width(sums.series.passes));
  };
  const auto rank_of = [](const StepSums& sums) {
    return std::tuple(sums.series.last_pass - sums.series.first_pass, ~sums.file, ~sums.series.id);
  };
  auto total = std::ranges::lower_bound(steps, key_of(more), {}, key_of);
  if (total == steps.end() || key_of(*total) != key_of(more))
    total = steps.insert(total, {more.path, more.region_site, none});
  if (rank_of(more) > rank_of(*total)) total->file = more.file, total->series = std::move(more.series);
  total->most_mean_work = std::max(total->most_mean_work, more.most_mean_work);
  append_instances(total->slowest, std::move(more.slowest), paths);
  std::ranges::sort(total->slowest, {}, [](const ProcessInstance& each) {
    return std::tuple(~each.own_work, ~each.instance.nanos, each.file, each.instance.start);
  });
  std::set<std::uint64_t> seen;
  std::erase_if(total->slowest, [&](const ProcessInstance& each) {
    return seen.size() == most_steps_in_sums || !seen.insert(each.instance.index).second;
  });
}

// `is_work` is by context.
Micros work_of_busiest_thread(const profile::Process& process, std::span<const std::uint8_t> is_work) {
  Micros most = 0;
  for (const profile::Thread& thread : process.threads) {
    // Helper threads sleep all their life.
    const bool may_block = thread.serial == 0 || thread.in_openmp;
    Micros work = 0;
    for (const profile::Cell& cell : thread.cells) {
      if (may_block ? is_time(cell.metric) : is_cpu_time(cell.metric))
        work += cell.amount * is_work[cell.context];
    }
    most = std::max(most, work);
  }
  return most;
}

}  // namespace

bool is_own_work(const PathAttribution& attribution) {
  return attribution.category != Category::mpi && attribution.category != Category::omp &&
         attribution.category != Category::pthread;
}

void InstanceSums::merge(InstanceSums other, std::span<const std::uint32_t> paths) {
  for (NamedRegionSums& more : other.regions) add_named_region(regions, std::move(more), paths);
  for (StepSums& more : other.steps) add_step_series(steps, std::move(more), paths);
}

void add_instances(ProfileAggregate& aggregate, profile::Process& process, std::uint32_t file,
                   std::uint32_t workers, std::span<const std::uint32_t> paths) {
  if (process.named_regions.empty() && process.step_series.empty()) return;
  std::vector<std::uint8_t> is_work(paths.size());
  for (std::size_t context = 1; context < paths.size(); ++context)
    is_work[context] = is_own_work(aggregate.attributions[paths[context]]) ? 1 : 0;
  const auto of_process = [&](std::vector<profile::Instance>& instances) {
    std::vector<ProcessInstance> all;
    all.reserve(instances.size());
    for (profile::Instance& instance : std::exchange(instances, {})) {
      ProcessInstance& each =
          all.emplace_back(ProcessInstance{file, std::move(instance), std::max(workers, 1U)});
      // Short waits are sampled once a period too.
      each.instance.largest_sample = std::max(each.instance.largest_sample, process.identity.period);
      each.own_work = own_work_of(each, [&](std::uint32_t context) { return is_work[context] != 0; });
    }
    return all;
  };
  InstanceSums& sums = aggregate.sums.instances;
  for (profile::NamedRegion& region : process.named_regions) {
    const std::uint64_t time = region.nanos - region.recursive_nanos;
    const std::string& name = process.named_frames[region.named_frame].name;
    std::vector<ProcessInstance> slowest = of_process(region.slowest);
    add_named_region(sums.regions, {name, region, 1, time, time, file, file, std::move(slowest)}, paths);
  }
  const Micros work = process.step_series.empty() ? 0 : work_of_busiest_thread(process, is_work);
  for (profile::StepSeries& series : process.step_series) {
    StepSums more{.path = series.context, .file = file, .slowest = of_process(series.slowest)};
    if (series.context == none) {
      more.region_site = aggregate.code.find_site(aggregate.code.find_module(process.modules[series.module]),
                                                  series.address);
    }
    std::uint64_t timed = 0;
    for (const profile::StepLengths& lengths : series.lengths) timed += lengths.count;
    if (timed == 0 || (more.path == none && more.region_site == none)) continue;
    more.most_mean_work = work / timed;
    more.series = series;
    add_step_series(sums.steps, std::move(more), paths);
  }
}

}  // namespace ov::analysis
