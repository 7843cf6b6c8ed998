// Two runs of a program that was changed between them.
#include <rapidcheck.h>

#include "analysis/compare/figures.h"
#include "analysis/compare/trees.h"
#include "tests/unit/analysis/made_up_runs.h"

namespace ov::analysis {
namespace {

using Stacks = std::vector<std::pair<std::string, double>>;
using Seconds = std::pair<double, double>;

Study across_a_rebuild(const Stacks& before, const Stacks& after) {
  return compare({ranks_run(1, before), rebuilt(ranks_run(1, after))}, Scaling::strong);
}

Seconds times_of(const StudyObject& object) {
  return {std::round(object.runs[0].time) / second, std::round(object.runs[1].time) / second};
}

// Each call path with its two totals.
std::map<std::string, Seconds> paired_paths(const Study& study) {
  std::vector<std::string> paths;
  std::map<std::string, Seconds> totals;
  for (const PairedNode& node : pair_trees(study, 1)) {
    paths.push_back(node.parent == none ? "" : paths[node.parent] + '/' + node.name);
    if (node.parent != none)
      totals[paths.back()] = {std::round(node.total[0]) / second, std::round(node.total[1]) / second};
  }
  return totals;
}

TEST(BeforeAndAfter, NamesWorkThatWasDividedAnewAndElseTheMpiCall) {
  const std::string inside = in_barrier;
  const StudyRun uneven = made_run("uneven", [&](ExperimentBuilder& job) {
    job.rank(0, 2).thread().user("main;work", 10 * second);
    job.rank(1, 2).thread().user(inside, 10 * second);
  });
  const StudyRun even = ranks_run(2, {{"main;work", 5}});
  EXPECT_THAT(report::study_verdict(compare({uneven, even}, Scaling::strong)),
              HasSubstr("The slowest thread's time in work changed most, from 10 s to 5 s."));
  EXPECT_THAT(
      report::study_verdict(compare({ranks_run(2, {{"main;work", 5}, {inside, 2}}), even}, Scaling::strong)),
      HasSubstr("MPI_Barrier changed most, from 2 s to 0 us."));
}

TEST(BeforeAndAfter, TheLargestChangeComesFirstAndSmallOnesAreWithinTheError) {
  const Study study = compare({ranks_run(1, {{"main;steady", 20}, {"main;fixed", 5}}),
                               ranks_run(1, {{"main;steady", 20.3}, {"main;fixed", 1}})},
                              Scaling::strong);
  ASSERT_TRUE(study.before_after());
  EXPECT_EQ(study.functions[0].name, "fixed");
  const Change fixed = study.functions[0].change.value_or(Change{}),
               steady = study.functions[1].change.value_or(Change{});
  EXPECT_EQ(fixed.pct, -80);
  EXPECT_FALSE(fixed.within_error());
  EXPECT_TRUE(steady.within_error());
  EXPECT_NEAR(steady.error.value_or(0), 2.58 * std::sqrt((4000 + 4060) / 4.0) * 5000, 1000);
  EXPECT_THAT(report::study_verdict(study), HasSubstr("fixed changed most"));
}

TEST(BeforeAndAfter, AFunctionThatRunsLateHasTheErrorOfItsOwnFewSamples) {
  const auto with_fallen_rate = [](double late_seconds) {
    StudyRun run = ranks_run(1, {{"main;early", 50}, {"main;late", late_seconds}});
    std::ranges::find(run.model.functions, "late", &Function::name)->figures.samples /= 8;
    return run;
  };
  const Study study = compare({with_fallen_rate(4), with_fallen_rate(4.8)}, Scaling::strong);
  const Change late = object_named(study, "late").change.value_or(Change{});
  EXPECT_TRUE(late.within_error());
  EXPECT_NEAR(late.error.value_or(0), 2.58 * std::sqrt((100 + 120) * 0.92) * 40'000, 20'000);
}

TEST(Matching, LoopsFollowTheirFunctionWhenLinesAboveItAreAdded) {
  // Loop N starts at line 10 * N, so the first loop moves to where the second was.
  const Study study = compare({ranks_run(1, {{"main;solve:5#1", 3}, {"main;solve:5#2", 1}}),
                               rebuilt(ranks_run(1, {{"main;solve:15#2", 2}, {"main;solve:15#3", 4}}))},
                              Scaling::strong);
  ASSERT_EQ(study.loops.size(), 2U);
  EXPECT_EQ(study.loops[0].first_line, 10U);
  EXPECT_EQ(study.loops[0].runs[1].time, 2.0 * second);
  EXPECT_EQ(study.loops[1].runs[1].time, 4.0 * second);
}

TEST(Matching, OpenMpBodiesFollowThoughTheirNamesHoldLines) {
  const Study study =
      compare({ranks_run(1, {{"f:1;f [OpenMP line 10]:10", 3}, {"f:1;f [OpenMP line 20]:20", 1}}),
               rebuilt(ranks_run(1, {{"f:11;f [OpenMP line 20]:20", 2}, {"f:11;f [OpenMP line 30]:30", 4}}))},
              Scaling::strong);
  EXPECT_EQ(object_named(study, "f [OpenMP line 10]").runs[1].time, 2.0 * second);
  EXPECT_EQ(object_named(study, "f [OpenMP line 20]").runs[1].time, 4.0 * second);
}

TEST(Matching, ARenamedProgramAndANewVersionOfALibraryAreTheSame) {
  StudyRun after = rebuilt(ranks_run(1, {{"main;work", 2}, {"main;solve@libs.so.2", 1}}));
  after.model.modules[0].name = "app-fast";
  const Study study =
      compare({ranks_run(1, {{"main;work", 3}, {"main;solve@libs.so.1", 1}}), after}, Scaling::strong);
  EXPECT_EQ(study.functions.size(), 2U);
}

TEST(Matching, AddressesAreNotNamesAndOneBuildHasNoLikenesses) {
  const StudyRun unnamed = ranks_run(1, {{"main;?app+0x1000", 1}});
  EXPECT_EQ(compare({unnamed, unnamed}, Scaling::strong).functions.size(), 1U);
  EXPECT_EQ(compare({unnamed, rebuilt(unnamed)}, Scaling::strong).functions.size(), 2U);
  const StudyRun narrow = ranks_run(1, {{"main;f(int):3", 1}}), wide = ranks_run(1, {{"main;f(long):9", 1}});
  EXPECT_EQ(compare({narrow, wide}, Scaling::strong).functions.size(), 2U);
  EXPECT_EQ(compare({narrow, rebuilt(wide)}, Scaling::strong).functions.size(), 1U);
}

TEST(Matching, AFunctionThatOneBuildInlinedKeepsItsTimeAndItsLoop) {
  const Study study =
      across_a_rebuild({{"main:12#1;smooth:21#2", 5}, {"main:13#1", 1}},
                       {{"main>smooth:21#1.2", 1}, {"main>smooth:22#1.2", 1}, {"main:13#1", 1}});
  EXPECT_THAT(report::study_verdict(study), HasSubstr("smooth changed most, from 5 s to 2 s."));
  EXPECT_EQ(times_of(object_named(study, "main")), Seconds(1, 1));
  EXPECT_EQ(paired_paths(study),
            (std::map<std::string, Seconds>{{"/main", {6, 3}}, {"/main/smooth", {5, 2}}}));
  EXPECT_EQ(study.runs[1].source.functions[study.functions[0].runs[1].index].with_callees, 2 * second);
}

TEST(Matching, AnInlinedStaticFunctionHasOnlyItsBareName) {
  const Study study = across_a_rebuild({{"main:9;grid::relax(double*):3", 5}}, {{"main>relax:3", 2}});
  EXPECT_EQ(times_of(object_named(study, "grid::relax(double*)")), Seconds(5, 2));
}

TEST(Matching, AnInlinedFunctionDoesNotPassForItsNamesakeInAnotherFile) {
  const Study study = across_a_rebuild({{"main:9;helper@libs.so:3", 5}, {"main>helper:3", 1}},
                                       {{"main:9;helper@libs.so:3", 5}, {"main>helper:3", 3}});
  EXPECT_EQ(times_of(object_named(study, "helper")), Seconds(5, 5));
  EXPECT_THAT(report::study_verdict(study),
              HasSubstr("main changed most, from 1 s to 3 s, mostly in the inlined helper."));
}

TEST(Matching, InliningWithoutDebugInformationIsWarnedOf) {
  EXPECT_THAT(report::study_warnings(across_a_rebuild({{"main;smooth", 5}}, {{"main", 2}})),
              ::testing::Contains(HasSubstr("smooth is not in it, or was inlined")));
}

TEST(Matching, ALoopThatBecameAnOpenMpBodyIsStillItsFunction) {
  const StudyRun parallel = made_run("2", [](ExperimentBuilder& job) {
    auto& process = job.process();
    const char* body = "main:3;solve:9;solve [OpenMP line 10]:11#1";
    process.thread(0).user("main:2;setup:5", 2 * second).user(body, 5 * second);
    process.thread(1).user(spinning, 2 * second).user(body, 5 * second);
  });
  const Study study = compare(
      {ranks_run(1, {{"main:2;setup:5", 2}, {"main:3;solve:11#1", 10}}), rebuilt(parallel)}, Scaling::strong);
  EXPECT_EQ(object_named(study, "solve").runs[1].efficiency, 1);
  EXPECT_EQ(study.loops.at(object_named(study, "solve").loops.at(0)).runs[1].efficiency, 1);
  EXPECT_THAT(report::study_verdict(study), HasSubstr("most is setup"));
  EXPECT_EQ(paired_paths(study)["/main/solve"], Seconds(5, 5));
  EXPECT_EQ(paired_paths(study)["/main/setup"], Seconds(1, 2));
}

TEST(Matching, HoweverCallsAreInlinedNoFunctionChanges) {
  EXPECT_TRUE(rc::check([] {
    Stacks called, partly_inlined;
    for (const std::string name : {"a", "b", "c", "d"}) {
      const double seconds = *rc::gen::inRange(1, 9), inlined = *rc::gen::inRange(0, 3) * seconds / 2;
      called.emplace_back("main:1;" + name + ":5", seconds);
      partly_inlined.emplace_back("main:1;" + name + ":5", seconds - inlined);
      partly_inlined.emplace_back("main>" + name + ":5", inlined);
    }
    const Study study = across_a_rebuild(called, partly_inlined);
    RC_ASSERT(study.functions.size() == 4U);
    for (const StudyObject& function : study.functions)
      RC_ASSERT(std::abs(function.main_change().difference) < 1);
    for (const auto& [path, totals] : paired_paths(study)) RC_ASSERT(totals.first == totals.second);
  }));
}

TEST(PairedTrees, TheyHoldThePathsOfBothRuns) {
  EXPECT_EQ(
      paired_paths(across_a_rebuild({{"main;a;x", 3}, {"main;b", 1}}, {{"main;a;x", 1}, {"main;c", 2}})),
      (std::map<std::string, Seconds>{{"/main", {4, 3}},
                                      {"/main/a", {3, 1}},
                                      {"/main/a/x", {3, 1}},
                                      {"/main/b", {1, 0}},
                                      {"/main/c", {0, 2}}}));
}

TEST(PairedTrees, ATailCallDoesNotMoveItsCallee) {
  EXPECT_EQ(paired_paths(across_a_rebuild({{"main;wrapper;work", 3}}, {{"main;work", 3}})),
            (std::map<std::string, Seconds>{
                {"/main", {3, 3}}, {"/main/wrapper", {3, 3}}, {"/main/wrapper/work", {3, 3}}}));
}

TEST(PairedTrees, TheyAgreeWithTheTableWhenOnlyOneRankWasSampled) {
  const StudyRun some = made_run("4", [](ExperimentBuilder& job) {
    job.manifest.sample_ranks = "0";
    job.rank(0, 4).thread().user("main;work", 2 * second).user("main;culprit", 4 * second);
  });
  const Study study = compare({ranks_run(1, {{"main;work", 8}, {"main;culprit", 4}}), some}, Scaling::strong);
  EXPECT_EQ(paired_paths(study)["/main/work"], Seconds(2, 2));
  EXPECT_EQ(paired_paths(study)["/main/culprit"], Seconds(1, 4));
}

TEST(PairedTrees, TheyAgreeWithTheTableInAReportOnOneRank) {
  ExperimentBuilder one, four;
  one.rank(0, 1).thread().user("main;work", 8 * second).user("main;culprit", 4 * second);
  for (std::uint32_t rank = 0; rank < 4; ++rank)
    four.rank(rank, 4).thread().user("main;work", 2 * second).user("main;culprit", 4 * second);
  const Study study = analyse_study({one.write(), four.write()}, {}, {.scope = {.rank = 0}});
  EXPECT_EQ(paired_paths(study)["/main/work"], Seconds(2, 2));
  EXPECT_EQ(paired_paths(study)["/main/culprit"], Seconds(1, 4));
}

TEST(BeforeAndAfter, TellsCpuTimeFromWaitingForACpu) {
  const StudyRun held_up = made_run("after", [](ExperimentBuilder& job) {
    job.rank(0, 1).thread().user("main;work", 7'200'000).preempted(5'870'000);
  });
  EXPECT_THAT(
      report::study_verdict(compare({ranks_run(1, {{"main;work", 10}}), held_up}, Scaling::strong)),
      HasSubstr(
          "(+30.7%). CPU time went from 10 s to 7.2 s (-28.0%), and waiting for a CPU from 0 us to 5.87 s."));
}

TEST(BeforeAndAfter, RepeatsWhoseRangesDoNotOverlapDiffer) {
  EXPECT_FALSE(change_between(repeats_of({1.39, 1.58, 1.60}), repeats_of({1.64, 1.65, 1.79})).within_error());
  EXPECT_TRUE(change_between(repeats_of({1.39, 1.5, 1.70}), repeats_of({1.45, 1.6, 1.79})).within_error());
}

TEST(Scalability, OnlyRunsOfSeveralSizesScale) {
  const StudyRun one = ranks_run(1, {{"main", 1}});
  EXPECT_EQ(compare({one}, Scaling::strong).kind, StudyKind::one_run);
  EXPECT_EQ(compare({one, one, one}, Scaling::strong).kind, StudyKind::one_size);
  StudyRun large = one;
  large.workers = 1024;
  EXPECT_THAT(report::study_verdict(compare({one, large}, Scaling::strong)), HasSubstr("of an ideal 1024,"));
}

}  // namespace
}  // namespace ov::analysis
