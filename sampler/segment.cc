#include "sampler/segment.h"

#include <cstring>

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
  if (text.size() > geometry_.text_bytes - text_used_) return {text_used_, 0};
  const Text added{text_used_, static_cast<std::uint32_t>(text.size())};
  std::memcpy(table<char>(geometry_.text_offset()) + added.offset, text.data(), text.size());
  text_used_ += added.size;
  header_->text_used.store(text_used_, std::memory_order_release);
  return added;
}

std::string_view Segment::text(Text text) const {
  if (text.offset > text_used_ || text.size > text_used_ - text.offset) return {};
  return {table<char>(geometry_.text_offset()) + text.offset, text.size};
}

std::uint32_t Segment::child(std::uint32_t parent, const Frame& frame, PrefetchList* prefetch_list) {
  std::atomic<std::uint32_t>* link = &nodes_[parent].child;
  std::uint64_t turns = mix(frame.place.bits());
  std::uint32_t added = 0;
  // The hash is one-to-one, so two places part within 64 turns. More means that the links were overwritten.
  for (int depth = 0; depth <= 64; ++depth, turns <<= 1) {
    std::uint32_t index = link->load(std::memory_order_acquire);
    if (index == 0) {
      if (added == 0) {
        if (header_->nodes_used.load(std::memory_order_relaxed) >= geometry_.nodes) return 0;
        added = header_->nodes_used.fetch_add(1, std::memory_order_relaxed);
        if (added >= geometry_.nodes) return 0;
        nodes_[added].place = frame.place;
        nodes_[added].function_offset = frame.function_offset;
        nodes_[added].parent = parent;
      }
      if (link->compare_exchange_strong(index, added, std::memory_order_acq_rel)) return added;
    }
    if (index >= geometry_.nodes) return 0;
    if (prefetch_list != nullptr) prefetch_list->add(&nodes_[index]);
    if (nodes_[index].place == frame.place) return index;
    link = &nodes_[index].sibling[turns >> 63];
  }
  return 0;
}

}  // namespace ov::sampler
