#include "analysis/aggregate/profile_aggregate.h"

#include <algorithm>
#include <bit>

#include "analysis/attribute/folding.h"

namespace ov::analysis {
namespace {

// Finds one process's contexts in the code table.
class ContextFinder {
 public:
  ContextFinder(const CodeTable& code, const profile::Process& process) : code_(code), process_(process) {
    for (const profile::Module& module : process.modules) modules_.push_back(code.find_module(module));
    for (const profile::NamedFrame& frame : process.named_frames)
      named_frames_.emplace_back(code.find_module(profile::module_of(frame.kind)), frame.address());
  }

  std::uint32_t site(std::uint32_t module, std::uint64_t address) const {
    return module == none ? none : code_.find_site(modules_[module], address);
  }

  PathKey key(const profile::Context& context, std::uint32_t parent) const {
    const auto code_step = [&](std::uint32_t found) {
      return PathKey{parent, found == none ? Step::unnamed : Step::site, found};
    };
    switch (context.kind) {
      case ContextKind::frame:
        if (context.module == none) return {parent, Step::generated};
        if (process_.modules[context.module].role == ModuleRole::profiler) return {parent, Step::hidden};
        return code_step(site(context.module, context.address));
      case ContextKind::named: {
        const auto [module, address] = named_frames_[context.named_frame];
        return code_step(code_.find_site(module, address + context.line));
      }
      case ContextKind::region:
        return {parent, Step::region, site(context.module, context.address)};
      case ContextKind::truncated:
        return {parent, Step::truncated};
      case ContextKind::process_start:
        return {parent, Step::process_start};
      case ContextKind::process_exit:
        return {parent, Step::process_exit};
      case ContextKind::not_sampled:
        return {parent, Step::not_sampled};
      default:  // A kind that a later version added.
        return {parent, Step::hidden};
    }
  }

