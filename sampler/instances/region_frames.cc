#include "sampler/instances/region_frames.h"

#include "sampler/names/record.h"

namespace ov::sampler {
namespace {

// The frames of a begin call, as the stack had them: with no named region, and up to the OpenMP region or the
// cut that it hangs under.
class BeginPath {
 public:
  BeginPath(std::uint32_t node, const Segment& segment) : nodes_(segment.nodes()) {
    bool is_opener = false;
    std::uint32_t own_module = CodeLocation::no_module;
    // A parent is older than its child, unless the program has overwritten the tree.
    for (;
         node != 0 && node < segment.geometry().nodes && nodes_[node].parent < node && size_ < Path::capacity;
         node = nodes_[node].parent) {
      const CodeLocation location = nodes_[node].location;
      if (location.kind() != ContextKind::frame && !location.is_named_region()) break;
      // The innermost frames are the profiler's.
      if (own_module == CodeLocation::no_module) own_module = location.module();
      const bool is_own = size_ == 0 && location.module() == own_module;
      if (!is_own && !is_opener && !location.is_named_region()) innermost_first_[size_++] = node;
      is_opener = location.is_named_region();
    }
  }

  Frame from_root(std::uint32_t depth) const {
    const Node& node = nodes_[innermost_first_[size_ - 1 - depth]];
    return {.location = node.location, .function_offset = node.function_offset};
  }

  // How many of the first `limit` frames of `path` are the same calls as here.
  std::uint32_t shared_with(Path& path, std::uint32_t limit) const {
    std::uint32_t depth = 0;
    while (depth < std::min(limit, size_) &&
           from_root(depth).function() == path.from_root(depth).function()) {
      ++depth;
      // A function that has moved on is calling something else.
      if (from_root(depth - 1).location != path.from_root(depth - 1).location) break;
    }
    return depth;
  }

 private:
  const Node* nodes_;
  std::uint32_t size_ = 0;
  std::uint32_t innermost_first_[Path::capacity];
};

}  // namespace

void RegionFrames::erase(std::uint32_t position) {
  const std::uint32_t end = size_;
  while (size_ > position) pop();
  for (std::uint32_t later = position + 1; later < end; ++later) push(open_[later].name, open_[later].begin);
}

void RegionFrames::insert_each(Path& path, std::uint32_t first, std::uint32_t last,
                               const Segment& segment) const {
  // From the innermost region outwards, so that each stands at or above the one before it.
  std::uint32_t depth = path.size();
  for (std::uint32_t region = std::min(last, capacity); region-- > first;) {
    const BeginPath begin(open_[region].begin, segment);
    depth = begin.shared_with(path, depth);
    path.insert(depth > 0 ? depth - 1 : 0, {.location = region_location(open_[region].name)});
    if (depth > 0) path.insert(depth - 1, begin.from_root(depth - 1));
  }
}

}  // namespace ov::sampler
