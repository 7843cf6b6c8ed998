// The tables of Model::workers, and that of the waiting in OpenMP regions. They hold most findings' figures.
#pragma once

#include "analysis/model.h"
#include "report/table.h"

namespace ov::report {

// A host, one of its processes, or one of that process's threads.
struct WorkerRow {
  std::uint32_t host = 0;
  const analysis::ProcessTime* process = nullptr;
  const analysis::ThreadTime* thread = nullptr;
};
TableOf<WorkerRow> worker_times_table(const analysis::Model& model);

// One of Workers' three lists, or under it one of its entries.
struct KernelEntryRow {
  std::string_view column;  // Of worker_times_table, whose time the list explains.
  std::string_view state;
  const analysis::KernelEntries* list = nullptr;
  const analysis::KernelEntry* entry = nullptr;
};
TableOf<KernelEntryRow> kernel_entries_table(const analysis::Model& model);

Table time_parts_table(const analysis::Model& model);
Table crowded_cpus_table(const analysis::Model& model);
Table rank_times_table(const analysis::Model& model);
// A row's item is its index in OpenMp::regions.
TableOf<std::uint32_t> region_waits_table(const analysis::Model& model);

// The category that has over half of a thread's time, or nothing.
std::string main_category(const analysis::Model& model, const analysis::Thread& thread);

}  // namespace ov::report
