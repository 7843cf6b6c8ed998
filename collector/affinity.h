#pragma once

#include <sched.h>

#include <bitset>

namespace ov::collector {

// Laid out as the kernel's masks are.
using CpuSet = std::bitset<4096>;

inline CpuSet own_cpus() {
  CpuSet cpus;
  ::sched_getaffinity(0, sizeof cpus, reinterpret_cast<cpu_set_t*>(&cpus));
  return cpus;
}

// Moves the calling thread to the CPUs that are not busy or, if it may use none of those, to all.
inline void stay_off(const CpuSet& busy) {
  for (const CpuSet& cpus : {~busy, ~CpuSet()}) {
    if (::sched_setaffinity(0, sizeof cpus, reinterpret_cast<const cpu_set_t*>(&cpus)) == 0) return;
  }
}

}  // namespace ov::collector
