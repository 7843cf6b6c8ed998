#pragma once

#include <gmock/gmock.h>

#include "analysis/analyse.h"
#include "tests/support/experiment_builder.h"

namespace ov::analysis {

using ::testing::Contains;
using ::testing::ElementsAre;
using testing::ExperimentBuilder;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;
using testing::second;
using ::testing::UnorderedElementsAre;

inline const std::string barrier = "main:9;PMPI_Barrier@libmpi.so.40";
inline const std::string worker_start = "clone3@libc.so.6;start_thread@libc.so.6;?start@libgomp.so.1";

inline const Function& function(const Model& model, const std::string& name) {
  return model.functions.at(std::ranges::find(model.functions, name, &Function::name) -
                            model.functions.begin());
}

// Each stack that has time of its own, with that time.
inline std::map<std::string, Micros> stacks(const Model& model) {
  std::vector<std::string> paths(model.tree.nodes.size());
  std::map<std::string, Micros> times;
  for (std::size_t i = 1; i < paths.size(); ++i) {
    const Node& node = model.tree.nodes[i];
    paths[i] = paths[node.parent] + (node.parent > 0 ? ";" : "") + model.tree.frames[node.frame].name;
    if (node.self > 0) times[paths[i]] += node.self;
  }
  return times;
}

// A team of two runs a region of `wall`, in which its threads work for `first` and `other`, and spin or
// sleep.
inline auto run_region(testing::ProcessBuilder& process, Micros wall, Micros first, Micros other,
                       bool spin = true) {
  const std::string region = "main:5;GOMP_parallel@libovcollect.so;[region]:20;";
  auto master = process.region("[region]:20", wall, 2).thread(0);
  auto worker = process.thread(1);
  master.user(region + "GOMP_parallel@libgomp.so.1;body:21", first);
  worker.user(region + worker_start + ";body:21", other);
  if (spin) {
    master.user(region + "GOMP_parallel@libgomp.so.1;?wait@libgomp.so.1", wall - first);
    worker.user(region + worker_start + ";?wait@libgomp.so.1", wall - other);
  } else {
    master.blocked("", wall - first);
    worker.blocked("", wall - other);
  }
  return std::pair(master, worker);
}

}  // namespace ov::analysis
