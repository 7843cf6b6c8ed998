#include "analysis/excerpt/plan.h"

#include <fmt/format.h>

#include "analysis/aggregate/process_aggregator.h"
#include "analysis/excerpt/names.h"
#include "analysis/instances/describe.h"
#include "analysis/metrics/unseen_regions.h"
#include "analysis/steps.h"

namespace ov::analysis {
namespace {

FrameNames names_on_stacks(const CodeTable& code, const Sums& whole) {
  std::vector<Micros> totals(whole.paths.size()), by_site(code.sites.size());
  std::vector<bool> is_seen(code.sites.size());
  for (std::size_t path = whole.paths.size(); path-- > 1;) {
    const PathKey& key = whole.paths[path].key;
    totals[path] += whole.time(path, Clock::wall);
    totals[key.parent] += totals[path];
    if (key.step != Step::site) continue;
    is_seen[key.site] = true;
    by_site[key.site] += totals[path];
  }
  FrameNames names;
  for (std::size_t i = 0; i < code.sites.size(); ++i) {
    if (!is_seen[i]) continue;
    const CodeTable::Function& function = code.functions[code.sites[i].function];
    const bool is_region = function.kind == profile::FunctionKind::named_region;
    (is_region ? names.regions : names.functions)[function.name] += by_site[i];
    if (!is_region) names.out_of_line.insert(function.name);
    for (std::uint32_t at = code.sites[i].inlined; at != none; at = code.inlined_calls[at].parent)
      names.functions[code.inlined_calls[at].name] += by_site[i];
  }
  return names;
}

// By path: whether some step on the way to it is one that `is_wanted` takes.
std::vector<bool> paths_through(const Sums& whole, const auto& is_wanted) {
  std::vector<bool> found(whole.paths.size());
  for (std::size_t path = 1; path < found.size(); ++path)
    found[path] = found[whole.paths[path].key.parent] || is_wanted(whole.paths[path].key.step);
  return found;
}

// A counted call has the stack of its own thread, which lacks the opener of an OpenMP region.
bool counted_calls_have_whole_paths(const Sums& whole) {
  const std::vector<bool> is_cut =
      paths_through(whole, [](Step step) { return step == Step::truncated || step == Step::region; });
  return std::ranges::none_of(whole.mpi_counts.calls, [&](const profile::MpiCalls& row) {
    return is_cut[row.context] || whole.paths[row.context].key.parent == PathSums::root;
  });
}

void warn_of_unplaced_time(const Sums& whole, Clock clock, ExcerptPlan& plan) {
  const std::vector<bool> is_cut =
      paths_through(whole, [](Step step) { return step == Step::truncated || step == Step::not_sampled; });
  Micros total = 0, without_callers = 0;
  for (std::size_t path = 0; path < whole.paths.size(); ++path) {
    total += whole.time(path, clock);
    if (is_cut[path] || path < PathSums::unplaced) without_callers += whole.time(path, clock);
  }
  const auto matters = [&](Micros time) {
    return time > 0 && reaches(time, threshold::warned_outside_excerpt, total);
  };
  if (plan.has_frame() && matters(without_callers))
    plan.warnings.emplace_back(warning::ExcerptLacksCallers{percent(without_callers, total)});
  if (const Micros blocked = whole.time(PathSums::unplaced, clock); matters(blocked))
    plan.warnings.emplace_back(warning::ExcerptLacksBlockedTime{percent(blocked, total)});
}

// The workers of an OpenMP region that was not followed have whole stacks, but not their opener's frames.
void warn_of_unseen_workers(const CodeTable& code, const Sums& whole, ExcerptPlan& plan) {
  Sums by_path;
  by_path.paths = whole.paths;
  by_path.metrics = whole.metrics;
  ProfileAggregate aggregate(code);
  aggregate.merge(std::move(by_path));
  if (find_unseen_regions(aggregate)) plan.warnings.emplace_back(warning::ExcerptLacksWorkers{});
}

void warn_if_ill_matched(const Sums& whole, const std::string& region, ExcerptPlan& plan) {
  NamedRegions regions;
  for (const auto& sums : whole.instances.regions) {
    if (sums.name == region) regions.all.push_back({.name = region, .ill_matched = sums.totals.ill_matched});
  }
  if (const auto warning = ill_matched_warning(regions)) plan.warnings.push_back(*warning);
}

// A process with more samples than its timeline has cells may have been thinned, and a short span then rests
// on its few cells, however many samples it had.
void warn_of_few_cells(const std::vector<const ProcessSums*>& processes, TimeSpan span, ExcerptPlan& plan) {
  constexpr double cells_of_full_timeline = 6000, enough_cells = 400;
  double cells = 0;
  bool may_be_thinned = false;
  for (const ProcessSums* process : processes) {
    double samples = 0;
    for (const ThreadSums& thread : process->threads) samples += static_cast<double>(thread.samples);
    may_be_thinned |= process->has_detailed_timeline && samples > cells_of_full_timeline;
    cells += std::min(samples, cells_of_full_timeline) * share_of(span.length(), process->status.end);
  }
  if (may_be_thinned && cells < enough_cells)
    plan.warnings.emplace_back(warning::SpanHasFewSamples{std::max(cells, 1.0)});
}

// The processes of the scope that lived during the span.
std::vector<const ProcessSums*> processes_in_span(const ProcessList& list, const Scope& scope,
                                                  TimeSpan span) {
  std::vector<const ProcessSums*> found;
  for (std::size_t i = 0; i < list.processes.size(); ++i) {
    const Process& process = list.processes[i];
    if (span.within({process.offset, process.offset + process.lifetime}).length() > 0 &&
        in_scope(scope, list.index.processes[i]->identity) &&
        (!scope.world || process.world + 1 == scope.world))
      found.push_back(list.index.processes[i]);
  }
  return found;
}

// An end moves to the nearest edge, so that `--to T` and `--from T` divide the run between them.
TimeSpan on_slice_edges(TimeSpan asked, Micros slice, Micros run_length) {
  const auto nearest = [&](Micros moment) {
    return moment == run_length ? moment : std::min(run_length, (moment + slice / 2) / slice * slice);
  };
  const TimeSpan span{nearest(asked.from), nearest(asked.to)};
  if (span.length() > 0) return span;
  const Micros first = (asked.from + asked.length() / 2) / slice * slice;
  return {first, std::min(run_length, first + slice)};
}

void plan_span(const Experiment& experiment, const ProcessList& list, const Scope& scope, ExcerptPlan& plan) {
  const TimeSpan asked =
      TimeSpan{scope.from.value_or(0), scope.to.value_or(plan.run_length)}.within({0, plan.run_length});
  if (asked.length() == 0) {
    throw profile::Error(fmt::format("--from {:g} is not within {}, whose processes end after {:.3f} s",
                                     static_cast<double>(asked.from) / 1e6, experiment.folder.string(),
                                     static_cast<double>(plan.run_length) / 1e6));
  }
  const std::vector<const ProcessSums*> processes = processes_in_span(list, scope, asked);
  Micros busiest = 0;
  for (const ProcessSums* process : processes) busiest = std::max(busiest, process->cpu);
  plan.slice_length = profile::Timeline::shortest_slice;
  for (const ProcessSums* process : processes) {
    if (reaches(process->cpu, threshold::real_work, busiest))
      plan.slice_length = std::max(plan.slice_length, process->slice_length);
    plan.has_lines &= process->has_detailed_timeline;
  }
  plan.span = on_slice_edges(asked, plan.slice_length, plan.run_length);
  warn_of_few_cells(processes, *plan.span, plan);
  if (plan.has_lines) return;
  if (level_of(scope) == Level::thread) {
    throw profile::Error(
        experiment.folder.string() +
        " is from an ovcollect whose timeline did not tell threads apart; leave out --thread "
        "and --tid, or profile the job again");
  }
  plan.warnings.emplace_back(warning::SpanHasOnlyFunctions{});
}

}  // namespace

std::vector<Micros> own_times_of_loops(const CodeTable& code, const Sums& sums) {
  std::vector<Micros> times(code.loops.size());
  for (std::size_t path = 0; path < sums.paths.size(); ++path) {
    const PathKey& key = sums.paths[path].key;
    if (key.step == Step::site && code.sites[key.site].loop != none)
      times[code.sites[key.site].loop] += sums.time(path, Clock::cpu);
  }
  return times;
}

ExcerptPlan plan_excerpt(const Experiment& experiment, const Sums& whole, const Options& options) {
  const Scope& scope = options.scope;
  const ProcessList list = list_processes(experiment, whole);
  ExcerptPlan plan{{.run_length = list.index.span}, scope.region};
  for (const std::uint32_t process : list.index.process_of_file)
    plan.offsets.push_back(process == none ? 0 : list.processes[process].offset);
  if (scope.has_span()) plan_span(experiment, list, scope, plan);
  if (scope.has_frame()) {
    const FrameNames names = names_on_stacks(experiment.code, whole);
    if (scope.under) plan.functions = match_functions(*scope.under, names, experiment.folder);
    if (scope.region) expect_region(*scope.region, names, experiment.folder);
    if (scope.region) warn_if_ill_matched(whole, *scope.region, plan);
    warn_of_unseen_workers(experiment.code, whole, plan);
  }
  plan.keeps_mpi_counts = !scope.has_span() && counted_calls_have_whole_paths(whole);
  plan.loop_times = own_times_of_loops(experiment.code, whole);
  warn_of_unplaced_time(whole, options.clock, plan);
  return plan;
}

}  // namespace ov::analysis
