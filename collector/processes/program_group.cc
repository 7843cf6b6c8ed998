#include "collector/processes/program_group.h"

#include <cmath>

#include "collector/thread_record.h"

namespace ov::collector {
namespace {

using profile::Micros;

void add_counts(std::vector<std::uint64_t>& total, const std::vector<std::uint64_t>& more) {
  total.resize(std::max(total.size(), more.size()));
  for (std::size_t i = 0; i < more.size(); ++i) total[i] += more[i];
}

// Most members are gone before /proc can be read, so their memory and I/O figures stay unknown.
void add_status(profile::Status& total, const profile::Status& more) {
  total.merged_processes = *total.merged_processes + more.merged_processes.value_or(1);
  total.start_cpu += more.start_cpu;
  total.exit_cpu += more.exit_cpu;
  total.unsampled_cpu += more.unsampled_cpu;
  total.handler_ns += more.handler_ns;
  add_counts(total.losses, more.losses);
  add_counts(total.handler_histogram, more.handler_histogram);
}

Micros sampled_cpu(const profile::Thread& thread) {
  return sum_of(thread.cells, Metric::user) + sum_of(thread.cells, Metric::kernel);
}

Micros start_within(const profile::Process& member, const profile::Process& group) {
  return std::max(member.identity.start_unix, group.identity.start_unix) - group.identity.start_unix;
}

}  // namespace

void ProgramGroup::add(const profile::Process& member) {
  only_member_.reset();
  if (empty()) {
    only_member_ = member;
    sum_ = {.identity = member.identity,
            .status = {.state = profile::ProcessState::exited, .merged_processes = 0},
            .contexts = {profile::Context{}},
            .threads = {{.tid = member.identity.pid, .preempted = 0}},
            .timeline = {.is_detailed = true}};
  }
  // The earliest members may have ended before the collector chose the events.
  if (sum_.identity.events.empty()) sum_.identity.events = member.identity.events;
  add_status(sum_.status, member.status);
  sum_.status.end = std::max(sum_.status.end, start_within(member, sum_) + member.status.end);
  const std::vector<std::uint32_t> contexts = add_contexts(member);
  for (const profile::Thread& thread : member.threads) add_thread(member, thread, contexts);
  add_timeline(member, contexts);
  add_named_regions(member, contexts);
  io_.add(member.io, contexts);
}

std::uint32_t ProgramGroup::add_named_frame(const profile::NamedFrame& frame) {
  const auto [entry, is_new] =
      named_frames_.try_emplace({frame.kind, frame.address()}, sum_.named_frames.size());
  if (is_new) sum_.named_frames.push_back(frame);
  return entry->second;
}

void ProgramGroup::add_named_regions(const profile::Process& member,
                                     const std::vector<std::uint32_t>& contexts) {
  for (profile::NamedRegion region : member.named_regions) {
    for (profile::Instance& instance : region.slowest) {
      instance.start += start_within(member, sum_);
      for (profile::InstanceWork& work : instance.work) work.context = contexts[work.context];
    }
    const std::uint32_t frame = add_named_frame(member.named_frames[region.named_frame]);
    auto total = std::ranges::lower_bound(sum_.named_regions, frame, {}, &profile::NamedRegion::named_frame);
    if (total == sum_.named_regions.end() || total->named_frame != frame)
      total = sum_.named_regions.insert(total, {.named_frame = frame});
    total->add(region);
    has_samples_ = true;
  }
}

// Returns the group's number for each of the member's contexts.
std::vector<std::uint32_t> ProgramGroup::add_contexts(const profile::Process& member) {
  const auto number = [](auto& numbers, auto& rows, const auto& key, const auto& row) {
    const auto [entry, is_new] = numbers.try_emplace(key, rows.size());
    if (is_new) rows.push_back(row);
    return entry->second;
  };
  std::vector<std::uint32_t> numbers(std::max<std::size_t>(member.contexts.size(), 1));
  for (std::size_t i = 1; i < member.contexts.size(); ++i) {
    profile::Context context = member.contexts[i];
    context.parent = numbers[context.parent];
    if (context.module != profile::none) {
      const profile::Module& module = member.modules[context.module];
      context.module = number(modules_, sum_.modules, module.key(), module);
    }
    const bool is_named = context.kind == ContextKind::named;
    if (is_named) context.named_frame = add_named_frame(member.named_frames[context.named_frame]);
    const auto key =
        is_named ? std::tuple(context.parent, context.kind, context.named_frame, std::uint64_t{context.line})
                 : std::tuple(context.parent, context.kind, context.module, context.address);
    numbers[i] = number(contexts_, sum_.contexts, key, context);
  }
  return numbers;
}

void ProgramGroup::add_thread(const profile::Process& member, const profile::Thread& thread,
                              const std::vector<std::uint32_t>& contexts) {
  profile::Thread& sum = sum_.threads[0];
  const bool is_main = thread.serial == 0;
  if (is_main && sum.entry == 0) sum.entry = contexts[thread.entry];
  if (is_main && sum.name.empty()) sum.name = thread.name;
  sum.engine = std::max(sum.engine, thread.engine);
  sum.cpu += thread.cpu;
  sum.end += is_main ? thread.elapsed() : thread.cpu + thread.preempted.value_or(0);
  *sum.preempted += thread.preempted.value_or(0);
  for (const profile::CpuUse& use : thread.cpus) add_cpu_use(sum.cpus, use.cpu, use.time);

  // A thread shorter than the sampling period is sampled by chance, and its sample stands for all the threads
  // that had none: for a whole period, however little of it this thread ran.
  const Micros period = std::max(member.identity.period, member.identity.tick.value_or(0));
  const bool is_sampled_by_chance = thread.cpu < period && !member.status.merged_processes;
  profile::Table<profile::Cell> cells;
  for (profile::Cell cell : thread.cells) {
    if (cell.metric == Metric::blocked && !is_main) continue;
    if (cell.metric == Metric::blocked) blocked_ += cell.amount;
    if (is_cpu_time(cell.metric) && is_sampled_by_chance) cell.amount = cell.samples * period;
    has_samples_ = has_samples_ || (is_cpu_time(cell.metric) && cell.samples > 0);
    cell.context = contexts[cell.context];
    cells.push_back(cell);
  }
  add_cells(sum.cells, cells);
}

void ProgramGroup::add_timeline(const profile::Process& member, const std::vector<std::uint32_t>& contexts) {
  profile::Timeline& timeline = sum_.timeline;
  timeline.coarsen(sum_.status.end / profile::Timeline::max_slices + 1);
  const auto slice_here = [&](std::uint32_t slice) {
    const Micros time = start_within(member, sum_) + slice * member.timeline.slice_length;
    return std::min(time, sum_.status.end) / timeline.slice_length;
  };
  profile::Table<profile::TimelineCell> cells = member.timeline.cells;
  for (profile::TimelineCell& cell : cells) {
    cell.slice = slice_here(cell.slice);
    cell.context = contexts[cell.context];
    cell.thread = 0;
  }
  add_cells(timeline.cells, cells);
  for (std::uint32_t slice = 0; slice < member.timeline.samples.size(); ++slice)
    timeline.count_samples(slice_here(slice), member.timeline.samples[slice]);
  timeline_budget_.enforce(timeline);
}

profile::Process ProgramGroup::as_process() const {
  if (only_member_) {
    profile::Process member = *only_member_;
    member.status.exit_cpu = sum_.status.exit_cpu;
    return member;
  }
  profile::Process group = sum_;
  group.io = io_.sum();
  group.identity.command = {group.identity.executable,
                            '[' + std::to_string(*group.status.merged_processes) + " processes]"};
  // The samples are a random choice from all the members' time, so they divide all of it.
  profile::Thread& thread = group.threads[0];
  const auto sampled = static_cast<double>(sampled_cpu(thread));
  for (profile::Cell& cell : thread.cells) {
    if (is_cpu_time(cell.metric) && sampled > 0)
      cell.amount =
          std::llround(static_cast<double>(cell.amount) * static_cast<double>(thread.cpu) / sampled);
  }
  return group;
}

}  // namespace ov::collector
