#pragma once

#include <vector>

#include "sampler/segment.h"

namespace ov::sampler {

// The shared tables, in ordinary memory.
struct PrivateSegment {
  explicit PrivateSegment(std::uint32_t nodes, std::uint32_t io_entries = 0)
      : geometry{.text_bytes = 8192 + 32 * io_entries,
                 .modules = 64,
                 .regions = 8,
                 .nodes = nodes,
                 .log_words = 200,
                 .slots = 1,
                 .name_bytes = 8192,
                 .io_entries = io_entries},
        memory(geometry.tables_size() / sizeof(Line)) {
    segment.create(memory[0].bytes, geometry);
  }

  const Node& node(std::uint32_t index) const {
    return reinterpret_cast<const Node*>(reinterpret_cast<const char*>(memory.data()) +
                                         geometry.nodes_offset())[index];
  }

  struct alignas(64) Line {
    char bytes[64];
  };
  Geometry geometry;
  std::vector<Line> memory;
  Segment segment;
};

}  // namespace ov::sampler
