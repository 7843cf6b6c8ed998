// What decides which events suit a host.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace ov::collector {

struct Processor {
  // libpfm4's, one for each kind of core; else "VENDOR-FAMILY-MODEL" or "IMPLEMENTER-PART" of /proc/cpuinfo.
  std::vector<std::string> names;
  // The perf type of each kind of core of a hybrid processor. Empty for any other.
  std::vector<std::uint32_t> core_types;
  bool cores_share_codes = false;  // As Arm's do. One code may mean two things to Intel's two kinds.
  unsigned sve_bits = 128;
  bool is_known = true;  // To libpfm4. If not, only generic and raw events can be named.
  // libpfm4's name for an older processor with the same core and events, if it doesn't know this one.
  std::string same_core_as;
  bool is_amd_zen = false;
  int kernel_version = 0;  // As job::kernel_version gives it.
};

// What /proc/cpuinfo says of the first CPU.
std::map<std::string, std::string> first_cpu_fields(const std::filesystem::path& cpuinfo);

// `root` holds proc/ and sys/, and `pmus` are libpfm4's names.
Processor describe_processor(const std::filesystem::path& root, std::vector<std::string> pmus);

Processor this_processor();

}  // namespace ov::collector
