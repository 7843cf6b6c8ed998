// Names the stacks of the collectors' records as the call tree would, with the runtimes folded.
#pragma once

#include <map>

#include "analysis/now/now_model.h"
#include "analysis/steps.h"

namespace ov::analysis {

// What a thread's innermost frames show.
struct StackFacts {
  std::uint32_t stack = 0;     // Into Now::stacks.
  std::uint32_t location = 0;  // Into Now::locations.
  std::uint32_t depth = 0;     // How many contexts from the root decide the names.
  bool is_known = false;
  bool is_in_mpi = false;
  bool is_mpi_progress = false;  // MPI's own thread.
  bool is_in_openmp = false;
  bool is_idle = false;  // Between OpenMP regions, or waiting for Python's lock.
  bool is_file_access = false;
  bool is_in_libraries = false;  // It is complete, and has no frame of the executable's or of Python code.
};

class NowStacks {
 public:
  // Adds to now.stacks and now.locations as it is asked. All three must outlive it.
  NowStacks(const CodeTable& known, const std::vector<profile::Now>& records, Now& now);

  const StackFacts& facts(std::size_t record, std::uint32_t context, ThreadState state);

 private:
  std::vector<std::string> names_of(std::uint32_t node) const;
  std::uint32_t shown_node(std::uint32_t path, ThreadState state) const;
  StackFacts describe(std::uint32_t path, ThreadState state);

  Now& now_;
  CodeTable code_;
  std::optional<ProfileAggregate> aggregate_;
  std::vector<std::vector<std::uint32_t>> paths_;  // By record and context.
  CallTree tree_;
  std::map<std::pair<std::uint32_t, ThreadState>, StackFacts> facts_;
  std::map<std::vector<std::string>, std::uint32_t> stack_numbers_;
  std::map<NowLocation, std::uint32_t> location_numbers_;
};

}  // namespace ov::analysis
