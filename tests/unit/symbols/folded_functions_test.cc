#include "symbols/folded_functions.h"

#include <gtest/gtest.h>

#include "base/source_paths.h"
#include "symbols/readable_name.h"

namespace ov::symbols {
namespace {

std::string name_for(const std::vector<std::string>& names) {
  return folded_name(distinct_functions(names));
}

TEST(FoldedFunctions, AliasesHaveOneName) {
  EXPECT_EQ(name_for({"MPI_Send", "PMPI_Send"}), "MPI_Send");
  EXPECT_EQ(name_for({"MPI_SEND", "mpi_send", "mpi_send__", "MPI_Send_f08", "pmpi_send", "ompi_send_f"}),
            "MPI_SEND");
  EXPECT_EQ(name_for({"fopen", "fopen64", "_IO_new_fopen"}), "fopen");
  EXPECT_EQ(name_for({"Grid::Grid(int)", "Grid::Grid(int)"}), "Grid::Grid(int)");
}

TEST(FoldedFunctions, DistinctFunctionsAreAllNamed) {
  EXPECT_EQ(name_for({"solve", "solve_x"}), "solve or solve_x");
  EXPECT_EQ(name_for({"f(int)", "f(unsigned int)"}), "f(int) or f(unsigned int)");
  EXPECT_EQ(name_for({"grid::relax", "mesh::relax"}), "grid::relax or mesh::relax");
  EXPECT_EQ(name_for({"a", "b", "c", "d", "e"}), "a or b or c or 2 more");
}

TEST(DottedNames, StayWholeInGoAndRust) {
  EXPECT_EQ(readable_name("main.(*grid).relax", Language::go), "main.(*grid).relax");
  EXPECT_EQ(readable_name("runtime.goexit.abi0", Language::go), "runtime.goexit");
  EXPECT_EQ(readable_name("_ZN41_$LT$app..Grid$u20$as$u20$app..Solver$GT$5relax17h0123456789abcdefE"),
            "<app::Grid as app::Solver>::relax");
}

TEST(SystemHeaders, AreKnownWhereverTheCompilerIs) {
  EXPECT_TRUE(is_system_header("/usr/include/x86_64-linux-gnu/bits/string_fortified.h"));
  EXPECT_TRUE(
      is_system_header("/opt/spack/opt/linux-zen3/gcc-13.2.0-abc/include/c++/13.2.0/bits/stl_algo.h"));
  EXPECT_TRUE(is_system_header("/home/me/llvm/lib/clang/17/include/avxintrin.h"));
  EXPECT_FALSE(is_system_header("/usr/src/app/solver.cc"));
  EXPECT_FALSE(is_system_header("/usr/local/src/app/include/grid.h"));
}

}  // namespace
}  // namespace ov::symbols
