#include "profile/instances/instances.h"

#include <algorithm>
#include <tuple>

namespace ov::profile {
namespace {

// Far above any real figure.
constexpr std::uint64_t max_instance_figure = std::uint64_t{1} << 62;
constexpr Micros max_instance_micros = Micros{1} << 50;

bool are_valid_instances(const std::vector<Instance>& instances, std::size_t contexts) {
  const auto valid_work = [&](const InstanceWork& work) {
    return work.context < contexts && work.longest <= work.time && work.time < max_instance_micros;
  };
  return std::ranges::all_of(instances, [&](const Instance& instance) {
    return instance.nanos < max_instance_figure &&
           std::max({instance.start, instance.sampled, instance.largest_sample}) < max_instance_micros &&
           std::ranges::all_of(instance.work, valid_work);
  });
}

template <class Row>
bool is_strictly_ordered(const std::vector<Row>& rows, std::uint32_t Row::*key) {
  return std::ranges::adjacent_find(rows, std::greater_equal(), key) == rows.end();
}

}  // namespace

void keep_slowest(std::vector<Instance>& instances, std::size_t count) {
  std::ranges::sort(instances, {},
                    [](const Instance& each) { return std::tuple(~each.nanos, each.start, each.thread); });
  instances.resize(std::min(instances.size(), count));
}

void NamedRegion::add(const NamedRegion& more) {
  calls += more.calls;
  untimed_calls += more.untimed_calls;
  nanos += more.nanos;
  recursive_nanos += more.recursive_nanos;
  ill_matched += more.ill_matched;
  if (more.least_nanos) least_nanos = std::min(least_nanos.value_or(UINT64_MAX), *more.least_nanos);
  slowest.insert(slowest.end(), more.slowest.begin(), more.slowest.end());
  keep_slowest(slowest, slowest_kept);
}

std::uint64_t typical_nanos(const Table<StepLengths>& lengths) {
  std::uint64_t count = 0, seen = 0;
  for (const StepLengths& each : lengths) count += each.count;
  for (const StepLengths& each : lengths) {
    seen += each.count;
    if (each.count > 0 && 2 * seen >= count) return each.nanos / each.count;
  }
  return 0;
}

void apply_changes(std::vector<NamedRegion>& total, std::vector<NamedRegion> changed) {
  for (NamedRegion& region : changed) {
    auto known = std::ranges::lower_bound(total, region.named_frame, {}, &NamedRegion::named_frame);
    if (known == total.end() || known->named_frame != region.named_frame) known = total.emplace(known);
    if (region.slowest.empty()) region.slowest = std::move(known->slowest);
    *known = std::move(region);
  }
}

void apply_changes(std::vector<StepSeries>& total, std::vector<StepSeries> all) {
  for (StepSeries& series : all) {
    const auto known = std::ranges::find(total, series.id, &StepSeries::id);
    if (series.slowest.empty() && known != total.end()) series.slowest = std::move(known->slowest);
  }
  total = std::move(all);
}

bool is_valid(const std::vector<NamedRegion>& regions, std::size_t named_frames, std::size_t contexts) {
  const auto valid_region = [&](const NamedRegion& region) {
    return region.named_frame < named_frames && region.untimed_calls <= region.calls &&
           region.recursive_nanos <= region.nanos &&
           std::max(region.calls, region.nanos) < max_instance_figure &&
           are_valid_instances(region.slowest, contexts);
  };
  return is_strictly_ordered(regions, &NamedRegion::named_frame) &&
         std::ranges::all_of(regions, valid_region);
}

bool is_valid(const std::vector<StepSeries>& series, std::size_t modules, std::size_t contexts) {
  const auto valid_series = [&](const StepSeries& each) {
    return (each.context == none ? each.module < modules : each.context < contexts) && each.block_size > 0 &&
           each.first_pass <= each.last_pass && each.last_pass < max_instance_micros &&
           are_valid_instances(each.slowest, contexts);
  };
  return is_strictly_ordered(series, &StepSeries::id) && std::ranges::all_of(series, valid_series);
}

}  // namespace ov::profile
