// The tables of the memory view.
#pragma once

#include "analysis/model.h"
#include "report/table.h"

namespace ov::report {

// A site, or one of its call paths.
struct MemorySiteRow {
  const analysis::MemorySite* site = nullptr;
  const analysis::MemoryPath* path = nullptr;
};

// A host, or one of its processes.
struct MemoryUseRow {
  std::uint32_t host = 0;
  std::uint32_t process = analysis::none;
};

TableOf<MemorySiteRow> memory_sites_table(const analysis::Model& model);
// If `is_brief`, a large job's tables keep only the rows that matter most, and say so.
TableOf<MemoryUseRow> memory_use_table(const analysis::Model& model, bool is_brief);
// Their items are indexes into Model::processes.
TableOf<std::uint32_t> memory_growth_table(const analysis::Model& model, bool is_brief);
TableOf<std::uint32_t> memory_placement_table(const analysis::Model& model, bool is_brief);

// "history (leak.c:18)", for an index into Memory::sites.
std::string memory_site_text(const analysis::Model& model, std::uint32_t site);

// The sentences that open the verdict of a job that ran out of memory. Empty for any other.
std::string out_of_memory_text(const analysis::Model& model);

}  // namespace ov::report
