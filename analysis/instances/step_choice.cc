#include "analysis/instances/step_choice.h"

#include "analysis/instances/thresholds.h"

namespace ov::analysis {
namespace {

std::uint32_t loop_at(const ProfileAggregate& aggregate, std::uint32_t path) {
  const PathKey& key = aggregate.sums.paths[path].key;
  return key.step == Step::site ? aggregate.code.sites[key.site].loop : none;
}

std::vector<bool> paths_in_loop(const ProfileAggregate& aggregate, std::uint32_t loop) {
  std::vector<bool> inside(aggregate.sums.paths.size());
  for (std::uint32_t path = 1; path < inside.size(); ++path) {
    std::uint32_t around = loop_at(aggregate, path);
    while (around != none && around != loop) around = aggregate.code.loops[around].parent;
    inside[path] = around == loop || inside[aggregate.sums.paths[path].key.parent];
  }
  return inside;
}

class StepCandidates {
 public:
  explicit StepCandidates(const ProfileAggregate& aggregate) : aggregate_(aggregate) {
    const auto& paths = aggregate.sums.paths;
    std::vector<Micros> below(paths.size());
    for (std::uint32_t path = paths.size(); path-- > 1;) {
      const PathKey& key = paths[path].key;
      below[path] += aggregate.sums.time(path, Clock::wall);
      below[key.parent] += below[path];
      if (key.step != Step::region) continue;
      auto& hottest = region_paths_.try_emplace(key.site, 0, none).first->second;
      hottest = std::max(hottest, {below[path], path});
    }
  }

  std::uint32_t path_of(const StepSums& sums) const {
    const auto region = region_paths_.find(sums.region_site);
    return sums.path != none || region == region_paths_.end() ? sums.path : region->second.second;
  }

  // Innermost first. A loop over neighbours is left out, since its calls count as one pass.
  std::vector<std::uint32_t> loops_around(std::uint32_t path) {
    std::vector<std::uint32_t> loops;
    const bool is_exchange = is_point_to_point(path);
    for (; path != PathSums::root; path = aggregate_.sums.paths[path].key.parent) {
      for (std::uint32_t loop = loop_at(aggregate_, path); loop != none;
           loop = aggregate_.code.loops[loop].parent) {
        if (std::ranges::count(loops, loop) == 0 && !(is_exchange && loops.empty() && has_little_work(loop)))
          loops.push_back(loop);
      }
    }
    return loops;
  }

  // Python's loops are unknown, so each of its frames may hold one.
  std::size_t python_frames(std::uint32_t path) const {
    std::size_t frames = 0;
    for (; path != PathSums::root; path = aggregate_.sums.paths[path].key.parent) {
      const PathAttribution& attribution = aggregate_.attributions[path];
      frames += attribution.shown == Shown::frame && !attribution.resumes_opener &&
                aggregate_.code.functions[attribution.function].kind == profile::FunctionKind::python;
    }
    return frames;
  }

 private:
  bool is_point_to_point(std::uint32_t path) const {
    const std::uint32_t call = aggregate_.attributions[path].mpi_call;
    if (call == none) return false;
    const std::string& name = aggregate_.code.mpi_calls.strings()[call];
    constexpr std::array starts{"MPI_Send", "MPI_Ssend", "MPI_Rsend", "MPI_Bsend",  "MPI_Recv",  "MPI_Mrecv",
                                "MPI_Wait", "MPI_Test",  "MPI_Probe", "MPI_Iprobe", "MPI_Mprobe"};
    return std::ranges::any_of(starts, [&](const char* start) { return name.starts_with(start); });
  }

  bool has_little_work(std::uint32_t loop) {
    const auto [known, is_new] = has_little_work_.try_emplace(loop);
    if (!is_new) return known->second;
    const std::vector<bool> inside = paths_in_loop(aggregate_, loop);
    Micros in_loop = 0, all = 0;
    for (std::uint32_t path = 0; path < inside.size(); ++path) {
      const Micros work =
          is_own_work(aggregate_.attributions[path]) ? aggregate_.sums.time(path, Clock::cpu) : 0;
      all += work, in_loop += inside[path] ? work : 0;
    }
    return known->second = !reaches(in_loop, threshold::loop_of_steps, all);
  }

  const ProfileAggregate& aggregate_;
  std::map<std::uint32_t, std::pair<Micros, std::uint32_t>>
      region_paths_;  // By site: the hottest, and its time.
  std::map<std::uint32_t, bool> has_little_work_;
};

}  // namespace

StepChoice choose_steps(const ProfileAggregate& aggregate) {
  const std::vector<StepSums>& all = aggregate.sums.instances.steps;
  if (all.empty()) return {};
  const auto span_of = [](const StepSums& sums) { return sums.series.last_pass - sums.series.first_pass; };
  const Micros longest = span_of(*std::ranges::max_element(all, {}, span_of));
  StepCandidates candidates(aggregate);
  StepChoice choice;
  std::uint32_t step_loop = none;
  std::tuple<bool, std::size_t, std::uint64_t, std::uint32_t, std::uint32_t> best;
  for (const StepSums& sums : all) {
    if (!reaches(span_of(sums), threshold::span_of_steps, longest)) continue;
    const std::uint32_t path = candidates.path_of(sums);
    const std::vector<std::uint32_t> loops =
        path == none ? std::vector<std::uint32_t>() : candidates.loops_around(path);
    const std::size_t depth = path == none ? 0 : loops.size() + candidates.python_frames(path);
    // With nothing known of its loops, the rarest is least likely to be an inner one.
    const decltype(best) rank{depth == 0, depth, depth == 0 ? sums.series.passes : ~sums.series.passes,
                              sums.file, sums.series.id};
    if (choice.sums != nullptr && rank >= best) continue;
    best = rank;
    choice = {&sums, path};
    step_loop = loops.empty() ? none : loops.front();
  }
  choice.in_loop = step_loop == none ? std::vector<bool>(aggregate.sums.paths.size(), true)
                                     : paths_in_loop(aggregate, step_loop);
  return choice;
}

}  // namespace ov::analysis
