#include "collector/events/processor.h"

#include <fnmatch.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "base/text.h"
#include "collector/events/catalogue.h"
#include "collector/loops/processor_facts.h"
#include "job/kernel.h"

namespace ov::collector {
namespace {

namespace fs = std::filesystem;

// Emerald Rapids has the core of Sapphire Rapids. Bergamo and Siena (models 160 to 175) have that of Genoa.
constexpr std::pair<const char*, const char*> same_cores[] = {
    {"GenuineIntel-6-207", "spr"},
    {"AuthenticAMD-25-16[0-9]", "amd64_fam19h_zen4"},
    {"AuthenticAMD-25-17[0-5]", "amd64_fam19h_zen4"}};

// Of the kernel's event sources, only those of cores list `cpus`.
std::vector<std::uint32_t> core_pmu_types(const fs::path& devices) {
  std::vector<std::uint32_t> types;
  std::error_code absent;
  for (const fs::directory_entry& device : fs::directory_iterator(devices, absent)) {
    std::uint32_t type = 0, first_cpu = 0;
    if (std::ifstream(device.path() / "cpus") >> first_cpu && std::ifstream(device.path() / "type") >> type)
      types.push_back(type);
  }
  std::ranges::sort(types);
  return types;
}

}  // namespace

std::map<std::string, std::string> first_cpu_fields(const fs::path& cpuinfo) {
  std::map<std::string, std::string> fields;
  std::ifstream file(cpuinfo);
  for (std::string line; std::getline(file, line) && !line.empty();) {
    if (const std::size_t colon = line.find(": "); colon != std::string::npos) {
      fields[line.substr(0, line.find_first_of("\t:"))] = line.substr(colon + 2);
    }
  }
  return fields;
}

Processor describe_processor(const fs::path& root, std::vector<std::string> pmus) {
  auto cpu = first_cpu_fields(root / "proc/cpuinfo");
  const bool is_arm = cpu.contains("CPU part");
  Processor processor{std::move(pmus), core_pmu_types(root / "sys/bus/event_source/devices"), is_arm};
  if (processor.core_types.size() < 2) processor.core_types.clear();
  processor.is_amd_zen = cpu["vendor_id"] == "AuthenticAMD" && parse_integer<int>(cpu["cpu family"]) >= 0x17;
  processor.kernel_version = job::kernel_version();
  processor.is_known = !processor.names.empty();
  if (!processor.is_known) {
    processor.names = {is_arm ? cpu["CPU implementer"] + '-' + cpu["CPU part"]
                              : cpu["vendor_id"] + '-' + cpu["cpu family"] + '-' + cpu["model"]};
    for (const auto& [pattern, pmu] : same_cores) {
      if (fnmatch(pattern, processor.names[0].c_str(), 0) == 0) processor.same_core_as = pmu;
    }
  }
  return processor;
}

Processor this_processor() {
  Processor processor = describe_processor("/", core_pmus());
  if (const unsigned bytes = sve_vector_bytes(); bytes > 0) processor.sve_bits = 8 * bytes;
  return processor;
}

}  // namespace ov::collector
