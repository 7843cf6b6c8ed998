#include "collector/processes/process_tree.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <map>

namespace ov::collector {
namespace {

class ProcessTreeTest : public testing::Test {
 protected:
  void exit(int pid, Nanos clock, std::optional<Nanos> children = 0) {
    tree.end(pid, {clock, children, [this, pid](Nanos time) { exit_cpu[pid] += time; }});
  }

  std::map<int, int> parents;
  std::map<int, Nanos> exit_cpu;
  ProcessTree tree{[this](int pid) { return parents[pid]; }};
};

TEST_F(ProcessTreeTest, AParentsWaitGivesTheExitAndTheUnsampledChildren) {
  tree.begin(10, 1, 5);
  tree.begin(11, 10, 1);
  tree.begin(12, 11, 1);
  exit(12, 60);
  exit(11, 2, 97);
  tree.note_wait(10, 11, 100);
  tree.reconcile();
  EXPECT_EQ(exit_cpu, (std::map<int, Nanos>{{11, 1}}));
  EXPECT_EQ(tree.unsampled(), 37U);
}

TEST_F(ProcessTreeTest, TheClockRunsOnThroughExecButNotIntoAProcessWithTheSameId) {
  EXPECT_EQ(tree.begin(10, 1, 3), 0U);
  tree.end(10, {20, 0, nullptr});
  EXPECT_EQ(tree.begin(10, 1, 25), 20U);
  exit(10, 30);
  EXPECT_EQ(tree.begin(10, 1, 40), 0U);
}

TEST_F(ProcessTreeTest, AStaticProgramAfterExecIsUnsampledOnce) {
  tree.begin(10, 1, 0);
  tree.begin(11, 10, 0);
  tree.note_clock(11, 70);
  tree.end(11, {2, 0, nullptr});
  tree.reconcile();
  EXPECT_EQ(tree.unsampled(), 68U);
  tree.note_wait(10, 11, 80);
  exit(10, 1, 80);
  tree.reconcile();
  EXPECT_EQ(tree.unsampled(), 78U);
}

TEST_F(ProcessTreeTest, ALauncherAndItsRanksAreNotMissing) {
  for (const bool is_waited_for : {true, false}) {
    tree.begin(10, 1, 0);
    parents[11] = 10;
    tree.exclude(11);
    tree.begin(12, 11, 0);
    exit(12, 500);
    if (is_waited_for) tree.note_wait(10, 11, 600);
    exit(10, 1, 600);
    tree.reconcile();
    EXPECT_EQ(tree.unsampled(), 0U);
  }
}

TEST_F(ProcessTreeTest, AWaitForAChildThatStillSeemsToRunIsKeptUntilItHasEnded) {
  tree.begin(10, 1, 0);
  tree.begin(11, 10, 0);
  tree.note_wait(10, 11, 50);
  tree.reconcile();
  exit(11, 45, std::nullopt);
  tree.reconcile();
  EXPECT_EQ(exit_cpu[11], 5U);
  EXPECT_EQ(tree.unsampled(), 0U);
}

TEST(ProcessTreeProperty, AnyTreeAddsUpToTheKernelsTotal) {
  EXPECT_TRUE(rc::check([] {
    std::map<int, int> parents;
    ProcessTree tree([&](int pid) { return parents[pid]; });
    Nanos counted = 0;
    int next_pid = 10;
    // Returns the total that the parent's wait would give.
    const std::function<Nanos(int, int, int)> run = [&](int pid, int parent, int depth) {
      parents[pid] = parent;
      const bool is_sampled = depth == 0 || *rc::gen::arbitrary<bool>();
      if (is_sampled) tree.begin(pid, parent, 0);
      Nanos children = 0;
      for (int count = depth < 4 ? *rc::gen::inRange(0, 4) : 0; count > 0; --count) {
        const int child = ++next_pid;
        const Nanos total = run(child, pid, depth + 1);
        children += total;
        if (is_sampled && *rc::gen::arbitrary<bool>()) tree.note_wait(pid, child, total);
        if (*rc::gen::arbitrary<bool>()) tree.reconcile();
      }
      const auto own = *rc::gen::inRange<Nanos>(1, 1000);
      if (is_sampled) tree.end(pid, {own, children, [&](Nanos time) { counted += time; }});
      if (is_sampled) counted += own;
      return own + children + (depth > 0 ? *rc::gen::inRange<Nanos>(0, 50) : 0);
    };
    const Nanos total = run(next_pid, 1, 0);
    tree.reconcile();
    RC_ASSERT(counted + tree.unsampled() == total);
  }));
}

}  // namespace
}  // namespace ov::collector
