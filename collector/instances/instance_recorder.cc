#include "collector/instances/instance_recorder.h"

#include <functional>
#include <set>

#include "collector/clock.h"
#include "collector/instances/instance_work.h"
#include "sampler/names/record.h"

namespace ov::collector {
namespace {

using sampler::NamedRegionRow;
using sampler::StepRow;

// Samples are stamped in milliseconds, so those of a shorter instance can't be told from its neighbours'.
constexpr Nanos shortest_instance_with_work = 2'000'000;
// A step less than twice the typical one is ordinary, and the file keeps only a few of those.
constexpr std::uint64_t ordinary_step_factor = 2;
constexpr std::size_t ordinary_steps_kept = 3;
constexpr std::size_t most_series = 12;
// An OpenMP region gets a call path from its samples.
constexpr Nanos surely_sampled = 30'000'000;
constexpr std::uint64_t beyond_any_count = std::uint64_t{1} << 56;

profile::Table<profile::StepLengths> read_lengths(const StepRow& row) {
  profile::Table<profile::StepLengths> lengths;
  for (const StepRow::Lengths each : row.by_length) {
    if (each.count > 0 && std::max(each.count, each.time) < beyond_any_count)
      lengths.push_back({each.count, each.time});
  }
  return lengths;
}

// A loop over an input script's commands recurs too, but a few of its passes have nearly all the time.
bool is_regular(const profile::StepSeries& series) {
  constexpr double least_share_of_typical = 0.05;
  double count = 0, nanos = 0;
  for (const profile::StepLengths& each : series.lengths)
    count += static_cast<double>(each.count), nanos += static_cast<double>(each.nanos);
  return count * static_cast<double>(typical_nanos(series.lengths)) >= least_share_of_typical * nanos;
}

// Keeps the series that could be the steps. They span much of what the longest does. Of those with the same
// number of passes, the one that comes last in a step gives steps the program's own numbers, but one with a
// known call path is better. A series with many more passes than a dozen others is an inner loop.
void keep_likely_series(std::vector<profile::StepSeries>& all, const SharedView& view) {
  const auto span_of = [](const profile::StepSeries& series) { return series.last_pass - series.first_pass; };
  std::erase_if(all, std::not_fn(is_regular));
  profile::Micros longest = 0;
  for (const profile::StepSeries& series : all) longest = std::max(longest, span_of(series));
  std::erase_if(all, [&](const profile::StepSeries& series) { return 2 * span_of(series) < longest; });
  const auto lacks_path = [&](const profile::StepSeries& series) {
    const std::uint32_t anchor_id = view.step_rows().data()[series.id].anchor_id;
    return series.context == profile::none && anchor_id < view.regions().size() &&
           view.regions().data()[anchor_id].wall < surely_sampled;
  };
  std::set<std::uint32_t> without_path;
  for (const profile::StepSeries& series : all) {
    if (lacks_path(series)) without_path.insert(series.id);
  }
  std::ranges::sort(all, {}, [&](const profile::StepSeries& series) {
    return std::tuple(series.passes, without_path.contains(series.id), ~series.first_pass, ~series.id);
  });
  const auto have_same_passes = [](const auto& a, const auto& b) { return a.passes == b.passes; };
  all.erase(std::unique(all.begin(), all.end(), have_same_passes), all.end());
  all.resize(std::min(all.size(), most_series));
  std::ranges::sort(all, {}, &profile::StepSeries::id);
}

}  // namespace

void InstanceRecorder::take_sample(const sampler::AmountRecord& record, std::uint32_t time_ms,
                                   std::uint32_t thread) {
  if (view_.named_region_rows().empty() && view_.step_rows().empty()) return;
  const auto weight = static_cast<std::uint32_t>(is_cpu_time(record.metric) ? record.amount : 0);
  history_.add({time_ms, thread, record.node, weight, record.amount});
}

profile::Instance InstanceRecorder::describe(const sampler::Instance& instance, std::uint32_t name) {
  profile::Instance result{instance.index, instance.thread, micros_between(start_, instance.start),
                           instance.duration};
  const auto to_ms = [&](Nanos time) {
    return static_cast<std::uint32_t>(micros_between(start_, time) / 1000);
  };
  // The first and the last millisecond are shared with its neighbours.
  if (instance.duration >= shortest_instance_with_work)
    add_sampled_work(result, history_.between(to_ms(instance.start), std::max(to_ms(instance.end), 1U) - 1),
                     name, view_.nodes());
  return result;
}

template <std::size_t capacity>
void InstanceRecorder::update(KnownSlowest& known, const sampler::Slowest<capacity>& shared,
                              std::uint32_t name, Nanos time) {
  const std::uint64_t changes = __atomic_load_n(&shared.changes, __ATOMIC_ACQUIRE);
  if (changes == known.changes) return;
  known.changes = changes;
  known.is_written = false;
  std::vector<profile::Instance> instances;
  for (const sampler::Instance& slot : shared.kept) {
    const Nanos duration = __atomic_load_n(&slot.duration, __ATOMIC_ACQUIRE);
    const sampler::Instance instance = slot;
    std::atomic_thread_fence(std::memory_order_acquire);
    if (duration == 0 || duration != instance.duration || duration != slot.duration) continue;
    if (instance.end > time) known.changes = 0;  // Its samples are still to come.
    if (instance.end > time || instance.start > instance.end || duration > time - start_) continue;
    const auto earlier = std::ranges::find_if(known.instances, [&](const profile::Instance& each) {
      return each.nanos == duration && each.index == instance.index && each.thread == instance.thread;
    });
    instances.push_back(earlier != known.instances.end() ? std::move(*earlier) : describe(instance, name));
  }
  known.instances = std::move(instances);
}

void InstanceRecorder::note_slowest(Nanos time) {
  const std::span<const NamedRegionRow> regions = view_.named_region_rows();
  of_regions_.resize(regions.size());
  for (std::size_t row = 0; row < regions.size(); ++row)
    update(of_regions_[row], regions[row].slowest, regions[row].name, time);
  const std::span<const StepRow> steps = view_.step_rows();
  of_steps_.resize(steps.size());
  for (std::size_t row = 0; row < steps.size(); ++row) update(of_steps_[row], steps[row].slowest, 0, time);
  history_.forget_detail_before(micros_between(start_, time) / 1000);
}

void InstanceRecorder::name_work(std::vector<profile::Instance>& instances, Contexts& contexts) const {
  for (profile::Instance& instance : instances) {
    for (profile::InstanceWork& work : instance.work) work.context = contexts.of_node(work.context, view_);
    std::erase_if(instance.work,
                  [](const profile::InstanceWork& work) { return work.context == profile::none; });
  }
}

profile::NamedRegion InstanceRecorder::read_region(const NamedRegionRow& row, Nanos end, Nanos clock) {
  const std::uint64_t timed = row.calls, untimed = row.untimed_calls;
  const Nanos recursive = row.recursive_time, time = row.time;
  if (std::max({timed, untimed, time}) >= beyond_any_count) return {};
  profile::NamedRegion region{.calls = timed + untimed,
                              .untimed_calls = untimed,
                              .nanos = time,
                              .recursive_nanos = std::min(recursive, time),
                              .least_nanos = timed > 0 ? std::optional(row.least) : std::nullopt,
                              .ill_matched = row.ill_matched};
  const Nanos since = row.open_since, start = row.open_start;
  if (since >= start_ && since < clock && start <= end) {
    ++region.calls;
    region.nanos += clock - since;
    if (clock - since > row.slowest.shortest) {
      region.slowest.push_back(describe({clock - since, start, end, row.open_index, row.thread}, row.name));
    }
  }
  return region;
}

std::vector<profile::NamedRegion> InstanceRecorder::take_regions(Contexts& contexts, Nanos end, Nanos clock) {
  const std::span<const NamedRegionRow> rows = view_.named_region_rows();
  std::map<std::uint32_t, profile::NamedRegion> regions;
  for (std::size_t index = 0; index < std::min(rows.size(), of_regions_.size()); ++index) {
    const std::uint32_t name = rows[index].name;
    if (name == 0) continue;
    profile::NamedRegion region = read_region(rows[index], end, clock);
    const std::vector<profile::Instance>& ended = of_regions_[index].instances;
    region.slowest.insert(region.slowest.end(), ended.begin(), ended.end());
    regions[contexts.names().at(sampler::region_location(name)).value_or(FrameNames::Line{}).frame].add(
        region);
  }
  std::vector<profile::NamedRegion> changed;
  for (auto& [frame, region] : regions) {
    region.named_frame = frame;
    name_work(region.slowest, contexts);
    profile::NamedRegion& written = written_[frame];
    if (region == written) continue;
    const bool has_same_slowest = region.slowest == written.slowest;
    changed.push_back(written = std::move(region));
    if (has_same_slowest) changed.back().slowest.clear();
  }
  return changed;
}

// Its context is still a node.
std::optional<profile::StepSeries> InstanceRecorder::read_series(std::uint32_t id) const {
  const StepRow& row = view_.step_rows()[id];
  profile::StepSeries series{
      .id = id, .passes = row.passes, .first_pass = micros_between(start_, row.first_pass)};
  if (series.passes < profile::StepSeries::least_passes) return std::nullopt;
  series.last_pass = std::max(series.first_pass, micros_between(start_, row.last_pass));
  const std::uint32_t anchor_id = row.anchor_id;
  if (row.anchor == StepRow::Anchor::mpi_call && anchor_id != profile::none) {
    series.context = anchor_id;
  } else if (row.anchor == StepRow::Anchor::openmp_region && anchor_id < view_.regions().size()) {
    const sampler::CodeLocation construct = view_.regions().data()[anchor_id].location;
    if (construct.module() >= view_.modules().size()) return std::nullopt;
    series.module = construct.module();
    series.address = construct.address();
  } else {
    return std::nullopt;
  }
  series.lengths = read_lengths(row);
  series.block_size = std::min(row.block_mask, beyond_any_count) + 1;
  const std::size_t blocks =
      std::min<std::uint64_t>(row.timed.count / series.block_size, StepRow::max_blocks);
  Nanos before = 0;
  for (const Nanos block_end : std::span(row.block_ends, blocks)) {
    if (block_end < before) break;  // The thread is just joining them.
    series.block_nanos.push_back(block_end - std::exchange(before, block_end));
  }
  return series;
}

std::vector<profile::StepSeries> InstanceRecorder::take_steps(Contexts& contexts) {
  std::vector<profile::StepSeries> all;
  for (std::uint32_t id = 0; id < std::min(view_.step_rows().size(), of_steps_.size()); ++id) {
    if (std::optional<profile::StepSeries> series = read_series(id)) all.push_back(std::move(*series));
  }
  keep_likely_series(all, view_);
  std::set<const KnownSlowest*> listed;
  std::erase_if(all, [&](profile::StepSeries& series) {
    if (series.context != profile::none) series.context = contexts.of_node(series.context, view_);
    return series.context == profile::none && series.module == profile::none;
  });
  for (profile::StepSeries& series : all) {
    KnownSlowest& known = of_steps_[series.id];
    listed.insert(&known);
    if (known.is_written) continue;
    series.slowest = known.instances;
    const std::uint64_t ordinary = ordinary_step_factor * typical_nanos(series.lengths);
    const std::size_t slow = std::ranges::count_if(
        series.slowest, [&](const profile::Instance& step) { return step.nanos >= ordinary; });
    keep_slowest(series.slowest, std::max(slow, ordinary_steps_kept));
    name_work(series.slowest, contexts);
  }
  // A series that drops out of a checkpoint takes its slowest steps with it.
  for (KnownSlowest& known : of_steps_) known.is_written = listed.contains(&known);
  return all;
}

}  // namespace ov::collector
