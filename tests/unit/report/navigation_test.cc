// Finding one's way in the text views: folded runtimes, searches, callers and callees, and the hot path.
#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cmath>

#include "analysis/analyse.h"
#include "analysis/metrics/thread_columns.h"
#include "profile/folder.h"
#include "report/format.h"
#include "report/html/document.h"
#include "report/strings.h"
#include "tests/support/experiment_builder.h"

namespace ov::report {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using testing::second;

// Two ranks with 10 s each. Both they and MPI call memcpy.
class Navigation : public ::testing::Test {
 protected:
  Navigation() {
    const std::string reduce = "main:3;step>exchange:20;MPI_Allreduce@libmpi.so.40;coll@mca_coll_tuned.so;";
    for (std::uint32_t rank = 0; rank < 2; ++rank) {
      job.rank(rank, 2)
          .thread()
          .user("main:3;step:11;solve:30", (5 - rank) * second)
          .user("main:3;step:12;memcpy@libc.so.6", second)
          .user(reduce + "?mca_btl_vader.so+0x4d50@mca_btl_vader.so", (1 + rank) * second)
          .user(reduce + "memcpy@libc.so.6", 2 * second)
          .user("main:4;GOMP_barrier@libgomp.so.1;?libgomp.so.1+0x1f780@libgomp.so.1", second);
    }
  }

  std::string report(std::string_view view, std::string_view format = "text") {
    options.view = &find_view(view);
    const analysis::Model model = analysis::analyse(job.write(), analysing);
    return write_to_string([&](Output& output) { find_format(format).write(output, model, options); });
  }

