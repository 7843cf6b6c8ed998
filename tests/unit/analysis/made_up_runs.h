// Runs with known figures, for the tests of comparisons.
#pragma once

#include <gmock/gmock.h>

#include <cmath>

#include "analysis/analyse.h"
#include "analysis/compare/study.h"
#include "report/study/wording.h"
#include "tests/support/experiment_builder.h"

namespace ov::analysis {

using ov::testing::ExperimentBuilder;
using ov::testing::second;
using ::testing::HasSubstr;

inline constexpr const char* spinning = "main;GOMP_barrier@libgomp.so.1";
inline constexpr const char* in_barrier = "main;MPI_Barrier@libmpi.so.40";

inline StudyRun made_run(const std::string& name, const std::function<void(ExperimentBuilder&)>& fill,
                         Clock clock = Clock::cpu) {
  ExperimentBuilder job;
  fill(job);
  return {name, analyse(job.write(), {.clock = clock, .inlining = true})};
}

// Every rank has the same stacks.
inline StudyRun ranks_run(std::uint32_t ranks, const std::vector<std::pair<std::string, double>>& stacks) {
  return made_run(std::to_string(ranks), [&](ExperimentBuilder& job) {
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      auto thread = job.rank(rank, ranks).thread();
      for (const auto& [stack, seconds] : stacks) thread.user(stack, std::llround(seconds * second));
    }
  });
}

// As if the program had been edited and built again.
inline StudyRun rebuilt(StudyRun run) {
  for (Module& module : run.model.modules) module.build_id = "rebuilt";
  return run;
}

inline const StudyObject& object_named(const Study& study, const std::string& name) {
  const auto found = std::ranges::find(study.functions, name, &StudyObject::name);
  if (found == study.functions.end()) throw std::out_of_range(name);
  return *found;
}

}  // namespace ov::analysis
