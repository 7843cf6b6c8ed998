#include "analysis/compare/study.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "analysis/analyse.h"
#include "analysis/compare/plan.h"
#include "analysis/metrics/rates.h"
#include "tests/unit/analysis/made_up_runs.h"

namespace ov::analysis {
namespace {

std::vector<std::string> limit_names(const Study& study) {
  std::vector<std::string> names;
  for (const Limit& limit : study.limits) {
    const report::LimitWords words = report::word_limit(study, limit);
    names.push_back(std::string(words.kind) + ' ' + words.name);
  }
  return names;
}

TEST(Scalability, AnMpiKernelHasTheWorkedFigures) {
  const auto run = [](std::uint32_t ranks, double kernel, double wall) {
    return ranks_run(ranks, {{"main;kernel", kernel}, {"main;rest", wall - kernel}});
  };
  const Study study = compare({run(1, 29.95, 45), run(4, 7.37, 12.85), run(32, 1.18, 3.86)}, Scaling::strong);
  const auto& kernel = object_named(study, "kernel").runs;
  EXPECT_EQ(kernel[0].efficiency, 1);
  EXPECT_NEAR(kernel[1].efficiency.value_or(-1), 1.02, 0.005);
  EXPECT_EQ(kernel[1].potential_speedup_pct, 0);
  EXPECT_NEAR(kernel[2].efficiency.value_or(-1), 0.79, 0.005);
  EXPECT_NEAR(kernel[2].potential_speedup_pct.value_or(-1), 6.3, 0.05);
  EXPECT_NEAR(study.runs[1].speedup.value_or(-1), 45 / 12.85, 1e-6);
  EXPECT_NEAR(study.runs[1].efficiency.value_or(-1), 45 / 12.85 / 4, 1e-6);
}

// ONE View counts five threads here, and gives 0.81.
TEST(Scalability, AHelperThreadIsNoWorker) {
  const StudyRun four = made_run("4", [](ExperimentBuilder& job) {
    for (std::uint32_t rank = 0; rank < 4; ++rank) {
      auto& process = job.rank(rank, 4);
      process.thread().user("main;kernel", 7'370'000);
      if (rank == 0) process.thread().user("progress@libopen-pal.so.40", 20'000);
    }
  });
  const Study study = compare({ranks_run(1, {{"main;kernel", 29.95}}), four}, Scaling::strong);
  EXPECT_EQ(study.runs[1].workers, 4U);
  EXPECT_NEAR(object_named(study, "kernel").runs[1].efficiency.value_or(-1), 1.02, 0.005);
}

// ONE View rates the serial part perfect when the others spin, and blames the kernel when they sleep.
TEST(Scalability, ASerialPartHasTheWorkedFiguresWhetherOthersSpinOrSleep) {
  for (const bool spin : {true, false}) {
    const StudyRun eight = made_run("8", [&](ExperimentBuilder& job) {
      auto& process = job.process();
      process.thread(0).user("main;serial", 10 * second).user("main;kernel", 10 * second);
      for (std::uint32_t number = 1; number < 8; ++number) {
        auto thread = process.thread(number);
        (spin ? thread.user(spinning, 10 * second) : thread.blocked(spinning, 10 * second))
            .user("main;kernel", 10 * second);
      }
    });
    const StudyRun one = made_run("1", [](ExperimentBuilder& job) {
      job.process().thread(0).user("main;serial", 10 * second).user("main;kernel", 80 * second);
    });
    const Study study = compare({one, eight}, Scaling::strong);
    EXPECT_EQ(object_named(study, "serial").runs[1].efficiency, 0.125);
    EXPECT_EQ(object_named(study, "serial").runs[1].potential_speedup_pct, 43.75);
    EXPECT_EQ(object_named(study, "kernel").runs[1].efficiency, 1);
    EXPECT_EQ(object_named(study, "kernel").runs[1].potential_speedup_pct, 0);
    ASSERT_EQ(limit_names(study), std::vector<std::string>{"serial serial"});
    EXPECT_EQ(study.limits[0].lost, 8.75 * second);
  }
}

// ONE View gives the first an efficiency of 1.
TEST(Scalability, WhatIsNewHasEfficiencyZeroAndWhatIsGoneHasNone) {
  const Study study = compare({ranks_run(1, {{"main;work", 8}, {"main;gone", 1}}),
                               ranks_run(2, {{"main;work", 4}, {"main;halo", 1}})},
                              Scaling::strong);
  EXPECT_EQ(object_named(study, "halo").runs[1].efficiency, 0);
  EXPECT_EQ(object_named(study, "halo").runs[1].potential_speedup_pct, 20);
  EXPECT_EQ(object_named(study, "halo").runs[0].efficiency, std::nullopt);
  EXPECT_EQ(object_named(study, "gone").runs[1].efficiency, std::nullopt);
  EXPECT_EQ(object_named(study, "gone").runs[1].potential_speedup_pct, std::nullopt);
}

TEST(Scalability, WeakScalingExpectsTheSameTime) {
  const Study study = compare({ranks_run(1, {{"main;local#1", 6}, {"main;global", 1}}),
                               ranks_run(4, {{"main;local#1", 6}, {"main;global", 4}})},
                              Scaling::weak);
  EXPECT_EQ(study.runs[1].efficiency, 0.7);
  EXPECT_EQ(study.loops[object_named(study, "local").loops.at(0)].runs[1].efficiency, 1);
  EXPECT_EQ(object_named(study, "global").runs[1].efficiency, 0.25);
  EXPECT_EQ(object_named(study, "global").runs[1].potential_speedup_pct, 30);
  EXPECT_THAT(report::study_verdict(study), HasSubstr("most is global"));
}

TEST(Scalability, RanksThatWereNotSampledAreStillWorkers) {
  const StudyRun some = made_run("8", [](ExperimentBuilder& job) {
    job.manifest.sample_ranks = "0,1";
    for (std::uint32_t rank = 0; rank < 2; ++rank) job.rank(rank, 8).thread().user("main;work", second);
  });
  const Study study = compare({ranks_run(1, {{"main;work", 8}}), some}, Scaling::strong);
  EXPECT_EQ(study.runs[1].workers, 8U);
  EXPECT_EQ(object_named(study, "work").runs[1].efficiency, 1);
}

TEST(Scalability, IsUnknownAgainstARunWithNoSamples) {
  const StudyRun empty = made_run("0", [](ExperimentBuilder& job) { job.manifest.wall = second; });
  const Study study = compare({empty, ranks_run(2, {{"main;work", 4}})}, Scaling::weak);
  EXPECT_TRUE(study.limits.empty());
  EXPECT_EQ(object_named(study, "work").runs[1].efficiency, std::nullopt);
  EXPECT_THAT(report::study_verdict(study), HasSubstr("has no samples"));
}

TEST(Limits, NameWhatOneRankDoesAfterTheOthersHaveFinished) {
  const StudyRun two = made_run("2", [](ExperimentBuilder& job) {
    job.rank(0, 2).thread().user("main;work", 20 * second).user("main;output", 8 * second);
    job.rank(1, 2).thread().user("main;work", 20 * second);
  });
  const Study study = compare({ranks_run(1, {{"main;work", 40}, {"main;output", 8}}), two}, Scaling::strong);
  ASSERT_EQ(limit_names(study), std::vector<std::string>{"imbalance output"});
  EXPECT_NEAR(study.limits[0].lost, 4 * second, 1);
}

TEST(Limits, WaitingIsChargedToTheWorkThatOnlyOneRankDoes) {
  const StudyRun four = made_run("4", [](ExperimentBuilder& job) {
    for (std::uint32_t rank = 0; rank < 4; ++rank)
      job.rank(rank, 4)
          .thread()
          .user("main;work", 10 * second)
          .user(rank == 0 ? "main;output" : in_barrier, 8 * second);
  });
  const Study study = compare({ranks_run(1, {{"main;work", 40}, {"main;output", 8}}), four}, Scaling::strong);
  ASSERT_EQ(limit_names(study), std::vector<std::string>{"imbalance output"});
  EXPECT_EQ(study.limits[0].lost, 6.0 * second);
}

TEST(Limits, RanksThatSleepInMpiWaitThere) {
  const StudyRun two = made_run("2", [](ExperimentBuilder& job) {
    for (std::uint32_t rank = 0; rank < 2; ++rank)
      job.rank(rank, 2).thread().user("main;work", 5 * second).blocked(in_barrier, 3 * second);
  });
  const Study study = compare({ranks_run(1, {{"main;work", 10}}), two}, Scaling::strong);
  ASSERT_EQ(limit_names(study), std::vector<std::string>{"mpi waiting in MPI off the CPU"});
  EXPECT_NEAR(study.limits[0].lost, 3.0 * second, 1);
}

TEST(Limits, TheyAreRankedByTheTimeTheyLose) {
  const Study study = compare({ranks_run(1, {{"main;work", 40}, {"main;setup", 4}}),
                               ranks_run(4, {{"main;work", 11}, {"main;setup", 4}, {in_barrier, 2}})},
                              Scaling::strong);
  EXPECT_THAT(limit_names(study),
              ::testing::ElementsAre("repeated setup", "mpi MPI_Barrier", "function work"));
}

TEST(Limits, ForWorkThatAllRanksShareTheyAddUpToTheRunsLoss) {
  EXPECT_TRUE(rc::check([] {
    const std::uint32_t ranks = *rc::gen::inRange(2, 6);
    const double shared = *rc::gen::inRange(1, 20), repeated = *rc::gen::inRange(2, 9),
                 waits = *rc::gen::inRange(1, 9);
    const Study study = compare(
        {ranks_run(1, {{"main;shared", shared * ranks}, {"main;repeated", repeated}}),
         ranks_run(ranks, {{"main;shared", shared}, {"main;repeated", repeated}, {in_barrier, waits}})},
        Scaling::strong);
    double lost_pct = 0;
    for (const Limit& limit : study.limits) lost_pct += limit.lost_pct;
    RC_ASSERT(std::abs(lost_pct - 100 * (1 - study.runs[1].efficiency.value_or(0))) < 1e-6);
  }));
}

TEST(StudyFolder, ItGivesTheMedianRepeatAndSaysWhatIsMissing) {
  ExperimentBuilder job;
  job.process().thread().user("main", second);
  std::filesystem::path study;
  for (const auto& [folder, wall, status] :
       {std::tuple{"a", 9, 0}, {"a@2", 2, 0}, {"a@3", 4, 0}, {"b", 1, 3}}) {
    job.manifest.wall = wall * second, job.manifest.exit_status = status;
    study = job.write(folder).parent_path();
  }
  std::filesystem::create_directory(study / study_logs_name);
  profile::replace_file(study / "logs/b.log", "");
  profile::replace_file(study / "logs/c.submitted", "");
  write_plan(study, {Scaling::weak, {{"A", "a", "", 3}, {"B", "b"}, {"C", "c"}, {"D", "d"}}});
  const Study read = analyse_study({study});
  ASSERT_EQ(read.runs.size(), 1U);
  EXPECT_EQ(read.scaling, Scaling::weak);
  EXPECT_EQ(read.runs[0].model.run.wall, 4 * second);
  EXPECT_EQ(read.runs[0].repeats.max, 9 * second);
  EXPECT_NEAR(read.runs[0].repeats.deviation.value_or(0), std::sqrt(13) * second, 1);
  std::string states;
  for (const AbsentRun& run : read.absent) states += run.name + ' ' + run.state + ';';
  EXPECT_EQ(states, "B failed;C queued;D not run;");
}

TEST(Rates, FlopsAreWeightedAndUnknownIfAPartWasNotCounted) {
  using enum profile::EventRole;
  for (const bool counted : {true, false}) {
    const StudyRun run = made_run("", [&](ExperimentBuilder& job) {
      auto& process = job.process();
      process.record().identity.events = {{"scalar", 1, true, flops, 1},
                                          {"wide", 1, counted, flops, 8},
                                          {"c", 1, true, cycles},
                                          {"i", 1, true, instructions}};
      for (std::uint32_t number = 0; number < 2; ++number) {
        auto thread = process.thread(number).user("main;dense#1", 3 * second).user("main;idle", second);
        thread.event("main;dense#1", "scalar", 2'000'000'000)
            .event("main;dense#1", "wide", counted ? 500'000'000 : 0);
        thread.event("main;dense#1", "c", 100).event("main;dense#1", "i", 250).event("main;idle", "c", 150);
      }
    });
    const Model& model = run.model;
    EXPECT_EQ(gigaflops(model), counted ? std::optional(3.0) : std::nullopt);
    EXPECT_EQ(gigaflops(model, model.functions[0].figures), counted ? std::optional(4.0) : std::nullopt);
    EXPECT_EQ(gigaflops(model, model.loops[0].figures), counted ? std::optional(4.0) : std::nullopt);
    EXPECT_EQ(instructions_per_cycle(model, model.loops[0].figures.amounts), 2.5);
    EXPECT_EQ(instructions_per_cycle(model, metric_totals(model)), 1);
  }
}

TEST(Rates, AnEventThatSomeThreadsCouldNotOpenIsPartialOrUnknown) {
  const StudyRun run = made_run("", [](ExperimentBuilder& job) {
    auto& process = job.process();
    process.record().identity.events = {{"some", 1, true, profile::EventRole::flops}, {"none", 1, true}};
    process.record().status.losses.resize(loss_kinds.size());
    process.record().status.losses[static_cast<std::size_t>(Loss::event_unopened)] = 3;
    process.thread().user("main", second).event("main", "some", 1000);
  });
  EXPECT_TRUE(run.model.events()[0].partial);
  EXPECT_EQ(gigaflops(run.model), std::nullopt);
  EXPECT_EQ(run.model.events()[1].total, std::nullopt);
}

}  // namespace
}  // namespace ov::analysis
