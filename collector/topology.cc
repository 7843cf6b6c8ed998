#include "collector/topology.h"

#include <hwloc.h>
#include <sys/utsname.h>

#include <memory>

namespace ov::collector {
namespace {

std::uint32_t ancestor_index(hwloc_topology_t topology, hwloc_obj_type_t type, hwloc_obj_t cpu) {
  const hwloc_obj* const ancestor = hwloc_get_ancestor_obj_by_type(topology, type, cpu);
  return ancestor != nullptr ? ancestor->logical_index : profile::none;
}

// NUMA nodes hang beside the tree, not in it.
std::uint32_t numa_index(hwloc_topology_t topology, hwloc_obj_t cpu) {
  const int os_index = hwloc_bitmap_first(cpu->nodeset);
  const hwloc_obj* const node =
      os_index < 0 ? nullptr : hwloc_get_numanode_obj_by_os_index(topology, os_index);
  return node != nullptr ? node->logical_index : profile::none;
}

}  // namespace

profile::Topology read_topology() {
  utsname system{};
  ::uname(&system);
  profile::Topology result{.host = system.nodename, .architecture = system.machine, .kernel = system.release};

  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return result;
  const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner(topology,
                                                                                 hwloc_topology_destroy);
  hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
  hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  // That component visits every CPU in turn, which would disturb the job.
  hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
  if (hwloc_topology_load(topology) != 0) return result;

  result.memory_bytes = hwloc_get_root_obj(topology)->total_memory;
  for (hwloc_obj_t cpu = nullptr;
       (cpu = hwloc_get_next_obj_by_type(topology, HWLOC_OBJ_PU, cpu)) != nullptr;) {
    result.cpus.push_back(
        {cpu->os_index, ancestor_index(topology, HWLOC_OBJ_CORE, cpu), numa_index(topology, cpu),
         ancestor_index(topology, HWLOC_OBJ_PACKAGE, cpu),
         hwloc_bitmap_isset(hwloc_topology_get_allowed_cpuset(topology), cpu->os_index) != 0});
    for (hwloc_obj_t object = cpu; object != nullptr && result.cpu_model.empty(); object = object->parent) {
      if (const char* const model = hwloc_obj_get_info_by_name(object, "CPUModel")) result.cpu_model = model;
      // Linux gives an Arm processor no name, only these numbers.
      const char* const maker = hwloc_obj_get_info_by_name(object, "CPUImplementer");
      const char* const part = hwloc_obj_get_info_by_name(object, "CPUPart");
      if (result.cpu_model.empty() && maker != nullptr && part != nullptr) {
        result.cpu_model = std::string("implementer ") + maker + ", part " + part;
      }
    }
  }
  return result;
}

}  // namespace ov::collector
