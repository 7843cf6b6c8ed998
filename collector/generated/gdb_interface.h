// GDB's JIT interface: the process keeps a list of small ELF images, which starts at __jit_debug_descriptor.
// LLVM fills it by default, for Numba among others. The GDB manual has it under "JIT Compilation Interface".
#pragma once

#include <set>

#include "collector/generated/code_map.h"
#include "collector/procfs.h"

namespace ov::collector {

class GdbInterface {
 public:
  // Adds the images that are new since the last call. Needs the right to read the process's memory.
  void read(const ProcessFolder& process, std::string_view mappings, CodeMap& code);

 private:
  void find_descriptors(const ProcessFolder& process, std::string_view mappings);

  std::set<std::string, std::less<>> examined_;               // Lines of /proc/PID/maps.
  std::vector<std::uint64_t> descriptors_;                    // Each copy of LLVM has its own.
  std::set<std::pair<std::uint64_t, std::uint64_t>> images_;  // By address and size.
};

}  // namespace ov::collector