  testing::ExperimentBuilder job;
  analysis::Options analysing{.fold_runtimes = true};
  ReportOptions options;
  Arrangement& arrangement = options.view_options.arrangement;
};

TEST_F(Navigation, TheInsidesOfRuntimesFoldIntoTheCallsWithExactFiguresOverThreads) {
  arrangement.columns = {"max_inclusive_s"};
  EXPECT_EQ(
      report("functions", "csv"),
      "depth,name,module,coverage_pct,max_inclusive_s\n0,solve,app,45,5\n0,MPI_Allreduce,libmpi.so.40,35,4\n"
      "0,GOMP_barrier,libgomp.so.1,10,1\n0,memcpy,libc.so.6,10,1\n");
  EXPECT_EQ(report("tree", "folded"),
            "main;step;solve 9000000\nmain;step;exchange;MPI_Allreduce 7000000\nmain;step;memcpy 2000000\n"
            "main;GOMP_barrier 2000000\n");
  analysing.fold_runtimes = false;
  EXPECT_THAT(report("functions", "csv"), AllOf(HasSubstr("memcpy,libc.so.6,30,3"), HasSubstr("+0x4d50")));
}

TEST_F(Navigation, WhatMpiCallsBackStaysTheUsersCode) {
  job.process().thread().user("main:5;MPI_Reduce@libmpi.so.40;op@libopen-pal.so.40;my_sum:40", second);
  EXPECT_THAT(report("tree", "folded"), HasSubstr("main;MPI_Reduce;my_sum 1000000\n"));
}

TEST_F(Navigation, ASearchFindsFunctionsThatOnlyCallOthersOrWereInlined) {
  arrangement.filters = {"step"};
  EXPECT_THAT(report("functions"),
              AllOf(ContainsRegex("step +app +0.00 +90.00"), ContainsRegex("called by main +90.00 +100.00"),
                    ContainsRegex("calls solve +45.00 +50.00")));
  arrangement.filters = {"exchange"};
  EXPECT_THAT(report("functions"), AllOf(ContainsRegex("exchange \\[inlined] +app +0.00 +35.00"),
                                         HasSubstr("called by step"), HasSubstr("calls MPI_Allreduce")));
}

TEST_F(Navigation, AnInvertedTreeStartsFromWhatIsSought) {
  analysing.fold_runtimes = false;
  arrangement = {.filters = {"MPI_Allreduce"}, .columns = {"depth"}};
  options.view_options.tables.inverted = true;
  EXPECT_EQ(report("tree", "csv"),
            "depth,total_pct,name\n0,35,MPI_Allreduce\n1,35,exchange\n2,35,step\n3,35,main\n");
}

TEST_F(Navigation, TheSummaryHasTheHotPath) {
  EXPECT_THAT(report("summary"), HasSubstr("Hot path    main 100% > step 90% > solve 45%\n"));
}

TEST_F(Navigation, TheSummaryFitsOneScreenWithFiveFindings) {
  analysis::Model model = analysis::analyse(job.write(), analysing);
  model.verdict.findings.assign(5, model.verdict.findings.at(0));
  const auto text_of = [&](std::string_view view) {
    return write_to_string([&](Output& output) {
      find_format("text").write(output, model, {.view = &find_view(view), .width = 80});
    });
  };
  EXPECT_LE(std::ranges::count(text_of("summary"), '\n'), 45);
  EXPECT_THAT(text_of("summary"), AllOf(HasSubstr("\n5. "), HasSubstr("--view findings")));
  EXPECT_THAT(text_of("findings"), ContainsRegex("\n5\\. .*\n   See "));
}

TEST_F(Navigation, ChosenColumnsJoinTheUsualOnes) {
  arrangement.columns = {"samples"};
  EXPECT_THAT(report("functions"), AllOf(HasSubstr("Samples"), HasSubstr("Callees")));
  arrangement = {};
  options.width = 100;
  auto& process = job.process();
  process.thread().user("main", second);
  process.record().status.peak_rss_bytes = 1 << 20;
  EXPECT_THAT(report("topology"), HasSubstr("1.0 MiB"));
}

TEST_F(Navigation, TheExtremeRanksOfSeveralLaunchesNameTheirLaunch) {
  auto& later = job.rank(0, 1);
  later.record().identity.world = 2;
  later.record().identity.start_unix += 20 * second;
  later.thread().user("main;MPI_Allreduce@libmpi.so.40", second);
  EXPECT_THAT(report("mpi", "json"), ContainsRegex(R"("min_launch": ?2, ?"max_launch": ?1)"));
}

TEST_F(Navigation, TheTimingsSayThatAHostLeftNone) {
  job.process("node2").thread().user("main", second);
  const std::filesystem::path folder = job.write();
  std::filesystem::remove(profile::host_folder(folder, "node2") /
                          (std::string("99") + profile::collection_extension));
  EXPECT_EQ(find_view("timings").tables(analysis::analyse(folder), {}).at(0).title,
            "Phase timings over 1 of 2 hosts");
}

TEST(HeatMaps, ColumnsAreOpenMpNumbersAndHelpersAreMarkedBesidePlainThreads) {
  testing::ExperimentBuilder job;
  auto& with_openmp = job.rank(0, 2);
  for (const std::uint32_t number : {0, 2}) with_openmp.thread(number).user("main", (1 + number) * second);
  auto& with_pthreads = job.rank(1, 2);
  with_pthreads.thread().user("main", second);
  with_pthreads.thread().user("progress@libopen-pal.so.40", second / 100);
  with_pthreads.thread().user("start_thread@libc.so.6;work", second);
  const analysis::Model model = analysis::analyse(job.write());
  const analysis::ThreadColumns columns = analysis::lay_out_threads(model, 256);
  Words of_threads;
  for (const auto column : columns.of_thread) of_threads.push_back(columns.names.at(column));
  EXPECT_EQ(of_threads, (Words{"0", "2", "0", "h0", "1"}));
}

TEST(Routines, ARoutinesTimeIsItsOwnPlusItsCallees) {
  EXPECT_TRUE(rc::check([] {
    testing::ExperimentBuilder job;
    auto thread = job.process().thread();
    for (int stacks = 0; stacks < 6; ++stacks) {
      std::string stack = "main";
      for (const char* name : {";a", ";b>c", ";d", ";e"}) stack += *rc::gen::arbitrary<bool>() ? name : "";
      thread.user(stack, *rc::gen::inRange(1, 9) * second).kernel(stack, second);
    }
    for (const analysis::Routine& routine : list_routines(analysis::analyse(job.write()))) {
      analysis::Micros below = routine.self, above = 0;
      for (const analysis::Call& call : routine.callees) below += call.time;
      for (const analysis::Call& call : routine.callers) above += call.time;
      RC_ASSERT(below == routine.total);
      RC_ASSERT(above == (routine.name == "main" ? 0 : routine.total));
    }
  }));
}

TEST(Names, AnOpenMpBodyKeepsItsLineHoweverShortItsNameGets) {
  EXPECT_EQ(shorten_name("outer::inner::relax(double*, int) [OpenMP line 42]", 26),
            "::relax [OpenMP line 42]");
}

TEST(PageFigures, RoundingTwiceGivesWhatRoundingOnceWould) {
  for (double number = 1000.013; number < 1200; number += 0.07)
    EXPECT_EQ(std::round(html::rounded_for_page(number) / 10), std::round(number / 10)) << number;
}

}  // namespace
}  // namespace ov::report
