#include "analysis/instances/describe.h"

namespace ov::analysis {
namespace {

std::string work_name(const CodeTable& code, const PathAttribution& attribution) {
  if (attribution.mpi_call != none) return code.mpi_calls.strings()[attribution.mpi_call];
  return attribution.category == Category::omp ? "[OpenMP wait]" : code.functions[attribution.function].name;
}

// The innermost function of the application above `path` that has another name.
std::string work_caller(const ProfileAggregate& aggregate, std::uint32_t path, const std::string& name) {
  for (; path != PathSums::root; path = aggregate.sums.paths[path].key.parent) {
    const std::uint32_t site = aggregate.attributions[path].own_site;
    if (site == none) break;
    const std::string& caller = aggregate.code.functions[aggregate.code.sites[site].function].name;
    if (caller != name) return caller;
  }
  return {};
}

}  // namespace

std::vector<InstanceFunction> describe_work(const Inputs& in, std::span<const ProcessInstance> instances) {
  std::map<std::string, std::map<std::uint32_t, Micros>> by_name;
  Micros sampled = 0;
  for (const ProcessInstance& each : instances) {
    sampled += each.instance.sampled;
    for (const profile::InstanceWork& work : each.instance.work)
      by_name[work_name(in.aggregate.code, in.aggregate.attributions[work.context])][work.context] +=
          work.time;
  }
  std::vector<InstanceFunction> functions;
  for (const auto& [name, by_path] : by_name) {
    // Paths are numbered in the order of merging, so their sites break a tie.
    const auto weight = [&](const auto& entry) {
      return std::pair(entry.second, in.aggregate.attributions[entry.first].own_site);
    };
    const std::uint32_t hottest = std::ranges::max_element(by_path, {}, weight)->first;
    InstanceFunction& function =
        functions.emplace_back(InstanceFunction{name, work_caller(in.aggregate, hottest, name),
                                                in.location_of(in.aggregate.attributions[hottest].own_site)});
    for (const auto& [path, time] : by_path) function.time += time;
    function.pct = percent(function.time, sampled);
  }
  sort_hottest_first(functions, &InstanceFunction::time, &InstanceFunction::name);
  return functions;
}

Instance describe_instance(const Model& model, const Inputs& in, const ProcessInstance& source) {
  const std::uint32_t process = in.process_of_file[source.file];
  const double time = static_cast<double>(source.instance.nanos) / 1000;
  return {.index = source.instance.index,
          .process = process,
          .start = model.processes[process].offset + source.instance.start,
          .time = time,
          .own_work = source.instance.sampled == 0
                          ? std::nullopt
                          : std::optional(std::min(source.own_work, static_cast<Micros>(time))),
          .functions = describe_work(in, {&source, 1})};
}

NamedRegions describe_named_regions(const Model& model, const Inputs& in) {
  if (model.level == Level::thread) return {};
  std::map<std::string_view, std::uint32_t> frames;
  for (std::uint32_t i = 0; i < model.functions.size(); ++i) {
    if (model.functions[i].kind == profile::FunctionKind::named_region)
      frames.emplace(model.functions[i].name, i);
  }
  const auto micros = [](std::uint64_t nanos) { return static_cast<double>(nanos) / 1000; };
  NamedRegions regions{.is_known = true};
  for (const NamedRegionSums& sums : in.aggregate.sums.instances.regions) {
    const profile::NamedRegion& totals = sums.totals;
    NamedRegion region{.name = sums.name,
                       .calls = totals.calls,
                       .total = micros(totals.nanos - totals.recursive_nanos),
                       .processes = sums.processes,
                       .least_in_process = micros(sums.least_nanos),
                       .most_in_process = micros(sums.most_nanos),
                       .least_process = in.process_of_file[sums.least_file],
                       .most_process = in.process_of_file[sums.most_file],
                       .ill_matched = totals.ill_matched};
    if (const auto frame = frames.find(sums.name); frame != frames.end()) region.function = frame->second;
    for (const ProcessInstance& each : sums.slowest)
      region.slowest.push_back(describe_instance(model, in, each));
    if (totals.least_nanos) region.least = micros(*totals.least_nanos);
    if (totals.calls > totals.untimed_calls)
      region.mean = micros(totals.nanos) / static_cast<double>(totals.calls - totals.untimed_calls);
    if (!region.slowest.empty()) region.most = region.slowest.front().time;
    if (region.calls > 0 || region.ill_matched > 0) regions.all.push_back(std::move(region));
  }
  sort_hottest_first(regions.all, &NamedRegion::total, &NamedRegion::name);
  return regions;
}

std::optional<Warning> ill_matched_warning(const NamedRegions& regions) {
  warning::IllMatchedRegions found;
  for (const NamedRegion& region : regions.all) {
    found.calls += region.ill_matched;
    if (region.ill_matched > 0) found.names.push_back(region.name);
  }
  if (found.calls == 0) return std::nullopt;
  return found;
}

}  // namespace ov::analysis
