#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "analysis/excerpt/names.h"
#include "report/warnings.h"
#include "tests/unit/analysis/lookup.h"

namespace ov::analysis {
namespace {

using StackTimes = std::map<std::string, Micros>;

// A multiple of every slice's length here.
constexpr Micros unit = 1'024'000;

class Excerpts : public ::testing::Test {
 protected:
  Excerpts() {
    testing::ProcessBuilder& process = job.process();
    process.record().status.peak_rss_bytes = 1 << 20;
    process.thread(0)
        .user("main:3;setup:10;solve:30#1", unit)
        .event("main:3;setup:10;solve:30#1", "cycles", 100)
        .user("main:4;time step@region;step:20;solve:40#2", 2 * unit)
        .event("main:4;time step@region;step:20;solve:40#2", "cycles", 700)
        .user("main>output:5", unit);
    process.thread(1).blocked("", 2 * unit).user("main:4;time step@region;step:20;solve:40#2", unit);
  }

  Model narrowed(const Scope& scope, Clock clock = Clock::cpu) {
    return analyse(job.write(), {.clock = clock, .scope = scope, .detail = true});
  }

  void expect_error(const Scope& scope, const std::string& text) {
    EXPECT_THAT([&] { narrowed(scope); }, ::testing::ThrowsMessage<profile::Error>(HasSubstr(text)));
  }

