// How much memory is counted more than once when the resident sizes of a host's processes are added up.
//
// The kernel's own answer (PSS, in smaps) walks every page of a process while it holds that process's memory
// lock. This looks at a few hundred pages instead, and at the same ones in each process: every n-th page of
// each mapped file, by its offset in that file.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace ov::collector {

struct SharingProcess {
  std::string folder;  // In /proc, with its last slash.
  // The same for a process and the children that it has forked, which share private pages at equal addresses
  // until they write to them. 0 for a process with no such relative.
  std::uint64_t family = 0;
};

// For each process, the bytes that are resident in it and in one that comes earlier in the list.
std::vector<std::uint64_t> find_repeated_bytes(const std::vector<SharingProcess>& processes);

}  // namespace ov::collector
