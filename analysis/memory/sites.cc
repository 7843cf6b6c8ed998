#include "analysis/memory/sites.h"

namespace ov::analysis {
namespace {

constexpr std::size_t most_paths_of_site = 4;
constexpr std::size_t most_callers_of_path = 8;

// A function of the code table, a file and a line.
using SiteKey = std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>;

struct GatheredSite {
  std::uint64_t live_bytes = 0, most_bytes = 0;
  std::map<std::uint32_t, std::uint64_t> by_path;
};

// A path with none of the application's code, as in a library's own thread, goes under its innermost
// function.
SiteKey site_key(const ProfileAggregate& aggregate, std::uint32_t path) {
  const PathAttribution& attribution = aggregate.attributions[path];
  if (attribution.own_site == none) return {attribution.function, none, 0};
  const profile::Site& site = aggregate.code.sites[attribution.own_site];
  const auto [file, line] = aggregate.code.own_line(site);
  return {site.function, file, line};
}

std::string name_in_code(const Model& model, const Inputs& in, std::uint32_t function) {
  if (function == none) function = CodeTable::unknown_function;
  const std::uint32_t listed = in.function_at[function];
  return listed != none ? model.functions[listed].name : in.aggregate.code.functions[function].name;
}

std::vector<std::string> callers_of(const Model& model, const Inputs& in, std::uint32_t path) {
  const ProfileAggregate& aggregate = in.aggregate;
  std::vector<std::string> callers;
  std::uint32_t inner = aggregate.attributions[path].own_site;
  for (; path != PathSums::root && callers.size() < most_callers_of_path;
       path = aggregate.sums.paths[path].key.parent) {
    const std::uint32_t site = aggregate.attributions[path].own_site;
    if (site == none || std::exchange(inner, site) == site) continue;
    const auto [file, line] = aggregate.code.own_line(aggregate.code.sites[site]);
    std::string name = name_in_code(model, in, aggregate.code.sites[site].function);
    if (name == "_start" || name.starts_with("PyEval_")) break;
    if (file != none && line != 0)
      name += " (" + std::string(base_name(model.files[file])) + ':' + std::to_string(line) + ')';
    callers.push_back(std::move(name));
  }
  return callers;
}

std::vector<MemoryPath> largest_paths(const Model& model, const Inputs& in, const GatheredSite& site) {
  std::map<std::vector<std::string>, std::uint64_t> by_callers;
  for (const auto& [path, bytes] : site.by_path) by_callers[callers_of(model, in, path)] += bytes;
  std::vector<MemoryPath> paths;
  for (const auto& [callers, bytes] : by_callers) {
    if (!callers.empty()) paths.push_back({callers, bytes});
  }
  std::ranges::stable_sort(paths, std::greater(), &MemoryPath::live_bytes);
  paths.resize(std::min(paths.size(), most_paths_of_site));
  return paths;
}

}  // namespace

MemorySites gather_memory_sites(const Model& model, const Inputs& in) {
  std::map<SiteKey, GatheredSite> gathered;
  MemorySite unplaced{.name = "[not placed]", .is_placed = false};
  for (const ProcessSums* process : in.processes) {
    std::map<SiteKey, std::uint64_t> in_process;
    std::uint64_t rest = process->memory.peak_bytes.value_or(0);
    for (const profile::MemoryHolder& holder : process->memory.holders) {
      const SiteKey key = site_key(in.aggregate, holder.context);
      GatheredSite& site = gathered[key];
      site.live_bytes += holder.bytes;
      site.by_path[holder.context] += holder.bytes;
      site.most_bytes = std::max(site.most_bytes, in_process[key] += holder.bytes);
      rest -= holder.bytes;
    }
    unplaced.live_bytes += rest;
    unplaced.most_bytes = std::max(unplaced.most_bytes, rest);
  }

  std::vector<std::pair<MemorySite, const GatheredSite*>> rows;
  for (const auto& [key, site] : gathered) {
    const auto [function, file, line] = key;
    rows.emplace_back(MemorySite{name_in_code(model, in, function),
                                 {function == none ? none : in.function_at[function], file, line},
                                 true,
                                 site.live_bytes,
                                 site.most_bytes,
                                 largest_paths(model, in, site)},
                      &site);
  }
  if (unplaced.live_bytes > 0) rows.emplace_back(unplaced, nullptr);
  std::ranges::stable_sort(rows, std::greater(), [](const auto& row) { return row.first.live_bytes; });
  MemorySites result;
  for (auto& [site, from] : rows) {
    if (from != nullptr) {
      for (const auto& [path, bytes] : from->by_path) result.of_path[path] = result.sites.size();
    }
    result.sites.push_back(std::move(site));
  }
  return result;
}

std::pair<std::uint32_t, double> leading_site(
    const MemorySites& sites, const MemorySums& memory,
    const std::function<double(const profile::MemoryHolder&)>& amount) {
  std::map<std::uint32_t, double> sums;
  for (const profile::MemoryHolder& holder : memory.holders)
    sums[sites.of_path.at(holder.context)] += amount(holder);
  std::pair<std::uint32_t, double> leader(none, 0);
  for (const auto& entry : sums) {
    if (entry.second > leader.second) leader = entry;
  }
  return leader;
}

}  // namespace ov::analysis
