#include <gmock/gmock.h>

#include <fstream>
#include <set>

#include "analysis/analyse.h"
#include "report/format.h"
#include "report/strings.h"
#include "tests/support/experiment_builder.h"

namespace ov::report {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;
using testing::second;

// Two ranks of two threads on two hosts, with 10 s of thread time.
class Views : public ::testing::Test {
 protected:
  Views() {
    for (std::uint32_t number = 0; number < 2; ++number) {
      auto& rank = job.rank(number, 2, number == 0 ? "node1" : "node2");
      rank.thread(0)
          .user("main:7;[region]:8;solve:30#1.2", (number + 1) * second)
          .kernel("main:9;write@libc.so.6", second / 2)
          .blocked("main:9;write@libc.so.6", second)
          .user("main:10;MPI_Barrier@libmpi.so.40", (2 - number) * second);
      rank.thread(1).user("main:7;[region]:8;solve:30#1.2", (number + 1) * second);
      rank.region("[region]:8", (number + 1) * second, 2);
    }
  }

  std::string report(std::string_view view, std::string_view format = "text") {
    const Format& chosen = find_format(format);
    analysing.detail = chosen.needs_detail;
    const analysis::Model model = analysis::analyse(job.write(), analysing);
    options.view = &find_view(view);
    return write_to_string([&](Output& output) { chosen.write(output, model, options); });
  }

