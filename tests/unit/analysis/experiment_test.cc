#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "analysis/aggregate/profile_aggregate.h"
#include "analysis/read/experiment.h"
#include "profile/codec.h"
#include "report/findings/summary.h"
#include "report/warnings.h"
#include "tests/unit/analysis/lookup.h"

namespace ov::analysis {
namespace {

TEST(Ranks, AreTheProcessesThatUseMpi) {
  ExperimentBuilder job;
  auto& wrapper = job.rank(0, 1);
  wrapper.record().status.mpi_init.reset();
  wrapper.thread().user("script", 5 * second);
  job.rank(0, 1).thread().user("main", second);
  const Model model = analyse(job.write());
  EXPECT_EQ(model.processes.at(0).pid, 2000U);
  EXPECT_EQ(model.processes.at(0).rank, 0U);
  EXPECT_EQ(model.processes.at(1).rank, std::nullopt);
  EXPECT_EQ(model.processes.at(1).under, 0U);
}

TEST(Ranks, OfTwoLaunchesStayApart) {
  ExperimentBuilder job;
  for (std::uint32_t i = 0; i < 4; ++i) {
    auto& rank = job.rank(i % 2, 2);
    rank.record().identity.world = 9 - i / 2;
    rank.record().identity.start_unix += i / 2 * 5 * second;
    rank.thread().user("main", (1 + i / 2) * second);
  }
  const Model model = analyse(job.write());
  ASSERT_EQ(model.worlds.size(), 2U);
  EXPECT_EQ(model.run.workers, 2U);
  EXPECT_EQ(model.run.window, 3 * second);
  EXPECT_EQ(model.efficiency.rank_balance, 1);
  EXPECT_EQ(analyse(job.write(), {.scope = {.world = 2, .rank = 1}}).total, 2 * second);
}

TEST(Ranks, AreMissingOnlyIfTheyLeftNothing) {
  ExperimentBuilder job;
  job.rank(0, 4).thread().user("main", second);
  job.rank(1, 4).record().identity.sampled = false;
  auto& killed = job.rank(3, 4);
  killed.record().status.state = profile::ProcessState::running;
  killed.thread().user("main", second);
  const Model model = analyse(job.write());
  EXPECT_THAT(model.quality.missing_ranks, ElementsAre(2));
  EXPECT_THAT(model.quality.unsampled_ranks, ElementsAre(1));
  EXPECT_EQ(model.quality.unfinished_processes, 1U);
  EXPECT_THAT(report::warning_texts(model), Contains(HasSubstr("rank 3 as process 3000 on node1")));
  EXPECT_EQ(model.total, 2 * second);
  EXPECT_EQ(model.efficiency.parallel, 1);
}

TEST(Hosts, AreAlignedByMpiInitAndOrderedNaturally) {
  ExperimentBuilder job;
  job.rank(0, 2, "node10").thread().user("main", second);
  auto& skewed = job.rank(1, 2, "node2");
  skewed.record().identity.start_unix -= 3600 * second;
  skewed.thread().user("main", second);
  const Model model = analyse(job.write());
  EXPECT_EQ(model.hosts.at(0).name, "node2");
  EXPECT_EQ(model.run.wall, second);
  EXPECT_EQ(model.processes[0].offset, model.processes[1].offset);
  EXPECT_EQ(model.timings.at(0).max, 1006U);
  EXPECT_EQ(model.timings.at(0).slowest_host, 1U);
}

TEST(Scope, NarrowsEveryFigure) {
  ExperimentBuilder job;
  run_region(job.rank(0, 2, "a"), 2 * second, 2 * second, second, false);
  job.rank(1, 2, "b").thread().user("main", 2 * second);
  const auto folder = job.write();
  EXPECT_EQ(analyse(folder, {.scope = {.host = "b"}}).total, 2 * second);
  const Model thread = analyse(folder, {.scope = {.rank = 0, .omp_thread = 1}});
  EXPECT_EQ(thread.total, second);
  EXPECT_EQ(thread.level, Level::thread);
  EXPECT_EQ(thread.efficiency.parallel, std::nullopt);
  EXPECT_THAT(thread.quality.missing_ranks, IsEmpty());
  EXPECT_THROW(analyse(folder, {.scope = {.rank = 7}}), profile::Error);
}

TEST(Damage, IsAWarningAndLostNamesAreAddresses) {
  ExperimentBuilder job;
  for (std::uint32_t rank = 0; rank < 2; ++rank) job.rank(rank, 2).thread().user("main", second);
  const auto folder = job.write();
  const auto host = profile::host_folder(folder, "node1");
  std::filesystem::resize_file(host / "2000.ovp", 20);
  std::filesystem::remove(host / "99.ovc");
  const Model model = analyse(folder);
  EXPECT_THAT(stacks(model), ElementsAre(Pair("app+0x1000", second)));
  EXPECT_THAT(model.quality.missing_ranks, ElementsAre(1));
  EXPECT_THAT(report::warning_texts(model), Contains(HasSubstr("2000.ovp")));
  EXPECT_THAT(report::warning_texts(model), Contains(HasSubstr("cannot read /made-up/app")));
}

TEST(Experiments, MayBeEmpty) {
  ExperimentBuilder job;
  const Model model = analyse(job.write(), {.detail = true});
  EXPECT_EQ(model.verdict.bound, Bound::unknown);
  EXPECT_EQ(model.quality.complete_stacks_pct, std::nullopt);
}

TEST(Detail, IsBoundedAndKeepsTheTotals) {
  ExperimentBuilder job;
  for (std::uint32_t rank = 0; rank < 300; ++rank)
    job.rank(rank, 300).thread().user("main;early", second).user(barrier, second);
  const Model model = analyse(job.write(), {.detail = true});
  const Detail& detail = *model.detail;
  ASSERT_EQ(detail.lanes.size(), 100U);
  EXPECT_EQ(detail.lanes[1].name, "ranks 3-5");
  EXPECT_EQ(detail.lanes[1].profile.at(0).time + detail.lanes[1].profile.at(1).time, 6 * second);
  EXPECT_EQ(detail.spreads.at(0).times.at(1), 3 * second);
  EXPECT_EQ(detail.merging.processes_per_lane, 3U);
  EXPECT_EQ(detail.slices.front().categories[index(Category::mpi)], 0U);
  EXPECT_EQ(detail.slices.back().categories[index(Category::exe)], 0U);
  Micros total = 0;
  for (const Slice& slice : detail.slices) {
    for (const NodeTime& entry : slice.profile) total += entry.time;
  }
  EXPECT_EQ(total, model.total);
}

std::string digest(const Model& model) {
  std::ostringstream text;
  for (const Node& node : model.tree.nodes)
    text << model.tree.frames[node.frame].name << node.total << int{node.category} << ' ';
  for (const Function& f : model.functions) {
    text << f.name << f.with_callees << ' ' << f.figures.time_deviation.value_or(-1) << f.figures.scaling_time
         << f.callers.size();
  }
  for (const MpiCall& call : model.mpi.calls)
    text << call.name << call.ranks.min << ' ' << call.ranks.min_process << call.ranks.max_process;
  for (const auto& finding : report::word_findings(model)) text << finding.evidence;
  return text.str();
}

RC_GTEST_PROP(Sums, AddUpAndMergeInAnyOrder, ()) {
  const std::vector<std::string> frames{"a:1",
                                        "a:2#1",
                                        "b>c:3",
                                        "MPI_Send@libmpi.so",
                                        "MPI_Wait@libmpi.so",
                                        "write@libc.so.6",
                                        "hook@libovcollect.so",
                                        "[region]:9",
                                        "?spin@libgomp.so",
                                        "eval@libpython3.so"};
  ExperimentBuilder job;
  const auto ranks = *rc::gen::inRange(2U, 6U);
  Micros cpu = 0;
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    auto thread = job.rank(rank, ranks).thread();
    for (int cell = *rc::gen::inRange(0, 6); cell > 0; --cell) {
      std::string stack;
      for (int depth = *rc::gen::inRange(1, 6); depth > 0; --depth)
        stack += *rc::gen::elementOf(frames) + ';';
      const Micros time = *rc::gen::inRange(1, 4) * second;
      thread.user(stack, time).kernel(stack, time);
      cpu += 2 * time;
    }
  }
  const auto folder = job.write();
  const Model whole = analyse(folder, {.threads = 1});
  Micros in_functions = 0;
  for (const Function& f : whole.functions) {
    in_functions += f.figures.time;
    RC_ASSERT(f.with_callees <= cpu);
  }
  RC_ASSERT(in_functions == cpu);
  RC_ASSERT(whole.total == cpu);
  RC_ASSERT(whole.tree.nodes[0].total == cpu);
  RC_ASSERT(digest(analyse(folder, {.threads = 3})) == digest(whole));

  const Experiment experiment(folder, {});
  ProfileAggregate merged(experiment.code);
  for (std::size_t file = ranks; file-- > 0;) {
    Sums sent;
    profile::decode(profile::encode(sum_files(experiment, file, file + 1, {})), sent);
    merged.merge(std::move(sent));
  }
  RC_ASSERT(digest(build_model(experiment, std::move(merged.sums), {})) == digest(whole));
}

}  // namespace
}  // namespace ov::analysis