 private:
  const CodeTable& code_;
  const profile::Process& process_;
  std::vector<std::uint32_t> modules_;
  std::vector<std::pair<std::uint32_t, std::uint64_t>> named_frames_;  // Each one's module and address.
};

void add_object_sums(ObjectSums& total, const ObjectSums& more) {
  total.threads += more.threads;
  total.max_inclusive = std::max(total.max_inclusive, more.max_inclusive);
  total.max_exclusive = std::max(total.max_exclusive, more.max_exclusive);
  total.process_maxima += more.process_maxima;
  total.add_squares(more.squares());
  total.shares += more.shares;
  total.share_squares += more.share_squares;
}

void add_mpi_sums(MpiSums& total, const MpiSums& more) {
  total.time += more.time;
  total.samples += more.samples;
  if (total.min_file == none || std::pair(more.min, more.min_file) < std::pair(total.min, total.min_file)) {
    total.min = more.min, total.min_file = more.min_file;
  }
  if (std::pair(more.max, total.max_file) > std::pair(total.max, more.max_file)) {
    total.max = more.max, total.max_file = more.max_file;
  }
}

}  // namespace

ProfileAggregate::ProfileAggregate(const CodeTable& table)
    : code(table), parent_objects_(table.functions.size(), none) {
  for (const profile::Loop& loop : code.loops) {
    parent_objects_.push_back(loop.parent == none ? loop.function : code.functions.size() + loop.parent);
  }
  parent_objects_.resize(parent_objects_.size() + code.functions.size(), none);
  sums.objects.resize(parent_objects_.size());
  for (const MetricKind& kind : metric_kinds) metric(kind.key);
  sums.paths.emplace_back();
  attributions.emplace_back();
  accounts.emplace_back();
  path({PathSums::root, Step::kernel});
  path({PathSums::root, Step::blocked});
  mpi({});
}

// The newest path, or its nearest caller, that ends at the site.
std::uint32_t ProfileAggregate::path_ending_at(std::uint32_t site) const {
  std::uint32_t path = sums.paths.size() - 1;
  while (path != PathSums::root && sums.paths[path].key.site != site) {
    path = sums.paths[path].key.parent;
    if (attributions[path].own_site == site) return accounts[path].own_path;
  }
  return path;
}

void ProfileAggregate::add_path(const PathKey& key) {
  const PathAttribution attribution = extend(code, attributions, key.parent, key.step, key.site);
  const std::uint32_t loop = attribution.site == none ? none : code.sites[attribution.site].loop;
  Accounts added{loop == none ? attribution.function
                              : static_cast<std::uint32_t>(code.functions.size()) + loop};
  added.folds_into =
      folding_target(code, attribution, attributions[key.parent], accounts[key.parent].folds_into);
  if (attribution.region != none) added.region = region(attribution.region);
  if (attribution.mpi_call != none) added.mpi_call = mpi({attribution.mpi_call});
  if (attribution.mpi_call != none && attribution.users_site != none) {
    const profile::Site& site = code.sites[attribution.users_site];
    const auto [file, line] = code.own_line(site);
    added.mpi_site = mpi({attribution.mpi_call, site.function, file, line});
  }
  sums.paths.push_back({key});
  if (attribution.own_site != none) added.own_path = path_ending_at(attribution.own_site);
  attributions.push_back(attribution);
  accounts.push_back(added);
}

std::uint32_t ProfileAggregate::mpi(const MpiKey& key) {
  const auto [entry, is_new] = mpi_.try_emplace(key, sums.mpi.size());
  if (is_new) sums.mpi.push_back({.key = key, .min_file = first_mpi_file_, .max_file = first_mpi_file_});
  return entry->second;
}

std::uint32_t ProfileAggregate::region(std::uint32_t site) {
  const auto [entry, is_new] = regions_.try_emplace(site, sums.regions.size());
  if (is_new) sums.regions.push_back({.site = site});
  return entry->second;
}

std::uint32_t ProfileAggregate::metric(std::string_view name) {
  const std::size_t found = std::ranges::find(sums.metrics, name, &MetricSums::name) - sums.metrics.begin();
  if (found == sums.metrics.size()) sums.metrics.push_back({std::string(name)});
  return found;
}

void ProfileAggregate::add_mpi(const std::vector<MpiSums>& group, std::uint32_t first_file) {
  if (first_file == none) return;
  const MpiSums absent{.min_file = first_file, .max_file = first_file};
  for (std::size_t i = 0; i < sums.mpi.size(); ++i) {
    add_mpi_sums(sums.mpi[i], i < group.size() && group[i].time > 0 ? group[i] : absent);
  }
  first_mpi_file_ = std::min(first_mpi_file_, first_file);
}

void ProfileAggregate::note_unnamed(ModuleAddresses more) {
  std::vector<ModuleAddresses>& modules = sums.unnamed.modules;
  const std::string key = more.module.key();
  auto known = std::ranges::lower_bound(modules, key, {}, [](const auto& each) { return each.module.key(); });
  if (known == modules.end() || known->module.key() != key) known = modules.insert(known, {more.module});
  if (more.module.path < known->module.path) known->module = more.module;
  std::ranges::sort(more.addresses);
  std::vector<std::uint64_t> both;
  std::ranges::set_union(known->addresses, more.addresses, std::back_inserter(both));
  both.erase(std::unique(both.begin(), both.end()), both.end());
  known->addresses = std::move(both);
}

void ProfileAggregate::note_unnamed(const profile::NamedFrame& frame, std::uint32_t line) {
  const std::uint64_t key = std::rotl(frame.address(), static_cast<int>(frame.kind)) + line;
  if (unnamed_lines_.insert(key).second) sums.unnamed.named_lines.push_back({frame, line});
}

std::vector<std::uint32_t> ProfileAggregate::map_contexts(const profile::Process& process, auto find) const {
  const ContextFinder finder(code, process);
  const profile::Table<profile::Context>& contexts = process.contexts;
  std::vector<std::uint32_t> found(contexts.size(), PathSums::root);
  std::array<PathKey, PathIndex::batch_size> keys;
  for (std::size_t first = 1, last = 1; first < found.size(); first = last) {
    // A batch ends before a context whose parent is in it.
    do {
      keys[last - first] = finder.key(contexts[last], found[contexts[last].parent]);
      paths_.prefetch(keys[last - first]);
    } while (++last < std::min(found.size(), first + keys.size()) && contexts[last].parent < first);
    for (std::size_t i = first; i < last; ++i) found[i] = find(keys[i - first], contexts[i]);
  }
  return found;
}

std::vector<std::uint32_t> ProfileAggregate::add_paths(const profile::Process& process) {
  std::map<std::uint32_t, std::vector<std::uint64_t>> unnamed;
  std::vector<std::uint32_t> found =
      map_contexts(process, [&](const PathKey& key, const profile::Context& context) {
        if (key.step == Step::unnamed && context.kind == ContextKind::named) {
          note_unnamed(process.named_frames[context.named_frame], context.line);
        } else if (key.step == Step::unnamed) {
          unnamed[context.module].push_back(context.address);
        }
        return path(key);
      });
  for (const profile::Region& run : process.regions) {
    if (run.module != none && !run.nested &&
        code.find_site(code.find_module(process.modules[run.module]), run.address) == none)
      unnamed[run.module].push_back(run.address);
  }
  for (auto& [module, addresses] : unnamed) note_unnamed({process.modules[module], std::move(addresses)});
  return found;
}

std::vector<std::uint32_t> ProfileAggregate::find_paths(const profile::Process& process) const {
  return map_contexts(process, [&](const PathKey& key, const profile::Context&) {
    const std::uint32_t known = paths_.find(key);
    return known == none ? key.parent : known;
  });
}

void ProfileAggregate::merge(Sums other) {
  std::vector<std::uint32_t> here(other.paths.size(), PathSums::root);
  for (std::size_t i = 0; i < other.paths.size(); ++i) {
    const PathSums& more = other.paths[i];
    if (i > 0) here[i] = path({here[more.key.parent], more.key.step, more.key.site});
    sums.paths[here[i]].samples += more.samples;
    sums.paths[here[i]].serial += more.serial;
  }
  for (std::size_t i = 0; i < other.objects.size(); ++i) add_object_sums(sums.objects[i], other.objects[i]);

  std::vector<MpiSums> group(sums.mpi.size() + other.mpi.size());
  for (const MpiSums& entry : other.mpi) group[mpi(entry.key)] = entry;
  std::uint32_t first_mpi_file = none;
  for (ProcessSums& process : other.processes) {
    if (process.counts_in_mpi()) first_mpi_file = std::min(first_mpi_file, process.file);
    for (profile::MemoryHolder& holder : process.memory.holders) holder.context = here[holder.context];
    sums.processes.push_back(std::move(process));
  }
  add_mpi(group, first_mpi_file);
  mpi_counts.merge(sums.mpi_counts, std::move(other.mpi_counts), here);
  sums.instances.merge(std::move(other.instances), here);
  io.merge(sums.io, std::move(other.io), here);

  for (const RegionSums& more : other.regions) {
    const std::uint32_t at = region(more.site);
    add_region(sums.regions[at], more);
  }
  for (const MetricSums& more : other.metrics) {
    const std::uint32_t at = metric(more.name);
    if (!more.by_path.empty()) sums.metrics[at].by_path.resize(sums.paths.size());
    for (std::size_t i = 0; i < more.by_path.size(); ++i)
      sums.metrics[at].by_path[here[i]] += more.by_path[i];
  }
  add_each(sums.handler_histogram, other.handler_histogram);
  for (ModuleAddresses& more : other.unnamed.modules) note_unnamed(std::move(more));
  for (const auto& [frame, line] : other.unnamed.named_lines) note_unnamed(frame, line);
  std::ranges::move(other.warnings, std::back_inserter(sums.warnings));
  sums.unread += other.unread;
}

}  // namespace ov::analysis
