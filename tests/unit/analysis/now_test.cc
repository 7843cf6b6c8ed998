#include <rapidcheck.h>

#include <fstream>

#include "analysis/now/analyse_now.h"
#include "analysis/now/wait_graph.h"
#include "report/findings/summary.h"
#include "report/findings/wording.h"
#include "tests/unit/analysis/lookup.h"

namespace ov::analysis {
namespace {

// A running job whose ranks have one thread each.
class StuckJob {
 public:
  explicit StuckJob(std::uint32_t size, Micros age = 20 * testing::second) : size_(size), age_(age) {}

  // The next rank has been in this call for so long.
  profile::NowProcess& waits(const std::string& call, double seconds,
                             std::vector<profile::NowOperation> operations = {}) {
    const std::string module = call.starts_with("MPI_") ? "@libmpi.so.40"
                               : call == "compute"      ? ""
                                                        : "@libc.so.6";
    testing::ProcessBuilder& rank = job.rank(records_.size(), size_);
    rank.thread().user("main:3;step:9;" + call + module, age_);
    rank.record().status.state = profile::ProcessState::running;
    const profile::Process& code = rank.record();
    const auto leaf = static_cast<std::uint32_t>(code.contexts.size() - 1);
    profile::Now& record =
        records_.emplace_back(profile::Now{.code = {.modules = code.modules, .contexts = code.contexts}});
    profile::NowProcess& process = record.processes.emplace_back(profile::NowProcess{code.identity, 0});
    process.seen = age_;
    process.threads.push_back({.tid = code.identity.pid,
                               .state = call == "compute" ? ThreadState::running : ThreadState::waiting,
                               .context = leaf,
                               .since = age_ - static_cast<Micros>(seconds * testing::second)});
    for (profile::NowOperation& operation : operations) operation.context = leaf;
    process.operations.assign(operations.begin(), operations.end());
    return process;
  }
  void exits(Micros time) {
    job.rank(records_.size(), size_).thread().user("main:3", time);
    records_.emplace_back();
  }

  std::filesystem::path write() {
    const std::filesystem::path folder = job.write();
    for (std::size_t i = 0; i < records_.size(); ++i) {
      if (records_[i].processes.empty()) continue;
      EXPECT_TRUE(profile::NowFiles(folder / "host-node1" / ("now-" + std::to_string(i))).write(records_[i]));
    }
    return folder;
  }
  Model model() { return analyse(write(), {}); }
  bool has_hung() { return model().now.stall.has_value(); }

  testing::ExperimentBuilder job;

