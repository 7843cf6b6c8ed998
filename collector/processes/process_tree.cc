#include "collector/processes/process_tree.h"

#include <utility>

namespace ov::collector {
namespace {

constexpr int most_unprofiled_ancestors = 16;

Nanos time_beyond(Nanos total, Nanos counted) {
  return total - std::min(total, counted);
}

}  // namespace

ProcessTree::Node& ProcessTree::node_with_ancestors(int pid, int depth) {
  const auto [entry, is_new] = nodes_.try_emplace(pid);
  Node& node = entry->second;
  if (const int parent = is_new && depth < most_unprofiled_ancestors ? find_parent_(pid) : 0; parent > 1) {
    node_with_ancestors(parent, depth + 1);
    set_parent(pid, node, parent);
  }
  return node;
}

void ProcessTree::set_parent(int pid, Node& node, int parent) {
  if (const auto former = nodes_.find(node.parent); former != nodes_.end())
    former->second.children.erase(pid);
  node.parent = parent == pid ? 0 : parent;
  if (node.parent > 0) node_with_ancestors(parent).children.insert(pid);
}

Nanos ProcessTree::begin(int pid, int parent, Nanos clock, std::uint64_t rank) {
  // The id has been reused if its last process exited, or had used more CPU time than this one has.
  if (const auto last = nodes_.find(pid);
      last != nodes_.end() && (last->second.add_exit_cpu || last->second.own_counted > clock)) {
    const auto its_parent = nodes_.find(last->second.parent);
    remove(pid, its_parent == nodes_.end() ? nullptr : &its_parent->second, std::nullopt);
  }
  Node& node = nodes_[pid];
  set_parent(pid, node, parent);
  if (std::exchange(node.is_excluded, false)) node.own_counted = clock;
  node.state = State::sampled;
  node.rank = rank;
  node.children_by_kernel.reset();
  return node.own_counted;
}

void ProcessTree::end(int pid, Ending ending) {
  Node& node = nodes_[pid];
  node.state = State::ended;
  node.own_counted = ending.clock;
  node.children_by_kernel = ending.children;
  node.add_exit_cpu = std::move(ending.add_exit_cpu);
  changed_.insert(pid);
}

std::uint64_t ProcessTree::rank_of(int pid) const {
  const auto found = nodes_.find(pid);
  return found == nodes_.end() ? 0 : found->second.rank;
}

void ProcessTree::exclude(int pid) {
  node_with_ancestors(pid).is_excluded = true;
}

void ProcessTree::set_recorded_share(int pid, double share) {
  nodes_[pid].recorded_share = share;
}

void ProcessTree::note_clock(int pid, Nanos clock) {
  const auto found = nodes_.find(pid);
  if (found == nodes_.end()) return;
  found->second.own_latest = clock;
  changed_.insert(pid);
}

void ProcessTree::note_wait(int parent, int child, Nanos total) {
  nodes_[parent].waits.push_back({child, total});
  changed_.insert(parent);
}

void ProcessTree::reconcile() {
  for (const int pid : std::exchange(changed_, {})) {
    const auto found = nodes_.find(pid);
    if (found == nodes_.end()) continue;
    // Held apart while its descendants are removed, so that false parent ids can't lead back to it.
    auto held = nodes_.extract(found);
    Node& node = held.mapped();
    count_children(node);
    if (node.state == State::ended) count_own(node, node.own_latest);
    if (!node.waits.empty()) changed_.insert(pid);
    nodes_.insert(std::move(held));
  }
}

void ProcessTree::count_children(Node& node) {
  const auto is_sampled = [&](int pid) {
    const auto found = nodes_.find(pid);
    return found != nodes_.end() && found->second.state == State::sampled;
  };
  for (const Wait& wait : std::exchange(node.waits, {})) {
    if (is_sampled(wait.child)) {
      // The child is dead, and the collector will notice that in its next round.
      node.waits.push_back(wait);
    } else if (nodes_.contains(wait.child)) {
      remove(wait.child, &node, wait.total);
    } else {
      add_unsampled(node, wait.total);
      node.children_counted += wait.total;
    }
  }
  if (node.state == State::sampled || !node.waits.empty()) return;

  // system(), pclose() and waitid() wait with no word to us. Their children are in the kernel's total.
  for (const int child : std::set(node.children)) {
    if (!is_sampled(child)) remove(child, &node, std::nullopt);
  }
  if (!node.children_by_kernel) return;
  if (!node.has_unknown_child_total)
    add_unsampled(node, time_beyond(*node.children_by_kernel, node.children_counted));
  // After exec, an unsampled program may have waited for more children.
  node.children_counted = node.add_exit_cpu ? *node.children_by_kernel
                                            : std::max(*node.children_by_kernel, node.children_counted);
  node.has_unknown_child_total = false;
}

void ProcessTree::count_own(Node& node, Nanos clock) {
  const Nanos more = time_beyond(clock, node.own_counted);
  node.own_counted += more;
  if (more == 0 || node.is_excluded) return;
  node.add_exit_cpu ? node.add_exit_cpu(more) : add_unsampled(node, more);
}

void ProcessTree::remove(int pid, Node* parent, std::optional<Nanos> total) {
  auto held = nodes_.extract(pid);
  if (parent != nullptr) parent->children.erase(pid);
  if (!held) return;
  Node& node = held.mapped();
  set_parent(pid, node, 0);
  if (node.state == State::unprofiled && parent != nullptr) node.recorded_share = parent->recorded_share;
  count_children(node);
  count_own(node, node.own_latest);
  if (total && !node.has_unknown_child_total) count_own(node, time_beyond(*total, node.children_counted));
  if (parent == nullptr) return;
  parent->children_counted += total.value_or(node.own_counted + node.children_counted);
  if (!total && (node.is_excluded || node.has_unknown_child_total)) parent->has_unknown_child_total = true;
}

void ProcessTree::add_unsampled(const Node& node, Nanos time) {
  if (!node.is_excluded) unsampled_ += static_cast<Nanos>(node.recorded_share * static_cast<double>(time));
}

}  // namespace ov::collector
