#include "collector/loops/processor_facts.h"

#include <sys/prctl.h>

#include <algorithm>
#include <bit>
#include <fstream>

#include "collector/clock.h"
#include "collector/events/processor.h"

#if defined(__x86_64__)
#include "collector/loops/processor_x86_64.h"
#else
#include "collector/loops/processor_aarch64.h"
#endif

namespace ov::collector {
namespace {

profile::Table<profile::Cache> read_caches() {
  profile::Table<profile::Cache> caches;
  for (int index = 0;; ++index) {
    const std::string folder = "/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index) + '/';
    profile::Cache cache;
    std::string type, sharers;
    if (!(std::ifstream(folder + "level") >> cache.level)) return caches;
    std::ifstream(folder + "type") >> type;
    std::ifstream(folder + "size") >> cache.bytes;
    std::ifstream(folder + "shared_cpu_map") >> sharers;
    cache.bytes *= 1024;
    for (const char digit : sharers)
      cache.cpus += std::popcount(std::strtoul(std::string(1, digit).c_str(), nullptr, 16));
    if (type != "Instruction" && cache.bytes > 0) caches.push_back(cache);
  }
}

}  // namespace

void ClockRate::measure() {
  constexpr int rounds = 400;
  Nanos best = ~Nanos{0};
  // The quickest of a few tries has met no interrupt.
  for (int attempt = 0; attempt < 3; ++attempt) {
    const Nanos start = now();
    run_additions(rounds);
    best = std::min(best, now() - start);
  }
  if (best > 0) measured_.push_back(1e9 * rounds * additions_in_a_round / static_cast<double>(best));
}

std::optional<double> ClockRate::hz() const {
  if (measured_.empty()) return std::nullopt;
  std::vector<double> ordered = measured_;
  std::ranges::sort(ordered);
  // A core that has just woken may not be up to speed, so low figures are the less trustworthy.
  return ordered[ordered.size() * 2 / 3];
}

unsigned sve_vector_bytes() {
  const int state = ::prctl(PR_SVE_GET_VL);
  return state > 0 ? state & PR_SVE_VL_LEN_MASK : 0;
}

profile::Processor read_processor_facts(const ClockRate& clock) {
  auto cpu = first_cpu_fields("/proc/cpuinfo");
  const auto number = [&](const char* name) {
    return static_cast<std::uint32_t>(std::strtoul(cpu[name].c_str(), nullptr, 0));
  };
  const bool is_arm = cpu.contains("CPU part");
  return {.vendor = is_arm ? "arm" : cpu["vendor_id"],
          .family = number(is_arm ? "CPU implementer" : "cpu family"),
          .model = number(is_arm ? "CPU part" : "model"),
          .vector_bits = std::max(fixed_vector_bits(), 8 * sve_vector_bytes()),
          .clock_hz = clock.hz(),
          .caches = read_caches()};
}

}  // namespace ov::collector
