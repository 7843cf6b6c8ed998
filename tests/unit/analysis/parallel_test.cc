#include "tests/unit/analysis/lookup.h"

namespace ov::analysis {
namespace {

using ::testing::DoubleNear;
using ::testing::Optional;

auto about(double value) {
  return Optional(DoubleNear(value, 0.001));
}

std::vector<std::string_view> findings(const Model& model) {
  std::vector<std::string_view> ids;
  for (const Finding& finding : model.verdict.findings) ids.push_back(finding.type().id);
  return ids;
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
  EXPECT_EQ(site.place.line, 9U);
  EXPECT_EQ(std::tuple(site.ranks.min, site.ranks.mean, site.ranks.max), std::tuple(0U, 1e6, 2 * second));
  EXPECT_EQ(model.processes[site.ranks.min_process].rank, 1U);
  EXPECT_EQ(model.processes[site.ranks.max_process].rank, 0U);
  ASSERT_THAT(findings(model), ElementsAre("rank_imbalance"));
  EXPECT_EQ(model.verdict.findings[0].saving, second);
  EXPECT_THAT(model.verdict.findings[0].evidence, HasSubstr("MPI_Barrier, called from main (app.c:9)"));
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
  const std::tuple<ExperimentBuilder*, double, const char*, const char*> cases[] = {
      {&crowded, 1, "cpu_contention", "oversubscribed"},
      {&writing, 1, "io", "blocked_io"},
      {&by_turns, 0.5, "sleep", "sleeping"}};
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
  EXPECT_EQ(model.verdict.bound, "cpu_contention");
  EXPECT_EQ(findings(model).at(0), "oversubscribed");
  EXPECT_EQ(model.verdict.findings[0].saving, second);
}

TEST(Efficiency, IsUnknownForARunThatWasPausedThroughout) {
  ExperimentBuilder job;
  auto& process = job.process();
  process.thread().blocked("", second).record().paused = second - 1;
  process.record().status.paused = second - 1;
  const Model model = analyse(job.write());
  EXPECT_EQ(model.efficiency.parallel, std::nullopt);
  EXPECT_EQ(model.verdict.bound, "unknown");
  EXPECT_THAT(model.verdict.findings.at(0).advice, HasSubstr("--delay"));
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
  main.phase(profile::Phase::startup).user("main:1;MPI_Init@libmpi.so.40", second / 2);
  main.phase(profile::Phase::main).user("main:2", 3 * second).user(barrier, second);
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

TEST(Efficiency, IsARangeWhereKernelTimeHasNoCaller) {
  ExperimentBuilder job;
  job.process().thread().user("main:1", 4 * second).kernel("", second);
  EXPECT_THAT(analyse(job.write()).efficiency.parallel_at_least, about(0.8));
}

TEST(OpenMp, WaitingIsTheSameWhetherThreadsSpinOrSleep) {
  for (const bool spin : {true, false}) {
    ExperimentBuilder job;
    auto [master, worker] = run_region(job.process(), 3 * second, second, 3 * second, spin);
    master.user("main:6;prepare:40", second);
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
    EXPECT_THAT(model.verdict.findings[1].evidence, HasSubstr("prepare (app.c:40)"));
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
