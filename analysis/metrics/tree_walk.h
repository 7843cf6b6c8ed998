#pragma once

#include <numeric>
#include <span>

#include "analysis/model/basics.h"

namespace ov::analysis {

// The children of each node of a tree whose root is node 0, in two words a node.
class ChildLists {
 public:
  // `parent_of(node)` gives `none` for a node to leave out.
  ChildLists(std::uint32_t nodes, const auto& parent_of) : first_(nodes + 2) {
    for (std::uint32_t node = 1; node < nodes; ++node) {
      if (const std::uint32_t parent = parent_of(node); parent != none) ++first_[parent + 2];
    }
    std::partial_sum(first_.begin(), first_.end(), first_.begin());
    children_.resize(first_.back());
    for (std::uint32_t node = 1; node < nodes; ++node) {
      if (const std::uint32_t parent = parent_of(node); parent != none)
        children_[first_[parent + 1]++] = node;
    }
  }

  std::span<std::uint32_t> of(std::uint32_t node) {
    return std::span(children_).subspan(first_[node], first_[node + 1] - first_[node]);
  }
  std::size_t size() const { return children_.size() + 1; }

  // Calls `enter(node)` and `leave(node)` in depth-first order, without recursion.
  void walk(const auto& enter, const auto& leave) const {
    std::vector<std::pair<std::uint32_t, std::uint32_t>> stack{
        {0, 0}};  // A node, and its next child's index.
    enter(0);
    while (!stack.empty()) {
      const auto [node, next] = stack.back();
      if (next == first_[node + 1]) {
        leave(node);
        stack.pop_back();
      } else {
        ++stack.back().second;
        enter(children_[next]);
        stack.emplace_back(children_[next], first_[children_[next]]);
      }
    }
  }

 private:
  std::vector<std::uint32_t> first_;  // By node, into children_.
  std::vector<std::uint32_t> children_;
};

}  // namespace ov::analysis