 private:
  std::uint32_t size_;
  Micros age_;
  std::deque<profile::Now> records_;
};

profile::NowOperation receive_from(std::uint32_t peer, std::uint32_t tag = 0) {
  return {0, OperationKind::receive, profile::world_communicator, peer, tag};
}
profile::NowOperation send_to(std::uint32_t peer, std::uint32_t tag = 0) {
  return {0, OperationKind::send, profile::world_communicator, peer, tag};
}
const profile::NowOperation with_all{0, OperationKind::collective, profile::world_communicator};

TEST(Hang, NamesTheRankThatDiffersAndIsTheOnlyFinding) {
  StuckJob job(4);
  for (int rank = 0; rank < 4; ++rank)
    rank == 2 ? job.waits("read", 9) : job.waits("MPI_Barrier", 8, {with_all});
  const Model model = job.model();
  const auto findings = report::word_findings(model);
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(
      findings[0].evidence,
      "Nothing has moved for 8.000 s. Rank 2 differs from the rest. Rank 2 is in read, called from step "
      "(app.c:9). Ranks 0-1,3 are in MPI_Barrier, called from step (app.c:9).");
  EXPECT_THAT(model.now.missing_ranks, ElementsAre(ElementsAre(2)));
  EXPECT_EQ(model.now.groups.back().since, 12 * testing::second);
}

TEST(Hang, NeedsLongerWhereAWaitMayEndByItself) {
  const auto has_hung = [](const std::string& call, double seconds, Micros age = 100 * testing::second) {
    StuckJob job(2, age);
    job.waits("MPI_Barrier", seconds, {with_all});
    job.waits(call, seconds,
              call == "MPI_Barrier" ? std::vector{with_all} : std::vector<profile::NowOperation>());
    return job.has_hung();
  };
  EXPECT_FALSE(has_hung("compute", 90));
  EXPECT_FALSE(has_hung("wait4", 90));
  EXPECT_FALSE(has_hung("read", 2));
  EXPECT_TRUE(has_hung("read", 4));
  EXPECT_FALSE(has_hung("read", 50, 36'000 * testing::second));
  EXPECT_TRUE(has_hung("read", 70, 36'000 * testing::second));
  for (const char* call : {"sleep", "MPI_File_write", "MPI_Barrier"}) {
    EXPECT_FALSE(has_hung(call, 20)) << call;
    EXPECT_TRUE(has_hung(call, 40)) << call;
  }
}

TEST(Hang, ATransferThatBothSidesWaitForIsNoCycle) {
  for (const std::uint32_t tag : {0, 1}) {
    StuckJob job(2);
    job.waits("MPI_Send", 5, {send_to(1)});
    job.waits("MPI_Recv", 5, {receive_from(0, tag)});
    EXPECT_EQ(job.has_hung(), tag != 0);
  }
}

TEST(Hang, ARankThatHasPassedACollectiveIsNotAwaited) {
  for (const std::uint32_t barrier : {5, 6}) {
    StuckJob job(2);
    job.waits("MPI_Reduce", 8, {{0, OperationKind::collective, profile::world_communicator, 0, 5}});
    job.waits("MPI_Barrier", 8, {{0, OperationKind::collective, profile::world_communicator, none, barrier}});
    EXPECT_EQ(job.has_hung(), barrier == 5);
  }
}

TEST(Hang, AListenerIsNotStuckWhileItsMainThreadSleeps) {
  StuckJob job(2);
  profile::NowProcess& first = job.waits("MPI_Recv", 8, {receive_from(1)});
  job.waits("MPI_Recv", 8, {receive_from(0)});
  EXPECT_TRUE(job.has_hung());
  first.threads.push_back({.tid = first.threads[0].tid++, .state = ThreadState::asleep});
  EXPECT_FALSE(job.has_hung());
}

TEST(Hang, RequestsThatMayBeCompleteMakeNoCycle) {
  StuckJob job(3);
  job.waits("MPI_Waitall", 5, {receive_from(1)}).threads[0].has_requests = true;
  job.waits("MPI_Waitall", 5, {receive_from(0), receive_from(2)}).threads[0].has_requests = true;
  job.waits("read", 5);
  const Model model = job.model();
  ASSERT_TRUE(model.now.stall);
  EXPECT_TRUE(model.now.stall->cycle.empty());
}

TEST(Hang, ALongCycleIsCutShort) {
  StuckJob job(6);
  for (std::uint32_t rank = 0; rank < 6; ++rank) job.waits("MPI_Send", 5, {send_to((rank + 1) % 6)});
  const Model model = job.model();
  EXPECT_THAT(report::word_findings(model).at(0).evidence,
              HasSubstr("for rank 4, and so on through 6 waits back to rank 0."));
}

TEST(Hang, ARankThatExitedIsNamedAndWasProgress) {
  for (const Micros end : {10, 19}) {
    StuckJob job(2);
    job.waits("MPI_Recv", 15, {receive_from(1)});
    job.exits(end * testing::second);
    const std::optional<Stall> stall = job.model().now.stall;
    ASSERT_EQ(stall.has_value(), end == 10);
    if (stall) {
      EXPECT_EQ(std::pair(stall->duration, stall->ended_ranks),
                std::pair(10 * testing::second, std::vector{1U}));
    }
  }
}

TEST(Hang, IsNotClaimedWithRanksMissingOrAfterSuccess) {
  StuckJob partial(2), ended(1);
  partial.waits("MPI_Recv", 15, {receive_from(1)});
  EXPECT_FALSE(partial.has_hung());
  ended.waits("read", 15);
  EXPECT_TRUE(ended.has_hung());
  ended.job.manifest.exit_status = 0;
  EXPECT_FALSE(ended.has_hung());
}

TEST(Hang, ALargeJobGivesTheSameAnswerWithoutItsProfiles) {
  constexpr std::uint32_t size = 260;
  StuckJob job(size);
  for (std::uint32_t rank = 0; rank + 1 < size; ++rank) job.waits("MPI_Barrier", 8, {with_all});
  job.exits(5 * testing::second);
  const std::filesystem::path folder = job.write();
  const std::string evidence = report::word_findings(analyse(folder, {})).at(0).evidence;
  // The files of the processes that are present need only their names.
  for (std::uint32_t rank = 0; rank + 1 < size; ++rank) {
    const std::string pid = std::to_string(1000 * (rank + 1));
    std::filesystem::remove(folder / "host-node1" / (pid + ".ovp"));
    std::ofstream(folder / "host-node1" / ("rank-" + pid + "-0.ovp")) << "unread";
  }
  const Model quick = analyse_now(folder, {});
  ASSERT_TRUE(quick.now.is_alone && quick.now.stall);
  EXPECT_EQ(report::word(quick, Hang{}).evidence, evidence);
  EXPECT_THAT(evidence, HasSubstr("Rank 259 ended earlier."));
  EXPECT_THAT(quick.quality.warnings, IsEmpty());
}

TEST(NowFiles, ATornWriteLeavesTheRecordBeforeIt) {
  StuckJob job(1);
  job.waits("read", 15);
  const std::filesystem::path host = job.write() / "host-node1";
  std::ofstream(host / "now-0-0.ovn") << "torn";
  EXPECT_EQ(analyse(host.parent_path(), {}).now.groups.size(), 1);
  std::ofstream(host / "now-0-1.ovn") << "damaged";
  EXPECT_THAT(analyse(host.parent_path(), {}).now.warnings, ElementsAre(HasSubstr("is damaged")));
}

TEST(NowFiles, AnIndexOutOfRangeIsDamage) {
  StuckJob job(1);
  job.waits("read", 15).threads[0].context = 99;
  EXPECT_THAT(job.model().now.warnings, ElementsAre(HasSubstr("is damaged")));
}

TEST(WaitGraph, FindsACycleExactlyWhenANodeCanNeverComeFree) {
  EXPECT_TRUE(rc::check([] {
    std::vector<WaitNode> nodes(*rc::gen::inRange(1, 9));
    for (WaitNode& node : nodes) {
      node.needs_all_stuck = *rc::gen::arbitrary<bool>();
      for (int count = *rc::gen::inRange(0, 3); count > 0; --count)
        node.targets.push_back(*rc::gen::inRange<std::uint32_t>(0, nodes.size()));
    }
    std::vector<bool> is_free(nodes.size());
    const auto comes_free = [&](std::uint32_t node) { return static_cast<bool>(is_free[node]); };
    for (std::size_t step = 0; step < nodes.size() * nodes.size(); ++step) {
      const WaitNode& node = nodes[step % nodes.size()];
      is_free[step % nodes.size()] = std::ranges::all_of(node.targets, comes_free) ||
                                     (node.needs_all_stuck && std::ranges::any_of(node.targets, comes_free));
    }
    const std::vector<std::uint32_t> cycle = find_wait_cycle(nodes);
    RC_ASSERT(cycle.empty() == (std::count(is_free.begin(), is_free.end(), false) == 0));
    for (std::size_t i = 0; i < cycle.size(); ++i) {
      RC_ASSERT(!comes_free(cycle[i]));
      RC_ASSERT(std::ranges::count(nodes[cycle[i]].targets, cycle[(i + 1) % cycle.size()]) > 0);
    }
  }));
}

}  // namespace
}  // namespace ov::analysis
