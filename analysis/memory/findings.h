// Findings about memory. Memory::processes holds their figures.
#pragma once

#include "analysis/findings/findings.h"

namespace ov::analysis {

struct MemoryGrowth {
  static constexpr std::string_view id = "memory_growth";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t process = 0;  // The one that grows fastest.
  bool has_others = false;
};

// 0 if too little of its memory is remote for a finding.
std::uint64_t remote_bytes_worth_moving(const ProcessMemory& process);

struct RemoteMemory {
  static constexpr std::string_view id = "remote_memory";
  static void find(const Model& model, Proposals& proposals);

  std::uint32_t process = 0;  // The one with most remote memory.
};

}  // namespace ov::analysis
