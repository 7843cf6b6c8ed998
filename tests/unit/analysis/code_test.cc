#include "analysis/attribute/families.h"
#include "tests/unit/analysis/lookup.h"

namespace ov::analysis {
namespace {

std::string category_of(const std::string& stack, bool in_kernel = false, const Options& options = {}) {
  ExperimentBuilder job;
  auto thread = job.process().thread();
  in_kernel ? thread.kernel(stack, second) : thread.user(stack, second);
  return std::ranges::max(analyse(job.write(), options).categories, {}, &CategoryTotal::time).name;
}

TEST(Categories, FollowTheStack) {
  const std::pair<const char*, const char*> cases[] = {
      {"main;solve@libsolver.so", "Exe"},
      {"main;mpi_setup", "Exe"},
      {"main;MPI_Send@libmpi.so.40;malloc@libc.so.6", "MPI"},
      {"main;MPI_Init@libmpi.so.40;load@libhwloc.so.15;read@libc.so.6", "MPI"},
      {"main;MPI_Reduce@libmpi.so.40;my_operation", "Exe"},
      {"main;PMPI_Send;poll_device", "MPI"},
      {"main;MPI_File_write@libmpi.so.40;MPI_Send@libmpi.so.40", "IO"},
      {"main;H5Dwrite@libhdf5_serial.so.103;deflate@libz.so.1", "IO"},
      {"main;_gfortran_st_write@libgfortran.so.5;memcpy@libc.so.6", "IO"},
      {"main;dgemm@libblas.so.3;GOMP_parallel@libgomp.so.1;kernel@libblas.so.3", "Math"},
      {"main;dgemm@libblas.so.3;GOMP_barrier@libgomp.so.1;syscall@libc.so.6", "OMP"},
      {"main;dgemm", "Math"},
      {"main;dgemm_@libblas_lp64.so.0", "Math"},
      {"main;_EXP@libcraymath.so.1", "Math"},
      {"main;_FWF@libf.so.1", "Others"},
      {"main;work@libf.so", "Exe"},
      {"main;_gfortran_caf_sync_all@libcaf_openmpi.so.3", "Others"},
      {"main;add@_multiarray_umath.cpython-311-x86_64-linux-gnu.so", "Math"},
      {"main;__memmove_avx_unaligned_erms@libc.so.6", "String"},
      {"main;?chosen@libc.so.6", "String"},
      {"main;malloc@libc.so.6;?inner@libc.so.6", "Memory"},
      {"main;operator new(unsigned long)@libstdc++.so.6", "Memory"},
      {"main;pthread_mutex_lock@libc.so.6", "Pthread"},
      {"main;qsort@libc.so.6", "System"},
      {"main;__cxa_throw@libstdc++.so.6", "Others"},
      {"main;_PyEval_EvalFrameDefault@libpython3.11.so.1.0", "Python"},
  };
  for (const auto& [stack, category] : cases) EXPECT_EQ(category_of(stack), category) << stack;
  EXPECT_EQ(category_of("main;write@libc.so.6", true), "IO");
  EXPECT_EQ(category_of("main;touch", true), "System");
  EXPECT_EQ(category_of("main;KSPSolve@libpetsc.so.3;memcpy@libc.so.6", false,
                        {.categories = {{"PETSc", "libpetsc*"}}}),
            "PETSc");
}

TEST(Categories, ALibrarysNameCountsOnlyWhereItIsLinkedIn) {
  ExperimentBuilder job;
  job.process().thread().user("main;dgemm_naive", 3 * second).user("main;fftw_setup", second);
  const auto math_time = [&](std::uint32_t linked) {
    job.code.module("app").linked_libraries = linked;
    return analyse(job.write()).categories[index(Category::math)].time;
  };
  EXPECT_EQ(math_time(0), 0U);
  EXPECT_EQ(math_time(1U << static_cast<unsigned>(profile::LinkedLibrary::blas)), 3 * second);
}

TEST(MpiNames, AreTheSameInEveryBinding) {
  for (const char* name :
       {"MPI_Comm_rank", "PMPI_Comm_rank", "mpi_comm_rank_", "MPI_COMM_RANK", "ompi_comm_rank_f",
        "mpi_comm_rank_f08", "pmpir_comm_rank_f08ts_", "MPIR_Comm_rank_cdesc"}) {
    EXPECT_EQ(mpi_call_name(name), "MPI_Comm_rank") << name;
  }
  EXPECT_EQ(mpi_call_name("ompi_mpi_finalize"), "MPI_Finalize");
  for (const char* name : {"ompi_request_wait", "MPIR_Barrier", "MPI_Send@plt", "mpi_", ""})
    EXPECT_EQ(mpi_call_name(name), "");
}

TEST(Functions, HaveEveryColumn) {
  ExperimentBuilder job;
  auto& first = job.rank(0, 2);
  first.thread()
      .user("main:3;solve:30#1", second)
      .user("main:3;solve:31#1.2", 2 * second)
      .user("main:4", second);
  first.thread().user("main:3;solve:29", second).user("main:4", second);
  job.rank(1, 2).thread().user("main:3;solve:31#1.2", 2 * second);
  const Model model = analyse(job.write());

  const CodeFigures& solve = model.functions.at(0).figures;
  EXPECT_DOUBLE_EQ(solve.coverage_pct, 75);
  EXPECT_DOUBLE_EQ(solve.exclusive_coverage_pct, 12.5);
  EXPECT_DOUBLE_EQ(solve.max_thread_pct, 75);
  EXPECT_EQ(solve.max_inclusive, 3 * second);
  EXPECT_EQ(solve.max_exclusive, second);
  EXPECT_DOUBLE_EQ(solve.inclusive_wrt_wall, 3 * second);
  EXPECT_EQ(solve.threads, 3U);
  EXPECT_NEAR(*solve.time_deviation, second, 1);
  EXPECT_NEAR(*solve.coverage_deviation_pct, 25, 0.001);
  EXPECT_DOUBLE_EQ(solve.scaling_time, 2.5 * second);
  EXPECT_DOUBLE_EQ(function(model, "main").with_callees_pct, 100);

  ASSERT_EQ(model.loops.size(), 2U);
  EXPECT_EQ(model.loops[0].name, "Loop 1 - app.c:10-15 - app");
  EXPECT_EQ(model.loops[0].kind, LoopKind::outermost);
  EXPECT_EQ(model.loops[0].figures.time, 5 * second);
  EXPECT_EQ(model.loops[0].figures.max_exclusive, second);
  EXPECT_THAT(model.loops[0].loops, ElementsAre(1));
  EXPECT_EQ(model.lines.at(0).line, 31U);
  EXPECT_DOUBLE_EQ(model.lines.at(0).coverage_pct, 50);
}

TEST(Functions, CountRecursionOnceAndKnowTheirCallers) {
  ExperimentBuilder job;
  job.process()
      .thread()
      .user("main;a;walk:1;walk:1;leaf", 3 * second)
      .user("main;b;walk:2", second)
      .user("main;tiny", 100);
  const Model model = analyse(job.write());
  const Function& walk = function(model, "walk");
  EXPECT_EQ(walk.with_callees, 4 * second);
  ASSERT_EQ(walk.callers.size(), 2U);
  EXPECT_EQ(model.functions[walk.callers[0].function].name, "a");
  EXPECT_DOUBLE_EQ(walk.callers[0].pct, 75);
  EXPECT_EQ(model.discarded_functions.count, 1U);
  EXPECT_EQ(model.total, 4 * second + 100);
}

TEST(Tree, HidesTheProfilerAndFoldsBindingsAndPython) {
  ExperimentBuilder job;
  job.process()
      .thread()
      .user("main;write@libovcollect.so", second)
      .kernel("main;write@libovcollect.so;write@libc.so.6", second)
      .user("main;ompi_send_f@libmpi_mpifh.so.40;PMPI_Send@libmpi.so.40", second)
      .user("main;run@libpython3.so;eval@libpython3.so;call@libpython3.so;dot>add@multiarray.so", second)
      .user("[truncated];lost", second)
      .kernel("", second);
  const Model model = analyse(job.write());
  EXPECT_THAT(stacks(model),
              UnorderedElementsAre(Pair("main", second), Pair("main;write;[kernel]", second),
                                   Pair("main;MPI_Send", second), Pair("main;[Python];dot;add", second),
                                   Pair("[truncated];lost", second), Pair("[kernel]", second)));
  EXPECT_DOUBLE_EQ(*model.quality.complete_stacks_pct, 80);
}

TEST(Tree, JoinsWorkersToTheirRegion) {
  ExperimentBuilder job;
  auto [master, worker] = run_region(job.process(), 3 * second, 3 * second, second);
  worker.user(worker_start + ";?wait@libgomp.so.1", second);
  const Model model = analyse(job.write());
  EXPECT_THAT(stacks(model), UnorderedElementsAre(Pair("main;body", 4 * second),
                                                  Pair("main;[OpenMP wait];?wait", 2 * second),
                                                  Pair("[OpenMP idle];?wait", second)));
  EXPECT_EQ(model.categories[index(Category::omp)].time, 3 * second);
  EXPECT_EQ(model.functions[function(model, "body").callers.at(0).function].name, "main");
}

TEST(Tree, ShowsBlockedTimeOnTheWallClockOnly) {
  ExperimentBuilder job;
  job.process().thread().user("main", second).blocked("main;write@libc.so.6", 2 * second).blocked("", second);
  EXPECT_THAT(stacks(analyse(job.write())), ElementsAre(Pair("main", second)));
  const Model wall = analyse(job.write(), {.clock = Clock::wall});
  EXPECT_THAT(stacks(wall),
              UnorderedElementsAre(Pair("main", second), Pair("main;write;[blocked]", 2 * second),
                                   Pair("[blocked]", second)));
  EXPECT_DOUBLE_EQ(wall.categories[index(Category::io)].pct, 50);
}

TEST(Events, AreChargedToFunctionsLoopsAndThreads) {
  ExperimentBuilder job;
  job.process()
      .thread()
      .user("main", second)
      .event("main;touch:11#1", "page-faults", 700)
      .event("main", "page-faults", 5);
  const Model model = analyse(job.write());
  EXPECT_EQ(model.events()[0].total, 705U);
  EXPECT_EQ(function(model, "touch").figures.amounts.back(), 700U);
  EXPECT_EQ(model.loops.at(0).figures.amounts.back(), 700U);
  EXPECT_EQ(model.threads.at(0).amounts.back(), 705U);
}

}  // namespace
}  // namespace ov::analysis
