#include "report/findings/summary.h"
#include "tests/unit/analysis/lookup.h"

namespace ov::analysis {
namespace {

using report::verdict_text;
using report::word_findings;
using ::testing::DoubleNear;
using ::testing::Optional;

auto about(double value) {
  return Optional(DoubleNear(value, 0.001));
}

std::vector<std::string_view> findings(const Model& model) {
  std::vector<std::string_view> ids;
  for (const Finding& finding : model.verdict.findings) ids.push_back(finding.id);
  return ids;
}

TEST(Efficiency, IsAsInTheManualsExample) {
  ExperimentBuilder job;
  for (const auto& [rank, first, other] : {std::tuple(0U, 9, 7), {1U, 6, 2}}) {
    auto& process = job.rank(rank, 2);
    process.thread(0).user("main:1", first * second).user(barrier, (10 - first) * second);
    process.thread(1).user("work:2", other * second).blocked("", (10 - other) * second);
  }
  const Efficiency efficiency = analyse(job.write()).efficiency;
  EXPECT_NEAR(efficiency.thread_balance.value_or(0), 0.80, 0.005);
  EXPECT_NEAR(efficiency.rank_balance.value_or(0), 0.83, 0.005);
  EXPECT_NEAR(efficiency.communication.value_or(0), 0.90, 0.005);
  EXPECT_NEAR(efficiency.parallel.value_or(0), 0.60, 0.005);
}

TEST(Efficiency, OfRanksThatWorkOneToThree) {
  ExperimentBuilder job;
  job.rank(0, 2).thread().user("main:8;work:1", second).user(barrier, 2 * second);
  job.rank(1, 2).thread().user("main:8;work:1", 3 * second);
  const Model model = analyse(job.write());
  EXPECT_THAT(model.efficiency.rank_balance, about(2.0 / 3));
  EXPECT_THAT(model.efficiency.communication, about(1));
  EXPECT_THAT(model.efficiency.thread_balance, about(1));
  EXPECT_THAT(model.efficiency.parallel, about(2.0 / 3));

  const MpiSite& site = model.mpi.calls.at(0).sites.at(0);
  EXPECT_EQ(site.location.line, 9U);
  EXPECT_EQ(std::tuple(site.ranks.min, site.ranks.mean, site.ranks.max), std::tuple(0U, 1e6, 2 * second));
  EXPECT_EQ(model.processes[site.ranks.min_process].rank, 1U);
  EXPECT_EQ(model.processes[site.ranks.max_process].rank, 0U);
  ASSERT_THAT(findings(model), ElementsAre("rank_imbalance"));
  EXPECT_EQ(model.verdict.findings[0].saving.value().time, second);
  EXPECT_THAT(word_findings(model).at(0).evidence, HasSubstr("MPI_Barrier, called from main (app.c:9)"));
}

TEST(Efficiency, BlamesNoCommunicationWhereThereIsNone) {
  ExperimentBuilder crowded, writing, by_turns;
  for (std::uint32_t rank = 0; rank < 2; ++rank) {
    crowded.rank(rank, 2).thread().user("main:1", second).preempted(3 * second);
    writing.rank(rank, 2).thread().user("main:1", 3 * second).blocked("main:2;write@libc.so.6", 7 * second);
    auto& process = by_turns.rank(rank, 2);
    for (int i = 0; i < 2; ++i)
      process.thread().user("main:1", second).blocked("main:2;pthread_mutex_lock@libc.so.6", second);
  }
  const std::tuple<ExperimentBuilder*, double, Bound, const char*> cases[] = {
      {&crowded, 1, Bound::cpu_contention, "oversubscribed"},
      {&writing, 1, Bound::io, "blocked_io"},
      {&by_turns, 0.5, Bound::sleep, "sleeping"}};
  for (const auto& [job, parallel, bound, finding] : cases) {
    const Model model = analyse(job->write());
    EXPECT_THAT(model.efficiency.communication, about(1));
    EXPECT_THAT(model.efficiency.parallel, about(parallel));
    EXPECT_EQ(model.verdict.bound, bound);
    EXPECT_THAT(findings(model), ElementsAre(finding));
  }
}

TEST(Efficiency, SeesTheWaitOfARankThatYields) {
  ExperimentBuilder job;
  auto waiting = job.rank(0, 2).thread();
  waiting.user("main:1", second).preempted(second).blocked(barrier + ";sched_yield@libc.so.6", 4 * second);
  job.rank(1, 2).thread().user("main:1", 3 * second).preempted(3 * second);
  EXPECT_THAT(analyse(job.write()).efficiency.rank_balance, about(2.0 / 3));
}

TEST(Findings, BlameTheCpusWhereRanksYieldToOneAnother) {
  ExperimentBuilder job;
  for (std::uint32_t rank = 0; rank < 2; ++rank)
    job.rank(rank, 2).thread().user("main:1", second).blocked(barrier + ";sched_yield@libc.so.6", second);
  const Model model = analyse(job.write());
  EXPECT_EQ(model.verdict.bound, Bound::cpu_contention);
  EXPECT_EQ(findings(model).at(0), "oversubscribed");
  EXPECT_EQ(model.verdict.findings[0].saving.value().time, second);
}

TEST(Efficiency, IsUnknownForARunThatWasPausedThroughout) {
  ExperimentBuilder job;
  auto& process = job.process();
  process.thread().blocked("", second).record().paused = second - 1;
  process.record().status.paused = second - 1;
  const Model model = analyse(job.write());
  EXPECT_EQ(model.efficiency.parallel, std::nullopt);
  EXPECT_EQ(model.verdict.bound, Bound::unknown);
  EXPECT_THAT(word_findings(model).at(0).advice, HasSubstr("--delay"));
}

TEST(Processes, AreNotBlockedByTheSleepOfMpisOwnThreads) {
  ExperimentBuilder job;
  auto& process = job.process();
  process.thread().user("main:1", 3 * second).blocked("main:2;write@libc.so.6", second);
  process.thread().blocked("loop@libpmix.so.2;poll@libc.so.6", 4 * second);
  const Model model = analyse(job.write(), {.clock = Clock::wall});
  EXPECT_THAT(model.processes.at(0).activity.blocked, Optional(second));
  EXPECT_EQ(model.threads.at(1).activity.blocked, 4 * second);
  EXPECT_EQ(model.total, 4 * second);
}

TEST(Efficiency, LeavesOutStartUpPausesAndProgressThreads) {
  ExperimentBuilder job;
  auto& rank = job.rank(0, 1);
  auto main = rank.thread();
  main.phase(Phase::startup).user("main:1;MPI_Init@libmpi.so.40", second / 2);
  main.phase(Phase::main).user("main:2", 3 * second).user(barrier, second);
  rank.thread().user("start_thread@libc.so.6;progress@libopen-pal.so.40", 4 * second);
  profile::Status& status = rank.record().status;
  status.mpi_init = second / 2;
  main.record().paused = status.paused = status.paused_in_main = 10 * second;
  main.record().end += 10 * second;
  const Model model = analyse(job.write());
  EXPECT_EQ(model.run.workers, 1U);
  EXPECT_EQ(model.run.window, 4 * second);
  EXPECT_THAT(model.efficiency.communication, about(0.75));
  EXPECT_THAT(findings(model), ElementsAre("mpi_wait", "busy_helper"));
}

TEST(Efficiency, CountsThreadsThatFollowOneAnotherOnce) {
  ExperimentBuilder job;
  auto& process = job.process();
  process.thread().blocked("main;pthread_join@libc.so.6", 10 * second);
  for (Micros i = 0; i < 10; ++i) {
    auto thread = process.thread();
    thread.record().start = thread.record().end = i * second;
    thread.user("work:1", second - 10);
  }
  const Model model = analyse(job.write());
  EXPECT_EQ(model.run.workers, 1U);
  EXPECT_THAT(model.efficiency.parallel, about(1));
  EXPECT_EQ(model.efficiency.rank_balance, std::nullopt);
  EXPECT_THAT(findings(model), IsEmpty());
}

TEST(Efficiency, CountsAMainThreadThatJoinsItsWorkersAsOneOfThem) {
  ExperimentBuilder job;
  auto& process = job.process();
  process.thread().user("main;prepare", second).blocked("main;pthread_join@libc.so.6", 4 * second);
  for (int i = 0; i < 2; ++i) {
    auto thread = process.thread();
    thread.record().start = thread.record().end = second;
    thread.user("work:1", 4 * second);
  }
  const Model model = analyse(job.write());
  EXPECT_EQ(model.run.workers, 2U);
  EXPECT_THAT(model.efficiency.parallel, about(0.9));
  EXPECT_EQ(model.verdict.bound, Bound::compute);
  ASSERT_THAT(findings(model), ElementsAre("serial_section"));
  EXPECT_EQ(model.verdict.findings[0].saving.value().time, second / 2);
}

TEST(Verdict, TakesTheSleepOfOnlySomeThreadsForImbalance) {
  ExperimentBuilder job;
  auto& process = job.process();
  process.thread().user("work:1", 4 * second);
  process.thread().user("work:1", second).blocked("work:2;pthread_barrier_wait@libc.so.6", 3 * second);
  const Model model = analyse(job.write());
  EXPECT_EQ(model.verdict.bound, Bound::openmp);
  EXPECT_THAT(findings(model), ElementsAre("thread_imbalance"));
}

TEST(Verdict, BlamesNoWaitForAProcessThatComputes) {
  const auto pool = [](Micros first_works, Micros other_works) {
    ExperimentBuilder job;
    job.process().thread().user("main:1", second).blocked("main:2;sem_wait@libc.so.6", 5 * second);
    for (const Micros works : {first_works, other_works}) {
      auto& child = job.process();
      child.record().identity.parent_pid = 1000;
      child.record().identity.start_unix += second;
      child.thread().user("main:3", works).blocked("main:4;read@libc.so.6", 5 * second - works);
    }
    return analyse(job.write());
  };
  EXPECT_THAT(verdict_text(pool(5 * second, 5 * second)), HasSubstr("100% of their time computing"));
  EXPECT_EQ(pool(5 * second, second).verdict.bound, Bound::processes);
  EXPECT_THAT(findings(pool(5 * second, second)), IsEmpty());
  EXPECT_EQ(pool(second, second).verdict.bound, Bound::io);
}

TEST(Verdict, BlamesNoWaitOfAParentAndAPoolThatTakeTurns) {
  ExperimentBuilder job;
  job.process().thread().user("main:1", 3 * second).blocked("main:2;sem_wait@libc.so.6", 2 * second);
  for (const std::string call : {"read", "sem_wait"}) {
    auto& child = job.process();
    child.record().identity.parent_pid = 1000;
    child.thread().blocked("main:4;" + call + "@libc.so.6", 3 * second).user("main:3", 2 * second);
  }
  const Model model = analyse(job.write());
  EXPECT_EQ(model.verdict.bound, Bound::processes);
  EXPECT_THAT(findings(model), IsEmpty());
}

TEST(Verdict, CountsAChildsWorkAsItsRanks) {
  ExperimentBuilder job;
  job.rank(0, 1).thread().blocked("main:2;system@libc.so.6", 5 * second);
  auto& child = job.rank(0, 1);
  child.record().status.mpi_init.reset();
  child.thread().user("main:3", 5 * second);
  const Model model = analyse(job.write());
  EXPECT_EQ(model.verdict.bound, Bound::compute);
  EXPECT_THAT(model.efficiency.parallel, about(1));
  EXPECT_THAT(findings(model), IsEmpty());
}

TEST(Verdict, SaysHowLittleOfTheRunItCovers) {
  ExperimentBuilder job;
  job.manifest.wall = 10 * second;
  EXPECT_THAT(verdict_text(analyse(job.write())), HasSubstr("No process left any samples"));
  job.rank(0, 1).thread().user("main:1", 2 * second);
  EXPECT_THAT(verdict_text(analyse(job.write())), HasSubstr("only 2 s of the run's 10 s"));
}

TEST(Processes, ThatOutlastTheCommandExtendTheWallTime) {
  ExperimentBuilder job;
  job.manifest.wall = second;
  job.rank(0, 1).thread().user("main:1", 3 * second);
  EXPECT_EQ(analyse(job.write()).run.wall, 3 * second);
}

TEST(Findings, SayWhereRanksWaitWithNoCallToWaitIn) {
  ExperimentBuilder job;
  job.rank(0, 2).thread().user("main:1", second).user(barrier, second / 100);
  job.rank(1, 2).thread().user("main:1", 3 * second);
  EXPECT_THAT(word_findings(analyse(job.write())).at(0).evidence, HasSubstr("reach MPI_Finalize early"));
}

TEST(Findings, OfOneRankSayNothingOfTheOthers) {
  ExperimentBuilder job;
  job.rank(0, 2).thread().user("main:1", second).user(barrier, 2 * second);
  job.rank(1, 2).thread().user("main:1", 3 * second);
  const Model model = analyse(job.write(), {.scope = {.rank = 0}});
  EXPECT_THAT(model.efficiency.parallel, about(1.0 / 3));
  EXPECT_EQ(model.efficiency.communication, std::nullopt);
  const auto finding = word_findings(model).at(0);
  EXPECT_EQ(finding.title, "This rank waits in MPI");
  EXPECT_THAT(finding.evidence, HasSubstr("It spends 2.000 s of 3.000 s"));
}

TEST(OpenMp, OneThreadThatSleepsInTheRuntimeWaitsForTheOthers) {
  ExperimentBuilder job;
  run_region(job.process(), 3 * second, 3 * second, second, false);
  EXPECT_EQ(analyse(job.write(), {.scope = {.omp_thread = 1}}).verdict.bound, Bound::openmp);
}

TEST(OpenMp, AWaitForTheThreadInMpiIsNoImbalance) {
  ExperimentBuilder job;
  auto& rank = job.rank(0, 1).region("[region]:20", 2 * second, 2);
  const std::string body = "main:5;[region]:20;body:21";
  rank.thread(0).user(body, second).user(body + ";PMPI_Barrier@libmpi.so.40", second);
  rank.thread(1).user(body, second).blocked("", second);
  EXPECT_THAT(findings(analyse(job.write())), ElementsAre("mpi_wait"));
}

TEST(OpenMp, ABodyThatEndsInAJumpToSleepIsAsleep) {
  ExperimentBuilder job;
  auto& process = job.process().region("[region]:20", 3 * second, 2);
  const std::string team = "main:5;[region]:20;GOMP_parallel@libgomp.so.1;";
  for (const std::uint32_t number : {0, 1})
    process.thread(number).user(team + "body:21", second).blocked(team + "usleep@libc.so.6", 2 * second);
  EXPECT_THAT(findings(analyse(job.write())), ElementsAre("sleeping"));
}

TEST(OpenMp, AConstructThatSeveralCallsOpenIsOneRegion) {
  ExperimentBuilder job;
  auto& process = job.process();
  auto thread = process.thread(0);
  for (const std::string call : {"[region]:7", "[region]:8"}) {
    process.region(call, second, 1);
    thread.user("main:5;" + call + ";__kmp_invoke_microtask@libomp.so.5;body:21", second);
  }
  auto& functions = job.code.module("app").functions;
  std::ranges::find(functions, "body", &profile::Function::name)->kind = profile::FunctionKind::outlined;
  const Model model = analyse(job.write());
  ASSERT_EQ(model.openmp.regions.size(), 1U);
  const Region& region = model.openmp.regions[0];
  EXPECT_EQ(std::tuple(region.wall, region.count, region.processes, region.location.line),
            std::tuple(2 * second, 2U, 1U, 21U));
  EXPECT_EQ(region.wall_pct, 100);
}

TEST(Efficiency, IsARangeWhereKernelTimeHasNoCaller) {
  ExperimentBuilder job;
  job.process().thread().user("main:1", 4 * second).kernel("", second);
  EXPECT_THAT(analyse(job.write()).efficiency.parallel_at_least, about(0.8));
}

TEST(OpenMp, WaitingIsTheSameWhetherThreadsSpinOrSleep) {
  for (const bool spin : {true, false}) {
    ExperimentBuilder job;
    auto [master, worker] = run_region(job.process(), 3 * second, second, 3 * second, spin);
    master.user("main:6;prepare:40;printf@libc.so.6", second);
    worker.blocked("", second);
    const Model model = analyse(job.write());
    const Region& region = model.openmp.regions.at(0);
    EXPECT_EQ(region.work, 4 * second);
    EXPECT_EQ(region.threads.at(0).waiting, 2 * second);
    EXPECT_THAT(region.imbalance_pct, about(100.0 / 3));
    EXPECT_TRUE(region.imbalanced);
    EXPECT_EQ(model.openmp.serial, second);
    EXPECT_THAT(model.efficiency.thread_balance, about(5.0 / 8));
    ASSERT_THAT(findings(model), ElementsAre("thread_imbalance", "serial_section"));
    EXPECT_THAT(word_findings(model).at(1).evidence, HasSubstr("is prepare, with 1.000 s"));
  }
}

TEST(Findings, DoNotTakeChanceForImbalance) {
  ExperimentBuilder job;
  for (std::uint32_t rank = 0; rank < 200; ++rank) {
    const Micros waiting = (50 + rank * 7 % 21) * testing::sample_period;
    job.rank(rank, 200).thread().user("main:1", 80 * testing::sample_period - waiting).user(barrier, waiting);
  }
  EXPECT_THAT(findings(analyse(job.write())), ElementsAre("mpi_wait"));
}

TEST(Findings, TellSharedCoresFromAFullHost) {
  for (const auto& [cpus, finding] : {std::pair(8U, "shared_cores"), {1U, "oversubscribed"}}) {
    ExperimentBuilder job;
    job.cpus_per_host = cpus;
    auto [master, worker] = run_region(job.process(), 2 * second, second, second, false);
    for (auto thread : {master, worker}) *thread.bind({0}).record().preempted = second;
    const Model model = analyse(job.write());
    EXPECT_THAT(findings(model), ElementsAre(finding));
    EXPECT_TRUE(model.hosts.at(0).cpus.at(0).shared);
  }
}

TEST(Findings, NoticeThreadsOnOneCoresHardwareThreads) {
  ExperimentBuilder job;
  job.cpus_per_core = 2;
  auto [master, worker] = run_region(job.process(), second, second, second);
  master.bind({0, 1}), worker.bind({0, 1});
  EXPECT_THAT(findings(analyse(job.write())), ElementsAre("shared_cores"));
}

}  // namespace
}  // namespace ov::analysis
