#include "sampler/segment.h"

namespace ov::sampler {

void Segment::create(char* memory, const Geometry& geometry) {
  header_ = reinterpret_cast<Header*>(memory);
  geometry_ = geometry;
  nodes_ = table<Node>(geometry.nodes_offset());
  text_used_ = 0;
  header_->version = layout_version;
  header_->geometry = geometry;
  header_->nodes_used = 1;
}

Text Segment::add_text(std::string_view text) {
  Text added{text_used_, static_cast<std::uint32_t>(text.size())};
  do {
    if (text.size() > geometry_.text_bytes - added.offset) return {added.offset, 0};
  } while (!text_used_.compare_exchange_weak(added.offset, added.offset + added.size));
  std::copy(text.begin(), text.end(), table<char>(geometry_.text_offset()) + added.offset);
  header_->text_used.fetch_add(added.size, std::memory_order_release);
  return added;
}

std::string_view Segment::text(Text text) const {
  if (text.offset > text_used_ || text.size > text_used_ - text.offset) return {};
  return {table<char>(geometry_.text_offset()) + text.offset, text.size};
}

std::uint32_t Segment::child_within(std::uint32_t limit, std::uint32_t parent, const Frame& frame,
                                    PrefetchList* prefetch_list) {
  std::atomic<std::uint32_t>* link = &nodes_[parent].child;
  std::uint64_t turns = mix(frame.location.bits());
  std::uint32_t added = 0;
  // The hash is one-to-one, so two locations part within 64 turns. More means that the links were
  // overwritten.
  for (int depth = 0; depth <= 64; ++depth, turns <<= 1) {
    std::uint32_t index = link->load(std::memory_order_acquire);
    if (index == 0) {
      if (added == 0) {
        if (header_->nodes_used.load(std::memory_order_relaxed) >= limit) return 0;
        added = header_->nodes_used.fetch_add(1, std::memory_order_relaxed);
        if (added >= geometry_.nodes) return 0;
        nodes_[added].location = frame.location;
        nodes_[added].function_offset = frame.function_offset;
        nodes_[added].parent = parent;
      }
      if (link->compare_exchange_strong(index, added, std::memory_order_acq_rel)) return added;
    }
    if (index >= geometry_.nodes) return 0;
    if (prefetch_list != nullptr) prefetch_list->add(&nodes_[index]);
    if (nodes_[index].location == frame.location) return index;
    link = &nodes_[index].sibling[turns >> 63];
  }
  return 0;
}

// The innermost OpenMP or named region above `node`, so that the sample still counts as its work. Otherwise
// the caller a few frames from the root, which is main or one of its callees.
std::uint32_t Segment::kept_caller(std::uint32_t node) const {
  constexpr std::uint32_t kept_depth = 5;
  std::uint32_t last_seen[kept_depth] = {};
  std::uint32_t depth = 0;
  // A parent is older than its child, unless the program has overwritten the tree.
  for (; node != 0 && node < geometry_.nodes && nodes_[node].parent < node; node = nodes_[node].parent) {
    if (nodes_[node].location.kind() == ContextKind::region) return node;
    last_seen[depth++ % kept_depth] = node;
  }
  return last_seen[depth < kept_depth ? 0 : depth % kept_depth];
}

std::uint32_t Segment::truncated_child(std::uint32_t known, const Frame& leaf) {
  const auto under = [&](std::uint32_t caller, std::uint32_t limit) {
    const std::uint32_t marker =
        child_within(limit, caller, {{ContextKind::truncated, CodeLocation::no_module, 0}, 0, 0});
    return marker == 0 ? 0 : child_within(limit, marker, leaf);
  };
  // The very last nodes go to leaves with no caller, of which there are only as many as sampled instructions.
  const std::uint32_t node = under(kept_caller(known), geometry_.nodes - geometry_.nodes / 16);
  return node != 0 ? node : under(0, geometry_.nodes);
}

}  // namespace ov::sampler
