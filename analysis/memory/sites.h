// Gathers the call paths that hold memory into the application's lines.
#pragma once

#include <map>

#include "analysis/steps.h"

namespace ov::analysis {

struct MemorySites {
  std::vector<MemorySite> sites;                   // Largest first.
  std::map<std::uint32_t, std::uint32_t> of_path;  // For each holder's path, its index in `sites`.
};

MemorySites gather_memory_sites(const Model& model, const Inputs& in);

// The site with the largest positive sum of `amount(holder)`, and that sum. `none` if there is none.
std::pair<std::uint32_t, double> leading_site(
    const MemorySites& sites, const MemorySums& memory,
    const std::function<double(const profile::MemoryHolder&)>& amount);

// Nothing unless the process's host has several NUMA nodes, and both its memory's and its workers' are known.
std::optional<Placement> find_placement(const Model& model, const Process& process, const MemorySums& memory,
                                        const MemorySites& sites);

}  // namespace ov::analysis
