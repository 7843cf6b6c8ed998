#include "analysis/now/stacks.h"

#include "analysis/attribute/folding.h"

namespace ov::analysis {
namespace {

constexpr const char* openmp_wait_name = "[OpenMP wait]";
constexpr const char* openmp_idle_name = "[OpenMP idle]";

}  // namespace

NowStacks::NowStacks(const CodeTable& known, const std::vector<profile::Now>& records, Now& now)
    : now_(now), code_(known) {
  const auto find_paths = [&] {
    aggregate_.emplace(code_);
    paths_.clear();
    for (const profile::Now& record : records) paths_.push_back(aggregate_->add_paths(record.code));
  };
  find_paths();
  if (!aggregate_->sums.unnamed.empty()) {
    add_naming(code_, find_names(aggregate_->sums.unnamed));
    find_paths();
  }
  // The tree keeps only paths that have time.
  aggregate_->sums.metrics[index(Metric::user)].by_path.assign(aggregate_->sums.paths.size(), 1);
  fold_runtimes(*aggregate_);
  tree_ =
      build_tree(*aggregate_, Clock::cpu, Job{}, std::vector<std::uint32_t>(code_.functions.size(), none));
}

// Which inlined function a running thread is in changes from one instruction to the next.
std::uint32_t NowStacks::shown_node(std::uint32_t path, ThreadState state) const {
  const Tree& tree = tree_.tree;
  std::uint32_t node = tree_.nodes[path][index(Metric::user)];
  while (state == ThreadState::running && tree.frames[tree.nodes[node].frame].kind == FrameKind::inlined)
    node = tree.nodes[node].parent;
  return node;
}

std::vector<std::string> NowStacks::names_of(std::uint32_t node) const {
  const Tree& tree = tree_.tree;
  std::vector<std::string> names;
  for (; node != 0; node = tree.nodes[node].parent) {
    const std::string& name = tree.frames[tree.nodes[node].frame].name;
    if (name == openmp_wait_name || name == openmp_idle_name) names.clear();
    names.push_back(name);
  }
  std::ranges::reverse(names);
  return names;
}

StackFacts NowStacks::describe(std::uint32_t path, ThreadState state) {
  const ProfileAggregate& aggregate = *aggregate_;
  const PathAttribution& attribution = aggregate.attributions[path];
  const bool ends_region = state == ThreadState::region_end;
  std::vector<std::string> names =
      names_of(shown_node(ends_region ? attribution.before_openmp : path, state));
  if (ends_region) names.emplace_back(openmp_wait_name);
  if (state == ThreadState::idle) names = {openmp_idle_name};
  StackFacts facts{
      .is_known = path != PathSums::root,
      .is_in_mpi = attribution.mpi_call != none && state != ThreadState::asleep,
      .is_mpi_progress = attribution.mpi_call == CodeTable::mpi_progress,
      .is_in_openmp = attribution.in_runtime,
      .is_idle = names.back() == openmp_idle_name || attribution.function == CodeTable::gil_function,
      .is_file_access = attribution.claim == Category::io,
      .is_in_libraries = attribution.complete && !attribution.under_python};
  if (state == ThreadState::asleep && facts.is_known && !facts.is_idle && !attribution.in_runtime)
    names.emplace_back("[asleep, in or after this]");

  bool decides_names = false;
  for (std::uint32_t at = path; at != PathSums::root; at = aggregate.sums.paths[at].key.parent) {
    const PathKey& key = aggregate.sums.paths[at].key;
    decides_names = decides_names || shown_node(key.parent, state) != shown_node(path, state);
    facts.depth += decides_names;
    const std::uint32_t module =
        key.site == none ? none : code_.functions[code_.sites[key.site].function].module;
    if (module != none && code_.modules[module].file.role == ModuleRole::executable)
      facts.is_in_libraries = false;
  }

  NowLocation location;
  if (attribution.users_site != none) {
    const profile::Site& site = code_.sites[attribution.users_site];
    const auto [file, line] = code_.own_line(site);
    location = {code_.functions[site.function].name, file == none ? "" : code_.files.strings()[file], line};
  }
  const auto stack = stack_numbers_.try_emplace(names, now_.stacks.size());
  if (stack.second) now_.stacks.push_back({std::move(names)});
  facts.stack = stack.first->second;
  const auto numbered = location_numbers_.try_emplace(location, now_.locations.size());
  if (numbered.second) now_.locations.push_back(std::move(location));
  facts.location = numbered.first->second;
  return facts;
}

const StackFacts& NowStacks::facts(std::size_t record, std::uint32_t context, ThreadState state) {
  const std::pair key(paths_[record][context], state);
  const auto known = facts_.find(key);
  return known != facts_.end() ? known->second
                               : facts_.emplace(key, describe(key.first, state)).first->second;
}

}  // namespace ov::analysis
