// The parts of the MPI step that rest on counted calls rather than on samples.
#pragma once

#include "analysis/steps.h"

namespace ov::analysis {

// Adds the counts to the sampled calls and their sites, and adds the calls and sites that were never sampled.
// `calls` is by their number in CodeTable::mpi_calls. Returns the counts of all calls together.
std::optional<CountedCalls> add_counted_calls(std::map<std::uint32_t, MpiCall>& calls, const Inputs& in);

struct Delays {
  std::vector<Delay> by_function;  // Largest first.
  std::optional<Micros> for_cpu;
};

// Charges that much waiting to the functions that caused it, and to ranks that had no CPU.
Delays find_delays(const Model& model, const Inputs& in, std::uint64_t waiting_nanos);

// The MPI function that a path ends in, as an index into CodeTable::mpi_calls.
std::uint32_t call_at_end(const ProfileAggregate& aggregate, std::uint32_t path);

}  // namespace ov::analysis