  ExperimentBuilder job;
};

TEST_F(Excerpts, ASpanHasItsOwnStacksLinesThreadsAndEvents) {
  const Model model = narrowed({.from = unit, .to = 2 * unit});
  EXPECT_EQ(stacks(model), (StackTimes{{"main;time step;step;solve", unit}}));
  EXPECT_EQ(model.lines.front().line, 40U);
  EXPECT_EQ(model.loops.size(), 1U);
  EXPECT_EQ(std::ranges::count(model.functions, "setup", &Function::name), 0);
  EXPECT_EQ(function(model, "solve").figures.threads, 1U);
  EXPECT_EQ(model.threads[0].activity.active_pct, 100);
  EXPECT_EQ(model.run.wall, unit);
  EXPECT_EQ(model.detail->start, unit);
  EXPECT_EQ(model.detail->slices.size() * model.detail->slice_length, unit);
  EXPECT_EQ(narrowed({.to = 2 * unit}).events()[0].total, 100U);
  EXPECT_EQ(narrowed({.from = 2 * unit}).events()[0].total, 700U);
}

TEST_F(Excerpts, FiguresOfTheWholeRunAreUnknown) {
  for (const Scope& scope : {Scope{.from = 0}, Scope{.under = "main"}, Scope{.region = "time step"}}) {
    const Model model = narrowed(scope);
    EXPECT_FALSE(model.processes[0].peak_rss_bytes);
    EXPECT_FALSE(model.threads[0].activity.preempted);
    EXPECT_FALSE(model.threads[0].activity.migrations);
    EXPECT_FALSE(model.efficiency.parallel);
    EXPECT_EQ(model.verdict.bound, Bound::unknown);
    EXPECT_THAT(model.timings, IsEmpty());
  }
}

TEST_F(Excerpts, FramesAndSpansAndThreadsCombine) {
  EXPECT_EQ(narrowed({.under = "solve"}).total, 4 * unit);
  EXPECT_EQ(stacks(narrowed({.under = "output"})), (StackTimes{{"main;output", unit}}));
  EXPECT_EQ(narrowed({.region = "time step"}).total, 3 * unit);
  EXPECT_EQ(narrowed({.under = "solve", .region = "time step"}).events()[0].total, 700U);
  EXPECT_EQ(narrowed({.under = "setup", .region = "time step"}).total, 0U);
  EXPECT_EQ(narrowed({.from = 2 * unit, .under = "solve"}).total, 2 * unit);
  EXPECT_EQ(narrowed({.omp_thread = 1, .from = unit, .region = "time step"}).total, unit);
}

TEST_F(Excerpts, AnInlinedFunctionThatOnlyBeganARegionIsNotOnItsStack) {
  job.process().thread().user("main>start_timer:6;timed@region;main:7", unit);
  EXPECT_EQ(narrowed({.under = "start_timer"}).total, 0U);
  EXPECT_EQ(narrowed({.under = "main", .region = "timed"}).total, unit);
}

TEST_F(Excerpts, AStaticFunctionIsFoundInlinedAndOutOfLineByEitherName) {
  job.process().thread().user("main>relax:6", unit).user("main:7;relax(int):50", 2 * unit);
  EXPECT_EQ(narrowed({.under = "relax"}).total, 3 * unit);
  EXPECT_EQ(narrowed({.under = "relax(int)"}).total, 3 * unit);
}

TEST_F(Excerpts, ASpanMovesToTheEdgesOfSlicesAndHasAtLeastOne) {
  const auto used = [&](Micros from, Micros to) {
    const TimeSpan span = narrowed({.from = from, .to = to}).excerpt.value().span.value();
    return std::pair(span.from, span.to);
  };
  EXPECT_THAT(used(4'100, 11'000), Pair(4'000, 12'000));
  EXPECT_THAT(used(4'100, 4'200), Pair(4'000, 8'000));
  EXPECT_THAT(used(unit, 99 * unit), Pair(unit, 4 * unit));
}

TEST_F(Excerpts, ASpanIsOnTheJobsAxis) {
  testing::ProcessBuilder& late = job.process();
  late.record().identity.start_unix += 2 * unit;
  late.thread().user("early", unit).user("late", unit);
  EXPECT_EQ(stacks(narrowed({.pid = 2000, .to = 3 * unit})), (StackTimes{{"early", unit}}));
  EXPECT_EQ(narrowed({.to = unit}).processes.size(), 1U);
  expect_error({.pid = 2000, .to = unit}, "in that span");
}

TEST_F(Excerpts, TimeThatCannotBePlacedIsLeftOutWithAWarning) {
  const Model model = narrowed({.to = unit}, Clock::wall);
  EXPECT_EQ(model.total, unit);
  EXPECT_THAT(report::warning_texts(model), ElementsAre(HasSubstr("29% of the whole run's time is blocked")));
  job.process().thread().user("[truncated];solve:30#1", 5 * unit);
  EXPECT_THAT(report::warning_texts(narrowed({.under = "setup"})), Contains(HasSubstr("may be too low")));
}

TEST_F(Excerpts, LostSamplesFallInTheGapThatTheyLeft) {
  auto thread = job.process().thread();
  thread.user("first", unit).user("", unit).user("last", unit).record().ticked_user = 3 * unit;
  const Model model = narrowed({.pid = 2000, .from = unit, .to = 2 * unit});
  EXPECT_NEAR(function(model, "[unknown]").figures.time, unit, unit / 100.0);
}

TEST_F(Excerpts, WhatMatchesNothingIsRefused) {
  expect_error({.under = "slove"}, "Did you mean 'solve'?");
  expect_error({.under = "time step"}, "use --region");
  expect_error({.under = "nothing_like_it"}, "--view tree");
  expect_error({.region = "time_step"}, "Did you mean 'time step'?");
  expect_error({.region = "checkpoint"}, "The regions with samples are 'time step'");
  expect_error({.from = 4 * unit}, "end after 4.096 s");
}

TEST_F(Excerpts, TheOutlineHasTheApplicationsFramesOverTime) {
  job.process().thread().user("_start;__libc_start_main@libc.so.6;main:3;memcpy@libc.so.6", unit);
  const Model model = narrowed({});
  const Detail& detail = model.detail.value();
  const auto frames_at = [&](std::size_t lane, Micros moment) {
    std::string text;
    for (std::uint32_t at = detail.lanes[lane].slices[moment / detail.slice_length].outline.at(0).node;
         at != 0; at = detail.outline[at].parent) {
      const OutlineNode& node = detail.outline[at];
      text += model.tree.frames[model.tree.nodes[node.node].frame].name + (node.is_region ? "! " : " ");
    }
    return text;
  };
  EXPECT_EQ(detail.slices.size(), 1024U);
  EXPECT_EQ(frames_at(0, 0), "solve setup main ");
  EXPECT_EQ(frames_at(0, unit), "solve step time step! main ");
  EXPECT_EQ(frames_at(0, 3 * unit), "output main ");
  EXPECT_EQ(frames_at(1, 0), "main ");
}

TEST(FunctionNames, TheMostExactRuleThatMatchesDecides) {
  FrameNames names;
  for (const char* name :
       {"solve", "solve [OpenMP line 4]", "ns::Grid<3>::solve(int)", "ns::Grid<2>::solve(int)",
        "ns::fill(std::pair<int, int>) const", "ns::fill(int)::{lambda()#1}::operator()() const",
        "physics::advance", "dgemm_", "Mesh.refine"})
    names.functions[name] = 1;
  const auto matches = [&](const std::string& wanted) { return match_functions(wanted, names, "run"); };
  EXPECT_THAT(matches("solve"), ElementsAre("solve", "solve [OpenMP line 4]"));
  EXPECT_THAT(matches("solve [OpenMP line 4]"), ElementsAre("solve [OpenMP line 4]"));
  EXPECT_THAT(matches("ns::Grid<3>::solve"), ElementsAre("ns::Grid<3>::solve(int)"));
  EXPECT_THAT(matches("Grid::solve"), ElementsAre("ns::Grid<2>::solve(int)", "ns::Grid<3>::solve(int)"));
  EXPECT_THAT(matches("fill"), ElementsAre("ns::fill(std::pair<int, int>) const"));
  EXPECT_THAT(matches("ADVANCE"), ElementsAre("physics::advance"));
  EXPECT_THAT(matches("dgemm"), ElementsAre("dgemm_"));
  EXPECT_THAT(matches("refine"), ElementsAre("Mesh.refine"));
  EXPECT_THAT(matches("*gem*"), ElementsAre("dgemm_"));
  EXPECT_THROW(matches("olve"), profile::Error);
}

RC_GTEST_PROP(ExcerptSpans, TheTwoSidesOfAnyMomentAddUpToTheRun, ()) {
  ExperimentBuilder job;
  for (int rank = 0; rank < 2; ++rank) {
    testing::ProcessBuilder& process = job.rank(rank, 2);
    process.record().identity.start_unix += *rc::gen::inRange(0, 9'000);
    auto thread = process.thread();
    for (const char* stack : {"main;a", "main;b", "main;a"})
      thread.user(stack, *rc::gen::inRange<Micros>(100'000, 200'000));
  }
  const std::filesystem::path folder = job.write();
  const Micros moment = *rc::gen::resize(100, rc::gen::inRange<Micros>(20'000, 280'000));
  StackTimes both = stacks(analyse(folder, {.scope = {.to = moment}}));
  for (const auto& [stack, time] : stacks(analyse(folder, {.scope = {.from = moment}}))) both[stack] += time;
  RC_ASSERT(both == stacks(analyse(folder)));
}

}  // namespace
}  // namespace ov::analysis
