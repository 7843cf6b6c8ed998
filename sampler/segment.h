// The process's own view of the shared memory. The sizes are a private copy, which no stray write can change.
#pragma once

#include <string_view>

#include "sampler/layout.h"
#include "sampler/prefetch_list.h"

namespace ov::sampler {

// The innermost frame of a stack, or one of its callers.
struct Frame {
  CodeLocation place;
  std::uint32_t function_offset;
  std::uint32_t node;  // Filled in once it is in the tree.

  std::uint64_t function() const { return place.bits() - function_offset; }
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

  // Empty if it doesn't fit. Texts added in a row are adjacent. Not for two threads at once.
  Text add_text(std::string_view text);
  std::string_view text(Text text) const;

  // Finds or adds a child, from any number of threads and without a lock. Returns 0 if the tree is full.
  std::uint32_t child(std::uint32_t parent, const Frame& frame, PrefetchList* prefetch_list = nullptr);
  // Past this, recursion is folded, since each way through it would take nodes of its own.
  bool crowded() const { return header_->nodes_used.load(std::memory_order_relaxed) > geometry_.nodes / 16; }

  void count(Loss loss) const {
    header_->losses[static_cast<int>(loss)].fetch_add(1, std::memory_order_relaxed);
  }

 private:
  template <class Row>
  Row* table(std::size_t offset) const {
    return reinterpret_cast<Row*>(reinterpret_cast<char*>(header_) + offset);
  }

  Header* header_;
  Node* nodes_;
  Geometry geometry_;
  std::uint32_t text_used_;
};

inline std::uint64_t mix(std::uint64_t word) {
  return word * 0x9e3779b97f4a7c15;
}

}  // namespace ov::sampler
