#include "analysis/metrics/call_times.h"

#include "analysis/metrics/tree_walk.h"

namespace ov::analysis {
namespace {

// What each path holds with its descendants: time, and whether anything at all was measured there.
struct Subtrees {
  std::vector<Micros> time;
  std::vector<bool> measured;
  std::vector<Micros> in_named_regions;  // The part of `time` under the regions that the path itself began.
};

Subtrees sum_subtrees(const ProfileAggregate& aggregate, const Job& job, Clock clock) {
  const auto& paths = aggregate.sums.paths;
  Subtrees subtrees{std::vector<Micros>(paths.size()), std::vector<bool>(paths.size()),
                    std::vector<Micros>(paths.size())};
  for_each_amount(aggregate.sums, job, Clock::wall,
                  [&](std::size_t path, std::size_t, std::uint64_t) { subtrees.measured[path] = true; });
  for (std::size_t i = paths.size(); i-- > 0;) {
    subtrees.time[i] += aggregate.sums.time(i, clock);
    if (paths[i].key.parent == PathSums::root) continue;
    subtrees.time[paths[i].key.parent] += subtrees.time[i];
    if (aggregate.attributions[i].is_named_region)
      subtrees.in_named_regions[paths[i].key.parent] += subtrees.time[i];
    if (subtrees.measured[i]) subtrees.measured[paths[i].key.parent] = true;
  }
  return subtrees;
}

// The function that the tree shows as a path's caller.
std::vector<std::uint32_t> shown_callers(const ProfileAggregate& aggregate) {
  const auto& paths = aggregate.sums.paths;
  std::vector<std::uint32_t> callers(paths.size(), none), offered(paths.size(), none);
  for (std::size_t i = 1; i < paths.size(); ++i) {
    const PathAttribution& attribution = aggregate.attributions[i];
    callers[i] =
        offered[attribution.shown == Shown::region ? attribution.before_openmp : paths[i].key.parent];
    const bool dropped = (attribution.starting && attribution.in_runtime) || attribution.resumes_opener ||
                         attribution.shown == Shown::leaf;
    offered[i] = attribution.shown == Shown::idle      ? none
                 : dropped || attribution.site == none ? callers[i]
                                                       : attribution.function;
  }
  return callers;
}

}  // namespace

CallTimes time_calls(const ProfileAggregate& aggregate, const Job& job, Clock clock) {
  const auto& paths = aggregate.sums.paths;
  const Subtrees subtrees = sum_subtrees(aggregate, job, clock);
  const ChildLists children(
      paths.size(), [&](std::uint32_t i) { return subtrees.measured[i] ? paths[i].key.parent : none; });
  const std::vector<std::uint32_t> callers = shown_callers(aggregate);
  CallTimes times;
  const auto enter = [&](std::uint32_t i) {
    const PathAttribution& attribution = aggregate.attributions[i];
    // The runtime's frames above a team member's body are no callers of it, so they only have their own time.
    const bool own_only = i == PathSums::root || attribution.shown == Shown::leaf ||
                          attribution.function == CodeTable::python_function ||
                          (attribution.starting && attribution.in_runtime);
    const Micros time = own_only ? aggregate.sums.time(i, clock) : subtrees.time[i];
    // A named region's time is in the lines that ran in it, not in the line that began it.
    const Micros in_regions = own_only ? 0 : subtrees.in_named_regions[i];
    const bool is_call = paths[i].key.step != Step::truncated || aggregate.sums.time(i, clock) > 0;
    if (is_call && (!own_only || aggregate.sums.time(i, Clock::wall) > 0)) {
      times.functions.enter(attribution.function, time);
      if (callers[i] != none && callers[i] != attribution.function && !attribution.resumes_opener)
        times.calls.enter({attribution.function, callers[i]}, time);
      if (attribution.site != none && (in_regions == 0 || time > in_regions)) {
        const profile::Site& site = aggregate.code.sites[attribution.site];
        times.lines.enter({site.function, site.file, site.line}, time - in_regions);
        for (std::uint32_t at = site.inlined; at != none; at = aggregate.code.inlined_calls[at].parent) {
          times.lines.enter({site.function, aggregate.code.inlined_calls[at].call_file,
                             aggregate.code.inlined_calls[at].call_line},
                            time - in_regions);
        }
      }
    }
    const auto close = [&](auto& aggregator, bool covers_callees) {
      aggregator.end_frame();
      if (!covers_callees) aggregator.leave_frame(), aggregator.end_frame();
    };
    close(times.functions, !own_only), close(times.calls, !own_only);
    close(times.lines, !own_only && in_regions == 0);
  };
  children.walk(enter, [&](std::uint32_t) {
    times.functions.leave_frame(), times.calls.leave_frame(), times.lines.leave_frame();
  });
  return times;
}

}  // namespace ov::analysis
