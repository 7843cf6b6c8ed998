// The process's own view of the shared memory. The sizes are a private copy, which no stray write can change.
#pragma once

#include <string_view>

#include "sampler/layout.h"
#include "sampler/prefetch_list.h"

namespace ov::sampler {

// The innermost frame of a stack, or one of its callers.
struct Frame {
  CodeLocation location;
  std::uint32_t function_offset;
  std::uint32_t node;  // Filled in once it is in the tree.
  std::uint64_t sp;    // Its locals lie between this stack pointer and its caller's.

  std::uint64_t function() const { return location.bits() - function_offset; }
};

class Segment {
 public:
  // `memory` is geometry.tables_size() zeroed bytes.
  void create(char* memory, const Geometry& geometry);

  bool exists() const { return header_ != nullptr; }
  Header& header() const { return *header_; }
  const Geometry& geometry() const { return geometry_; }
  ModuleRecord* modules() const { return table<ModuleRecord>(geometry_.modules_offset()); }
  RegionRecord* regions() const { return table<RegionRecord>(geometry_.regions_offset()); }
  const Node* nodes() const { return nodes_; }
  NamedRegionRow* named_region_rows() const {
    return table<NamedRegionRow>(geometry_.named_region_rows_offset());
  }
  StepRow* step_rows() const { return table<StepRow>(geometry_.step_rows_offset()); }
  MpiHandles& mpi_handles() const { return *table<MpiHandles>(geometry_.mpi_handles_offset()); }
  char* names() const { return table<char>(geometry_.names_offset()); }

  // Empty if it doesn't fit. Any thread may add one. Those added in a row are adjacent, if no other does.
  Text add_text(std::string_view text);
  std::string_view text(Text text) const;

  // Finds or adds a child, from any number of threads and without a lock. Returns 0 if the tree is full: the
  // last eighth of the nodes is kept for truncated_child.
  std::uint32_t child(std::uint32_t parent, const Frame& frame, PrefetchList* prefetch_list = nullptr) {
    return child_within(geometry_.nodes - geometry_.nodes / 8, parent, frame, prefetch_list);
  }
  // For a stack that the tree has no room for. `known` is the node for as much of it as the tree has, and
  // `leaf` is its innermost frame. Returns a node for "first few callers > [truncated] > leaf", so that the
  // function keeps its own time. Returns 0 if even that doesn't fit.
  std::uint32_t truncated_child(std::uint32_t known, const Frame& leaf);
  // Past this, recursion is folded, since each way through it would take nodes of its own.
  bool crowded() const { return header_->nodes_used.load(std::memory_order_relaxed) > geometry_.nodes / 16; }

  void count(Loss loss) const {
    header_->losses[static_cast<int>(loss)].fetch_add(1, std::memory_order_relaxed);
  }

 private:
  std::uint32_t child_within(std::uint32_t limit, std::uint32_t parent, const Frame& frame,
                             PrefetchList* prefetch_list = nullptr);
  std::uint32_t kept_caller(std::uint32_t node) const;

  template <class Row>
  Row* table(std::size_t offset) const {
    return reinterpret_cast<Row*>(reinterpret_cast<char*>(header_) + offset);
  }

  Header* header_;
  Node* nodes_;
  Geometry geometry_;
  std::atomic<std::uint32_t> text_used_;
};

inline std::uint64_t mix(std::uint64_t word) {
  return word * 0x9e3779b97f4a7c15;
}

}  // namespace ov::sampler
