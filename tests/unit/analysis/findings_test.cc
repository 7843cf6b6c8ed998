// Findings whose words once disagreed, or could disagree, with their evidence.
#include "analysis/findings/kinds.h"
#include "report/findings/summary.h"
#include "report/warnings.h"
#include "tests/unit/analysis/lookup.h"

namespace ov::analysis {
namespace {

using ::testing::AllOf;
using ::testing::Not;

// It must not outlive the model.
report::WordedFinding worded(const Model& model, std::string_view id) {
  for (const report::WordedFinding& each : report::word_findings(model)) {
    if (each.finding->id == id) return each;
  }
  ADD_FAILURE() << "there is no finding " << id;
  return {};
}

TEST(Wording, SaysMostOnlyOfMoreThanHalf) {
  for (const auto& [others, words] :
       {std::pair(1, "Most of it (66.67%)"), {2, "The largest part (50.00%)"}}) {
    ExperimentBuilder job;
    auto thread = job.process().thread();
    thread.user("main:1", second).kernel("main:2;free@libc.so.6", 2 * second);
    for (int line = 3; line < 3 + others; ++line) thread.kernel("main:" + std::to_string(line), second);
    const Model model = analyse(job.write());
    const report::WordedFinding finding = worded(model, "kernel_time");
    EXPECT_THAT(finding.evidence,
                HasSubstr(words + std::string(" is under free, called from main (app.c:2)")));
    EXPECT_THAT(finding.advice, HasSubstr("page faults"));
  }
}

TEST(Wording, CountsAWaitForACpuOnlyOnce) {
  ExperimentBuilder job;
  job.process().thread().kernel("main:1", second).preempted(2 * second);
  const Model model = analyse(job.write());
  EXPECT_THAT(worded(model, "oversubscribed").evidence, HasSubstr("preempted for 2.000 s"));
  EXPECT_THAT(worded(model, "kernel_time").evidence, HasSubstr("for 1.000 s of 3.000 s"));
  EXPECT_EQ(model.threads.at(0).useful, second);
}

TEST(Wording, TakesUnequalThreadsFromOneRank) {
  ExperimentBuilder job;
  run_region(job.rank(0, 2), 10 * second, 10 * second, second);
  run_region(job.rank(1, 2), 10 * second, 2 * second, 10 * second);
  const Model model = analyse(job.write());
  EXPECT_THAT(worded(model, "thread_imbalance").evidence,
              HasSubstr("In rank 0, OpenMP thread 0 is busy for 10.000 s, and thread 1 for 1.000 s"));
}

TEST(Wording, KeepsTheScopeInItsCommand) {
  ExperimentBuilder job;
  job.rank(0, 2).thread().user("main:1", second).user(barrier, 2 * second);
  job.rank(1, 2).thread().user("main:1", 3 * second);
  const Model model = analyse(job.write(), {.clock = Clock::wall, .scope = {.rank = 0}});
  EXPECT_THAT(report::report_command(model, worded(model, "mpi_wait").link),
              AllOf(Contains("--view mpi"), Contains("--rank 0"), Contains("--clock wall")));
}

TEST(Savings, AreNotGivenWhereTheyWouldBeAGuess) {
  ExperimentBuilder job;
  job.process().thread().user("main:1", second);
  job.code.module("app").producers = {"GNU C17 12.2.0 -mtune=generic -g"};
  const Model model = analyse(job.write());
  EXPECT_EQ(model.verdict.findings.at(0).id, "unoptimised");
  EXPECT_FALSE(model.verdict.findings.at(0).saving.has_value());
}

TEST(BuildOptions, AreThoseThatTheCompilerRecorded) {
  const auto read = [](const char* producer) {
    const BuildOptions options = build_options(producer);
    return std::array{options.recorded, options.unoptimised, options.has_o3, options.has_target};
  };
  EXPECT_THAT(read("GNU C++17 12.2.0 -march=znver3 -mavx2 -g -O3"), ElementsAre(true, false, true, true));
  EXPECT_THAT(read("GNU C17 12.2.0 -mtune=generic -march=x86-64 -O3 -O2"),
              ElementsAre(true, false, false, false));
  EXPECT_THAT(read("Debian clang version 14.0.6"), ElementsAre(false, false, false, false));
}

TEST(Findings, DoNotTakeAWaitForACpuForUnequalWork) {
  ExperimentBuilder job;
  job.rank(0, 2).thread().user("main:1", second).user(barrier, 2 * second);
  job.rank(1, 2).thread().user("main:1", second).preempted(2 * second);
  const Model model = analyse(job.write());
  for (const Finding& finding : model.verdict.findings) EXPECT_NE(finding.id, "rank_imbalance");
}

TEST(Findings, DoNotBlameShortRegionsForAPeerThatHasNoCpu) {
  for (const bool contended : {false, true}) {
    ExperimentBuilder job;
    auto& process = job.process();
    auto [master, worker] = run_region(process, 4 * second, second, second);
    profile::Region& region = process.record().regions[0];
    region.count = 100'000;
    if (contended) {
      master.preempted(4 * second);
      worker.preempted(4 * second);
      region.wall *= 2;
      region.team_wall *= 2;
    }
    const Model model = analyse(job.write());
    EXPECT_EQ(std::ranges::count(model.verdict.findings, RegionImbalance::id, &Finding::id),
              contended ? 0 : 1);
  }
}

TEST(Warnings, SayThatSamplesStoppedArriving) {
  ExperimentBuilder job;
  job.process().thread().user("main:1", second / 4).user("", 3 * second / 4);
  const Model model = analyse(job.write());
  EXPECT_THAT(report::warning_texts(model), Contains(AllOf(HasSubstr("75% of the CPU time"),
                                                           HasSubstr("SIGURG"), Not(HasSubstr("ticks")))));
  EXPECT_THAT(worded(model, "few_samples").advice, Not(HasSubstr("--rate")));
}

TEST(Verdict, RestsOnNoTimeWithoutACallPath) {
  ExperimentBuilder lost, in_kernel, blocked;
  lost.process().thread().user("main:1", second).user("", 3 * second);
  in_kernel.process().thread().user("main:1", second).kernel("", 3 * second);
  blocked.process().thread().user("main:1", second).blocked("", 3 * second);
  for (ExperimentBuilder* job : {&lost, &in_kernel, &blocked}) {
    const Model model = analyse(job->write());
    EXPECT_EQ(model.verdict.bound, Bound::unknown);
    EXPECT_THAT(model.verdict.findings, IsEmpty());
    EXPECT_THAT(report::verdict_text(model),
                AllOf(HasSubstr("75% of their time"), Not(HasSubstr("too short"))));
  }
}

TEST(Categories, CountPageFaultsInAStringRoutineAsSystem) {
  ExperimentBuilder job;
  job.process()
      .thread()
      .user("main:1;memset@libc.so.6", second)
      .kernel("main:1;memset@libc.so.6", 3 * second);
  const Model model = analyse(job.write());
  EXPECT_EQ(model.categories[index(Category::string)].time, second);
  EXPECT_EQ(model.categories[index(Category::system)].time, 3 * second);
  EXPECT_THAT(worded(model, "kernel_time").advice, HasSubstr("page faults"));
}

}  // namespace
}  // namespace ov::analysis
