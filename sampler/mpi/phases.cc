#include "sampler/mpi/phases.h"

#include <span>

namespace ov::sampler::mpi {

void mark_start(Header& header, Nanos time) {
  if (header.mpi_init == 0) {
    header.paused_at_mpi_init = header.pauses.total(time);
    header.mpi_init = time;
  }
  header.mpi_finalize = 0;
  header.phase = Phase::main;
}

void mark_end(Header& header, Nanos time) {
  if (header.phase != Phase::main) return;
  header.paused_at_mpi_finalize = header.pauses.total(time);
  header.mpi_finalize = time;
  header.phase = Phase::shutdown;
}

void LinkedMpi::watch_function(std::uint64_t address, std::uint64_t size, bool starts_mpi) {
  if (count_ < std::size(functions_)) functions_[count_++] = {address, size, starts_mpi};
}

const LinkedMpi::Function* LinkedMpi::function_on_path(const Segment& segment, std::uint32_t node) const {
  const Geometry& geometry = segment.geometry();
  const auto* const nodes = reinterpret_cast<const Node*>(reinterpret_cast<const char*>(&segment.header()) +
                                                          geometry.nodes_offset());
  // A parent is older than its child, unless the program has overwritten it.
  for (std::uint32_t child = geometry.nodes; node != 0 && node < child; node = nodes[child].parent) {
    const CodeLocation location = nodes[child = node].location;
    if (location.module() >= geometry.modules ||
        segment.modules()[location.module()].role != ModuleRole::executable)
      continue;
    for (const Function& function : std::span(functions_, count_)) {
      if (location.address() - function.address < function.size) return &function;
    }
  }
  return nullptr;
}

void LinkedMpi::notice(const Segment& segment, std::uint32_t thread, std::uint32_t node, Nanos time) {
  Header& header = segment.header();
  const Function* const function = function_on_path(segment, node);
  if (function != nullptr && function->starts_mpi) {
    last_seen_starting_ = time;
    starting_thread_ = thread + 1;
    return;
  }
  if (node != 0 && starting_thread_ == thread + 1) {
    starting_thread_ = 0;
    mark_start(header, last_seen_starting_);
  }
  if (function != nullptr) mark_end(header, time);
}

}  // namespace ov::sampler::mpi
