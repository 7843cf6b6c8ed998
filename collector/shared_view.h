// A process's shared memory, as the collector sees it. The process can write anything there at any time, so
// sizes are copied once and checked, and every index is checked where it is used.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sampler/layout.h"

namespace ov::collector {

class SharedView {
 public:
  // Throws profile::Error if the file is not such a memory. Doesn't keep the descriptor.
  explicit SharedView(int descriptor);

  sampler::Header& header() const { return *reinterpret_cast<sampler::Header*>(tables_.get()); }
  const sampler::Geometry& geometry() const { return geometry_; }

  // False once the start of the header has been overwritten.
  bool is_intact() const {
    return header().version == sampler::layout_version && header().geometry == geometry_;
  }

  // The rows that are in use.
  std::span<const sampler::ModuleRecord> modules() const;
  std::span<const sampler::RegionRecord> regions() const;
  std::span<const sampler::Node> nodes() const;
  std::span<const sampler::NamedRegionRow> named_region_rows() const {
    return rows<sampler::NamedRegionRow>(geometry_.named_region_rows_offset(),
                                         header().named_region_rows_used, geometry_.named_region_rows);
  }
  std::span<const sampler::StepRow> step_rows() const {
    return rows<sampler::StepRow>(geometry_.step_rows_offset(), header().step_rows_used, geometry_.step_rows);
  }
  std::string_view names() const { return {tables_.get() + geometry_.names_offset(), geometry_.name_bytes}; }
  sampler::MpiHandles& mpi_handles() const {
    return *reinterpret_cast<sampler::MpiHandles*>(tables_.get() + geometry_.mpi_handles_offset());
  }
  // Maps any new ones.
  const std::vector<sampler::Slot*>& slots();

  std::string text(sampler::Text text) const;
  std::vector<std::string> list(sampler::Text text) const;

 private:
  struct Unmap {
    std::size_t size;
    void operator()(char* address) const { ::munmap(address, size); }
  };
  using Mapping = std::unique_ptr<char, Unmap>;

  template <class Row>
  std::span<const Row> rows(std::size_t offset, std::uint32_t used, std::uint32_t capacity) const {
    return {reinterpret_cast<const Row*>(tables_.get() + offset), std::min(used, capacity)};
  }

  sampler::Geometry geometry_{};
  Mapping tables_;
  std::vector<Mapping> slot_mappings_;
  std::vector<sampler::Slot*> slots_;
};

// Wakes a process that waits on a word of its shared memory.
void wake(const void* word);

}  // namespace ov::collector
