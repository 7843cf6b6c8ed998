#include "profile/validate.h"

#include <algorithm>
#include <bit>

namespace ov::profile {
namespace {

// Far above any real figure, and low enough that no sum overflows: 35 years, and 65,536 CPUs in a host.
constexpr Micros max_time = Micros{1} << 50;
constexpr std::uint32_t max_cpus = 1 << 16;

bool refers_within(std::uint32_t index, std::size_t size) {
  return index == none || index < size;
}

template <class... Times>
bool are_times(Times... times) {
  return ((times < max_time) && ...);
}

template <class Rows, class Key>
bool strictly_ordered(const Rows& rows, Key key) {
  const auto out_of_order = [&](const auto& a, const auto& b) { return key(a) >= key(b); };
  return std::adjacent_find(rows.begin(), rows.end(), out_of_order) == rows.end();
}

bool is_valid_thread(const Thread& thread, std::size_t contexts) {
  const auto valid_cell = [&](const Cell& cell) {
    return cell.context < contexts && are_times(cell.samples, is_time(cell.metric) ? cell.amount : 0);
  };
  return thread.entry < contexts && thread.start <= thread.end &&
         are_times(thread.end, thread.paused, thread.cpu, thread.ticked_user.value_or(0),
                   thread.preempted.value_or(0)) &&
         std::ranges::all_of(thread.affinity, [](std::uint32_t cpu) { return cpu < max_cpus; }) &&
         std::ranges::all_of(thread.cpus, [](const CpuUse& use) { return use.cpu < max_cpus; }) &&
         std::ranges::all_of(thread.cells, valid_cell);
}

bool is_valid_timeline(const Timeline& timeline, std::size_t contexts) {
  const auto valid_cell = [&](const TimelineCell& cell) {
    return cell.context < contexts && cell.slice < Timeline::slice_limit &&
           are_times(is_time(cell.metric) ? cell.amount : 0);
  };
  return are_times(timeline.slice_length) && timeline.slice_length % Timeline::shortest_slice == 0 &&
         std::has_single_bit(timeline.slice_length / Timeline::shortest_slice) &&
         std::ranges::all_of(timeline.cells, valid_cell) &&
         timeline.samples.size() <= Timeline::slice_limit &&
         std::ranges::all_of(timeline.samples, [](std::uint64_t count) { return are_times(count); });
}

bool are_valid_names(const ModuleNames& names) {
  const std::size_t files = names.files.size();
  const auto valid_function = [&](const Function& function) {
    return refers_within(function.file, files) && refers_within(function.producer, names.producers.size());
  };
  const auto valid_loop = [&](const Loop& loop) {
    return loop.function < names.functions.size() && refers_within(loop.parent, &loop - names.loops.data()) &&
           (loop.parent == none || names.loops[loop.parent].function == loop.function) &&
           refers_within(loop.file, files);
  };
  const auto valid_call = [&](const InlinedCall& call) {
    return refers_within(call.parent, &call - names.inlined_calls.data()) &&
           refers_within(call.call_file, files);
  };
  const auto valid_site = [&](const Site& site) {
    return refers_within(site.function, names.functions.size()) &&
           refers_within(site.loop, names.loops.size()) &&
           refers_within(site.inlined, names.inlined_calls.size()) && refers_within(site.file, files);
  };
  return std::ranges::all_of(names.functions, valid_function) &&
         std::ranges::all_of(names.loops, valid_loop) &&
         std::ranges::all_of(names.inlined_calls, valid_call) &&
         std::ranges::all_of(names.sites, valid_site) &&
         strictly_ordered(names.sites, [](const Site& site) { return site.address; });
}

}  // namespace

bool is_valid(const Process& checkpoint, const Process& total) {
  const std::size_t modules = total.modules.size() + checkpoint.modules.size();
  const std::size_t contexts = total.contexts.size() + checkpoint.contexts.size();
  const std::size_t events = std::max(total.identity.events.size(), checkpoint.identity.events.size());
  const std::size_t named_frames = total.named_frames.size() + checkpoint.named_frames.size();
  const Status& status = checkpoint.status;

  std::size_t index = total.contexts.size();
  for (const Context& context : checkpoint.contexts) {
    const bool is_root = index == 0;
    if ((context.kind == ContextKind::root) != is_root ||
        (context.kind == ContextKind::named && context.named_frame >= named_frames) ||
        context.parent >= std::max<std::size_t>(index, 1) || !refers_within(context.module, modules)) {
      return false;
    }
    ++index;
  }
  const auto valid_region = [&](const Region& region) {
    return refers_within(region.module, modules) && are_times(region.wall, region.team_wall);
  };
  const bool keeps_events = checkpoint.identity == Identity{} || checkpoint.identity.events.size() == events;
  return contexts > 0 && keeps_events && checkpoint.mpi.refers_within(contexts) &&
         is_valid(checkpoint.named_regions, named_frames, contexts) &&
         is_valid(checkpoint.step_series, modules, contexts) && checkpoint.memory.is_valid(contexts) &&
         are_times(status.end, status.start_cpu, status.exit_cpu, status.unsampled_cpu, status.paused,
                   status.paused_in_main, status.mpi_init.value_or(0), status.mpi_finalize.value_or(0),
                   checkpoint.identity.period, checkpoint.identity.tick.value_or(0)) &&

         checkpoint.io.fits(total.io, contexts) && std::ranges::all_of(checkpoint.regions, valid_region) &&
         std::ranges::all_of(checkpoint.threads,
                             [&](const Thread& thread) { return is_valid_thread(thread, contexts); }) &&
         strictly_ordered(checkpoint.threads, [](const Thread& thread) { return thread.serial; }) &&
         is_valid_timeline(checkpoint.timeline, contexts);
}

bool is_valid(const Collection& collection) {
  return std::ranges::all_of(collection.names, are_valid_names) &&
         (!collection.loops || is_valid(*collection.loops));
}

bool is_valid(const Topology& topology) {
  return std::ranges::all_of(topology.cpus, [](const Cpu& cpu) {
    return cpu.cpu < max_cpus && refers_within(cpu.core, max_cpus) &&
           refers_within(cpu.numa_node, max_cpus) && refers_within(cpu.package, max_cpus);
  });
}

}  // namespace ov::profile
