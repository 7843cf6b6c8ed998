#include "analysis/metrics/call_graph.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <map>

#include "analysis/thresholds.h"

namespace ov::analysis {
namespace {

bool is_callers_own(FrameKind kind) {
  return kind == FrameKind::kernel || kind == FrameKind::blocked;
}

// Adds up subtrees in depth-first order, and leaves out those inside one that it has.
struct OutermostTime {
  Micros time = 0;
  std::uint32_t end = 0;

  void add(const Tree& tree, std::uint32_t node) {
    if (node < end) return;
    time += tree.nodes[node].total;
    end = tree.nodes[node].end;
  }
};

// Returns each frame's routine, and lists the routines with their times.
std::vector<std::uint32_t> number_routines(const Model& model, std::vector<Routine>& routines) {
  const Tree& tree = model.tree;
  std::map<std::tuple<FrameKind, std::uint32_t, std::string_view>, std::uint32_t> numbers;
  std::vector<std::uint32_t> of_frame;
  for (const Frame& frame : tree.frames) {
    const bool is_inlined = frame.kind == FrameKind::inlined && frame.function != none;
    const std::uint32_t scope = is_inlined ? model.functions[frame.function].module : frame.function;
    of_frame.push_back(numbers.try_emplace({frame.kind, scope, frame.name}, routines.size()).first->second);
    if (of_frame.back() == routines.size()) routines.push_back({frame.name, frame.kind, frame.function});
  }
  std::vector<OutermostTime> totals(routines.size());
  std::vector<Micros> hottest_copies(routines.size());
  for (std::uint32_t i = 1; i < tree.nodes.size(); ++i) {
    const Node& node = tree.nodes[i];
    const bool is_own = is_callers_own(tree.frames[node.frame].kind) && node.parent != 0;
    const std::uint32_t routine = of_frame[is_own ? tree.nodes[node.parent].frame : node.frame];
    routines[routine].self += node.self;
    if (is_own) continue;
    totals[routine].add(tree, i);
    routines[routine].total = totals[routine].time;
    if (node.total <= hottest_copies[routine]) continue;
    hottest_copies[routine] = node.total;
    routines[routine].function = tree.frames[node.frame].function;
  }
  return of_frame;
}

}  // namespace

std::vector<Routine> list_routines(const Model& model) {
  std::vector<Routine> found;
  const std::vector<std::uint32_t> of_frame = number_routines(model, found);
  std::vector<std::uint32_t> order, position(found.size());
  for (std::uint32_t i = 0; i < found.size(); ++i) {
    if (found[i].total > 0) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), [&](std::uint32_t i) { return found[i].total; });
  std::vector<Routine> routines;
  for (const std::uint32_t i : order) {
    position[i] = routines.size();
    routines.push_back(std::move(found[i]));
  }

  const Tree& tree = model.tree;
  const std::uint64_t count = routines.size();
  tsl::robin_pg_map<std::uint64_t, OutermostTime> calls;  // By caller and callee.
  for (std::uint32_t i = 1; i < tree.nodes.size(); ++i) {
    const Node& node = tree.nodes[i];
    if (node.parent == 0 || node.total == 0 || is_callers_own(tree.frames[node.frame].kind)) continue;
    const std::uint32_t caller = position[of_frame[tree.nodes[node.parent].frame]],
                        callee = position[of_frame[node.frame]];
    if (caller != callee) calls[caller * count + callee].add(tree, i);
  }
  for (const auto& [key, sum] : calls) {
    const auto caller = static_cast<std::uint32_t>(key / count),
               callee = static_cast<std::uint32_t>(key % count);
    routines[caller].callees.push_back({callee, sum.time});
    routines[callee].callers.push_back({caller, sum.time});
  }
  for (Routine& routine : routines) {
    for (std::vector<Call>* ends : {&routine.callers, &routine.callees})
      std::ranges::sort(*ends, {}, [](const Call& call) { return std::pair(~call.time, call.routine); });
  }
  return routines;
}

std::vector<std::uint32_t> find_hot_path(const Tree& tree) {
  const auto frame_of = [&](std::uint32_t node) -> const Frame& {
    return tree.frames[tree.nodes[node].frame];
  };
  std::vector<std::uint32_t> path;
  std::uint32_t node = 1;
  while (node < tree.nodes.size() && frame_of(node).name == "[OpenMP idle]") node = tree.nodes[node].end;
  // A node's hottest child is the one right after it.
  for (; node < tree.nodes.size() && !is_callers_own(frame_of(node).kind); ++node) {
    const auto total = static_cast<double>(tree.nodes[node].total);
    if (!path.empty() &&
        (tree.nodes[node].parent != path.back() ||
         total < threshold::hot_callee * static_cast<double>(tree.nodes[path.back()].total) ||
         total < threshold::hot_path * static_cast<double>(tree.nodes[path.front()].total)))
      break;
    path.push_back(node);
  }
  const auto main =
      std::ranges::find_if(path, [&](std::uint32_t each) { return frame_of(each).name == "main"; });
  if (main != path.end()) return {main, path.end()};
  // A stripped program or a Python script has no `main`, and starts under these.
  const auto last_start = std::ranges::find_if(path.rbegin(), path.rend(), [&](std::uint32_t each) {
    return frame_of(each).name.starts_with("__libc_start");
  });
  if (last_start != path.rbegin()) path.erase(path.begin(), last_start.base());
  if (path.size() > 1 && frame_of(path.front()).name == "[Python]") path.erase(path.begin());
  return path;
}

}  // namespace ov::analysis
