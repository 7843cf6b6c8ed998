// What follows from a hot loop's stored code and accesses alone.
#pragma once

#include "analysis/loops/stored_loops.h"

namespace ov::analysis {

inline bool is_on_hot_path(const profile::LoopInstruction& instruction) {
  return instruction.frequency <= Frequency::usually;
}

// Of an iteration of the machine loop.
OperationCounts count_operations(const StoredLoop& stored);

// Fills in `unrolled` up to `obstacle`.
void describe_work(const StoredLoop& stored, HotLoop& loop);

// Fills in `accesses` up to `better_inner_loop`, and `memory_cycles`. `workers` ran on the host at once.
void describe_accesses(const Model& model, const StoredLoop& stored, std::uint32_t workers,
                       std::uint32_t host_cpus, HotLoop& loop);

// From its bound, its measured cycles and its accesses.
std::optional<LoopLimit> limit_of(const HotLoop& loop);

// As with page faults. No change to the loop's instructions shortens that time.
inline bool is_mostly_in_kernel(const CodeFigures& figures) {
  return figures.amount(Metric::kernel) > figures.amount(Metric::user);
}

}  // namespace ov::analysis
