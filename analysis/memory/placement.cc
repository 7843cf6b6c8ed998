// Compares the NUMA nodes that a process's memory lies on with those that its workers ran on.
//
// Nothing says which worker uses which page. But if half of the workers' time is on node 1 and all the memory
// is on node 0, then at least half of it is remote to whoever uses it, provided that the workers use equal
// parts. Memory that is spread as the workers are may still be remote, and that goes unseen.
#include "analysis/memory/sites.h"

namespace ov::analysis {
namespace {

std::uint32_t numa_node_of(const Host& host, std::uint32_t cpu) {
  const auto found =
      std::ranges::lower_bound(host.cpus, cpu, {}, [](const CpuLoad& load) { return load.hardware.cpu; });
  return found != host.cpus.end() && found->hardware.cpu == cpu ? found->hardware.numa_node : none;
}

struct NodeAmounts {
  std::map<std::uint32_t, double> by_node;
  double total = 0;

  void add(std::uint32_t node, std::uint64_t amount) {
    if (node == none) return;
    by_node[node] += static_cast<double>(amount);
    total += static_cast<double>(amount);
  }
  double share(std::uint32_t node) const {
    return by_node.contains(node) ? share_of(by_node.at(node), total) : 0;
  }
};

}  // namespace

std::optional<Placement> find_placement(const Model& model, const Process& process, const MemorySums& memory,
                                        const MemorySites& sites) {
  const Host& host = model.hosts[process.host];
  const auto is_on_another = [&](const CpuLoad& load) {
    return load.hardware.numa_node != host.cpus[0].hardware.numa_node;
  };
  if (std::ranges::none_of(host.cpus, is_on_another)) return std::nullopt;
  NodeAmounts bytes, time;
  for (const profile::MemoryHolder& holder : memory.holders)
    bytes.add(numa_node_of(host, holder.cpu), holder.bytes);
  for (const Thread& thread : process.threads.of(model.threads)) {
    for (const profile::CpuUse& use : thread.cpus)
      time.add(numa_node_of(host, use.cpu), thread.worker ? use.time : 0);
  }
  if (bytes.total == 0 || time.total == 0) return std::nullopt;

  Placement placement{.node = bytes.by_node.begin()->first};
  const auto beyond_share = [&](std::uint32_t node) { return bytes.share(node) - time.share(node); };
  for (const auto& [node, amount] : bytes.by_node) {
    placement.remote_pct += 100 * std::max(beyond_share(node), 0.0);
    if (beyond_share(node) > beyond_share(placement.node)) placement.node = node;
  }
  placement.remote_bytes = static_cast<std::uint64_t>(bytes.total * placement.remote_pct / 100);
  placement.memory_pct = 100 * bytes.share(placement.node);
  placement.workers_pct = 100 * time.share(placement.node);
  placement.site =
      leading_site(sites, memory, [&](const profile::MemoryHolder& holder) {
        const std::uint32_t node = numa_node_of(host, holder.cpu);
        const double own = node == placement.node ? 1 : 0;
        return node == none ? 0 : static_cast<double>(holder.bytes) * (own - time.share(placement.node));
      }).first;
  return placement;
}

}  // namespace ov::analysis
