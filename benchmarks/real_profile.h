// The real experiment that generated and simulated ones are made from.
#pragma once

#include <cstdio>

#include "base/text.h"
#include "profile/file.h"
#include "profile/folder.h"
#include "profile/now/now.h"

namespace ov::benchmarks {

struct RealProfile {
  explicit RealProfile(const std::filesystem::path& folder) {
    const profile::ExperimentFiles files = profile::list_experiment(folder);
    if (files.hosts.empty() || files.hosts[0].processes.empty() || files.hosts[0].collections.empty()) {
      throw profile::Error(folder.string() + " has no finished process; name the experiment of a whole run");
    }
    const profile::HostFiles& host = files.hosts[0];
    manifest = profile::read_file<profile::Manifest>(files.manifest).record;
    topology = profile::read_file<profile::Topology>(host.topology).record;
    collection = profile::read_file<profile::Collection>(host.collections[0]).record;
    process = profile::read_file<profile::Process>(host.processes[0]).record;
    std::vector<std::string> warnings;
    now = profile::read_now(host.now, warnings);
  }

  profile::Manifest manifest;
  profile::Topology topology;
  profile::Collection collection;
  profile::Process process;       // The first rank.
  std::vector<profile::Now> now;  // Empty unless the job was killed.
};

inline std::uint32_t positive_number(std::string_view text) {
  const std::uint32_t number = parse_integer<std::uint32_t>(text).value_or(0);
  if (number == 0) throw profile::Error(std::string(text) + " is not a number from 1");
  return number;
}

// `run` takes the arguments, of which there must be `count`.
inline int run_program(int argc, char** argv, int count, const char* usage, void (*run)(char**)) try {
  if (argc != count + 1) throw profile::Error(usage);
  run(argv + 1);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

}  // namespace ov::benchmarks