  testing::ExperimentBuilder job;
  analysis::Options analysing;
  ReportOptions options;
  Arrangement& arrangement = options.view_options.arrangement;
};

TEST_F(Views, FoldedHoldsEachStackWithItsMicroseconds) {
  EXPECT_THAT(report("tree", "folded"),
              AllOf(HasSubstr(";solve 6000000\n"), HasSubstr("main;write;[kernel] 1000000\n"),
                    HasSubstr("main;MPI_Barrier 3000000\n"), Not(HasSubstr("[blocked]"))));
  analysing.clock = analysis::Clock::wall;
  EXPECT_THAT(report("tree", "folded"), HasSubstr("main;write;[blocked] 2000000\n"));
}

TEST_F(Views, SummaryFitsOneScreen) {
  options.width = 80;
  const std::string text = report("summary");
  EXPECT_THAT(text,
              AllOf(HasSubstr("2 ranks, 4 threads on 2 hosts"), HasSubstr("Exe 60.0%, MPI 30.0%, IO 10.0%"),
                    ContainsRegex("solve +app +60.00"), HasSubstr("--format html")));
  EXPECT_LE(std::ranges::count(text, '\n'), 45);
}

TEST_F(Views, SummaryNamesMpiCallsAndNotTheirInsides) {
  analysing.fold_runtimes = true;
  job.rank(2, 3).thread().user("main;MPI_Recv@libmpi.so.40;opal_progress@libopen-pal.so.40", 10 * second);
  EXPECT_THAT(report("summary"),
              AllOf(ContainsRegex("-\nMPI_Recv +\\(whole call\\) +50.00\nsolve +app +30.00"),
                    Not(HasSubstr("opal_progress"))));
}

TEST_F(Views, SummaryHasOneRowForEachRuntime) {
  analysing.fold_runtimes = true;
  job.rank(2, 3)
      .thread()
      .user("main;GOMP_barrier@libgomp.so.1", 6 * second)
      .user("main;eval@libpython3.so", 4 * second);
  EXPECT_THAT(report("summary"), AllOf(ContainsRegex("OpenMP runtime] +\\(all of it\\) +30.00"),
                                       ContainsRegex("Python interpreter] +\\(all of it\\) +20.00"),
                                       Not(HasSubstr("\nGOMP_barrier"))));
}

TEST_F(Views, FunctionsNestTheirLoopsAndNameWhatWasDiscarded) {
  analysing.threshold_pct = 20;
  EXPECT_THAT(
      report("functions"),
      AllOf(
          ContainsRegex("solve +app +60.00.*\n  Loop 1 - app.c:10-15 - app +60.00.*\n    Loop 2 - "
                        "app.c:20-25 - app +60.00"),
          Not(HasSubstr("write")),
          HasSubstr("At cluster level, discarded 1 function cumulating 10.0% of application profiled time")));
}

TEST_F(Views, FunctionsSortFilterAndChooseColumns) {
  arrangement = {.sort = "name", .modules = {"lib*"}, .columns = {"time_s"}};
  EXPECT_EQ(
      report("functions", "csv"),
      "depth,name,module,coverage_pct,time_s\n0,MPI_Barrier,libmpi.so.40,30,3\n0,write,libc.so.6,10,1\n");
  arrangement = {.filters = {"nothing"}};
  EXPECT_THAT(report("functions"), HasSubstr("Nothing matches"));
  arrangement = {.limit = 1};
  EXPECT_THAT(report("functions"), AllOf(HasSubstr("and 2 more"), Not(HasSubstr("MPI_Barrier"))));
}

TEST_F(Views, TreeGoesEitherWay) {
  EXPECT_THAT(report("tree"),
              ContainsRegex("100.00 +0.00  main .*10.00 +0.00    write .*10.00 +10.00      \\[kernel\\]"));
  options.view_options.tables.inverted = true;
  EXPECT_THAT(report("tree"),
              ContainsRegex("10.00  \\[kernel\\]\n *10.00    write [^\n]*\n *10.00      main"));
}

TEST_F(Views, TreeFoldsRecursion) {
  std::string stack = "main";
  for (int level = 0; level < 2000; ++level) stack += ";descend";
  job.process().thread().user(stack, 10 * second);
  EXPECT_THAT(report("tree"), ContainsRegex("50.00 +50.00    descend \\[2,000 deep\\]"));
  options.view_options.tables.inverted = true;
  EXPECT_THAT(report("tree"), ContainsRegex("50.00  descend [^\n]*\n *50.00    main"));
}

TEST_F(Views, MpiNamesCallSitesAndTheExtremeRanks) {
  EXPECT_THAT(report("mpi"),
              ContainsRegex("MPI_Barrier +30.00 +1.500 +1.000 +1 +2.000 +0\n  main +app.c:10 +30.00"));
}

TEST_F(Views, OpenMpGivesEachThreadsWork) {
  EXPECT_THAT(report("openmp"), ContainsRegex("  thread 0 +1.500 +0.000\n  thread 1 +1.500 +0.000\n"));
}

TEST_F(Views, SourceShowsHotLinesWhereTheFilesAreNow) {
  EXPECT_THAT(report("source"), AllOf(HasSubstr("/src/app.c (not found)"), HasSubstr("--source-map")));
  const std::filesystem::path moved = job.write("sources");
  std::ofstream(moved / "app.c") << std::string(28, '\n') << "\tfor (;;)\n\t\tx += y;\n";
  SourceOptions& source = options.view_options.tables.source;
  source.mappings = {{"/src", moved}};
  EXPECT_THAT(report("source"),
              AllOf(HasSubstr("changed since the run"),
                    ContainsRegex("29  for \\(;;\\)\n +60.00 +60.00 +30          x \\+= y;")));
  source.read = false;
  EXPECT_THAT(report("source") + report("source", "json"), Not(HasSubstr("x += y")));
}

TEST_F(Views, TopologyIsLprofsTree) {
  job.process("node2").thread().user("main", second);
  EXPECT_THAT(
      report("topology"),
      ContainsRegex(
          "Number of nodes +2\n.*\nNode node2 +2 processes, 3 threads.*\n  MPI # 1 \\(PID 2000\\) +2 threads"
          ".*\n    MPI # 1 - OMP # 1.1 \\(TID 2001\\) +2.000 +2.000 +100.00 "));
  EXPECT_THAT(report("topology"), ContainsRegex("\n  Process 3000 [^\n]*\n    Thread 3000 "));
}

TEST_F(Views, TopologyOfALargeJobFoldsItsThreads) {
  auto& process = job.process();
  for (int thread = 0; thread < 2100; ++thread) process.thread().user("main", 1000);
  EXPECT_THAT(report("topology"),
              AllOf(HasSubstr("Process 3000"), Not(HasSubstr("Thread 3001")), HasSubstr("2,104 rows")));
  arrangement.depth = 3;
  EXPECT_THAT(report("topology"), HasSubstr("Thread 5099"));
}

TEST_F(Views, TimingsComeInWholeBlocks) {
  EXPECT_THAT(
      report("timings"),
      AllOf(HasSubstr("* [ovcollect] Info: Time spent in collect_process (us) (host node2, process 99):\n"
                      "* [ovcollect] Info: - collect topology: 1005\n"),
            ContainsRegex("collect topology +1,005 +1,005 +1,005  node1")));
  EXPECT_THAT(report("summary", "json"), HasSubstr("\"collect_process\":{\"collect topology\":1005}"));
}

TEST_F(Views, EveryViewFitsAndKeepsUsersTextHarmless) {
  const std::string hostile = "=計算\x1b[2J\xff<" + std::string(200, 'T') + ">(int)";
  job.manifest.command = {hostile, "\n"};
  auto& process = job.rank(2, 4, "\x1b]0;x\a");
  process.record().identity.environment = {{"OMP_PLACES", hostile}};
  process.thread().user("main;" + hostile + ":3", 20 * second).event("main", "page-faults", 5);
  for (const View& view : views()) {
    for (const std::size_t width : {60, 80, 133}) {
      options.width = width;
      std::istringstream text(report(view.name));
      EXPECT_THAT(text.str(), HasSubstr("ovcollect: warning: "));
      for (std::string line; std::getline(text, line);) {
        const bool kept_whole = line.starts_with("* [") || line.find("/experiment") != std::string::npos;
        EXPECT_TRUE(kept_whole || display_width(line) <= width) << view.name << ": " << line;
        EXPECT_EQ(printable(line), line);
      }
    }
    EXPECT_THAT(report(view.name, "csv"), Not(ContainsRegex("[\n,]\"?=|\x1b")));
    const std::string json = report(view.name, "json");
    EXPECT_EQ(valid_utf8(json), json);
  }
}

TEST_F(Views, EveryColumnHasItsOwnKeyAndAnExplanation) {
  const analysis::Model model = analysis::analyse(job.write());
  for (const View& view : views()) {
    for (const Table& table : view.tables(model, {})) {
      std::set<std::string> keys(table.children_keys.begin(), table.children_keys.end());
      for (const Column& column : table.columns) {
        EXPECT_TRUE(keys.insert(column.full_key()).second) << table.key << ' ' << column.key;
        EXPECT_TRUE(column.help.ends_with('.')) << table.key << ' ' << column.key;
      }
    }
  }
}

}  // namespace
}  // namespace ov::report
