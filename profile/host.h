// What a collector records about its host, beside the processes.
#pragma once

#include <string>

#include "profile/loops/hot_loop.h"
#include "profile/names.h"
#include "profile/process.h"

namespace ov::profile {

// A hardware thread: `cpu` is the kernel's number, and the others are hwloc's logical indexes, or `none`.
struct Cpu {
  std::uint32_t cpu = 0;
  std::uint32_t core = none;
  std::uint32_t numa_node = none;
  std::uint32_t package = none;
  bool allowed = true;  // False where the job's control group excludes it.

  static void fields(auto& self, auto&& field) {
    field(1, self.cpu, Differences{});
    field(2, self.core, Differences{});
    field(3, self.numa_node);
    field(4, self.package);
    field(5, self.allowed);
  }
  bool operator==(const Cpu&) const = default;
};

struct Topology {
  std::string host;
  std::string architecture;
  std::string kernel;
  std::string cpu_model;
  std::uint64_t memory_bytes = 0;
  Table<Cpu> cpus;

  static void fields(auto& self, auto&& field) {
    field(1, self.host);
    field(2, self.architecture);
    field(3, self.kernel);
    field(4, self.cpu_model);
    field(5, self.memory_bytes);
    field(6, self.cpus);
  }
  bool operator==(const Topology&) const = default;
};

// Written when a collector's last process has ended. A host has several if the job used it several times, and
// none if the job was killed with its collector.
struct Collection {
  std::string host;
  std::uint32_t pid = 0;
  std::vector<Timing> timings;
  std::vector<std::string> warnings;
  std::vector<ModuleNames> names;
  std::optional<HostLoops> loops;

  static void fields(auto& self, auto&& field) {
    field(1, self.host);
    field(2, self.pid);
    field(3, self.timings);
    field(4, self.warnings);
    field(5, self.names);
    field(10, self.loops);
  }
  bool operator==(const Collection&) const = default;
};

}  // namespace ov::profile
