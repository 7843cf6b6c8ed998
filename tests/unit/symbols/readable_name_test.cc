#include "symbols/readable_name.h"

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace ov::symbols {
namespace {

TEST(ReadableName, IsWhatTheAuthorWrote) {
  const std::pair<const char*, const char*> cases[] = {
      {"main", "main"},
      {"__GI___close_nocancel", "__close_nocancel"},
      {"solve.isra.0", "solve"},
      {"solve.constprop.0.part.1.cold", "solve"},
      {"_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute(int, int)"},
      {"_ZN12_GLOBAL__N_14stepEv.llvm.123", "(anonymous namespace)::step()"},
      {"_ZN12_GLOBAL__N_14stepIiEEvT_", "(anonymous namespace)::step<int>(int)"},
      {"_Z3sumIjESt4pairIT_iEv", "sum<unsigned int>()"},
      {"_ZltI1AEbT_S1_", "operator< <A>(A, A)"},
      {"_Znwm", "operator new(unsigned long)"},
      {"_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()(int) const"},
      {"_ZThn8_N1A1fEv", "non-virtual thunk to A::f()"},
      {"_Z4nameB5cxx11RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE", "name(std::string const&)"},
      {"_Znonsense", "_Znonsense"},
      {"x_solve_", "x_solve"},
      {"__grid_MOD_relax.constprop.0", "grid::relax"},
      {"__grid.parts_MOD_relax", "grid::parts::relax"},
      {"grid_mp_relax_", "grid::relax"},
      {"solve_IP_inner_", "solve::inner"},
      {"_QMgridPrelax", "grid::relax"},
      {"_QMgridFrelaxPinner", "grid::relax::inner"},
      {"_QPx_solve", "x_solve"},
      {"master.0.x_solve_.constprop.0", "x_solve"},
      {"master.0.isra.0", "master"},
      {".omp.reduction.reduction_func.2", ".omp.reduction.reduction_func"},
      {"MAIN__", "MAIN__"},
      {"__kmp_fork_", "__kmp_fork_"},
      {"big_mp_add", "big_mp_add"},
  };
  for (const auto& [symbol, name] : cases) EXPECT_EQ(readable_name(symbol), name);
  EXPECT_EQ(readable_name("size_", Language::c), "size_");
}

TEST(ReadableName, LongSymbolsAreDemangled) {
  const std::string type(3000, 'a');
  EXPECT_EQ(readable_name("_Z4step3000" + type), "step(" + type + ')');
}

TEST(ReadableName, ANameThatDoublesAtEachLevelIsCut) {
  // step(M<int, int>, M<M<int, int>, M<int, int> >, and so on.
  std::string symbol = "_Z4step1MIiiE";
  for (const char last : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
    symbol += std::string("S_IS") + last + "_S" + last + "_E";
  const std::string name = readable_name(symbol);
  EXPECT_TRUE(name.starts_with("step(M<int, int>, M<M<int, int>, M<int, int> >, ") && name.ends_with("..."));
  EXPECT_LT(name.size(), 20'000);
}

TEST(ReadableName, OutlinedBodiesAreNamedAfterTheirFunction) {
  const std::pair<const char*, const char*> cases[] = {
      {"_Z4stepi._omp_fn.2", "step(int) [OpenMP #2]"},
      {"__grid_MOD_relax._omp_fn.0.cold", "grid::relax [OpenMP #0]"},
      {"step.omp_outlined.3", "step [OpenMP #3]"},
      {"step.omp_outlined_debug__", "step [OpenMP #0]"},
      {".omp_task_entry..7", " [OpenMP task #7]"},
      {"_QMgridPrelax..omp_par.1", "grid::relax [OpenMP #1]"},
      {"x_solve_.DIR.OMP.PARALLEL.LOOP.2.split", "x_solve [OpenMP #2]"},
      {"L_x_solve__42__par_loop0_2_0", "x_solve [OpenMP line 42]"},
      {"L__Z4stepi_7__par_region1_2.5", "step(int) [OpenMP line 7]"},
      {"__nv_x_solve__F1L42_1", "x_solve [OpenMP line 42]"},
  };
  for (const auto& [symbol, name] : cases) {
    const std::optional<OutlinedSymbol> outlined = parse_outlined(symbol);
    ASSERT_TRUE(outlined) << symbol;
    EXPECT_EQ(outlined_name(readable_name(outlined->parent), *outlined), name);
  }
  for (const char* symbol : {"omp_get_thread_num", "L_run__task", "__nv_sin"})
    EXPECT_FALSE(parse_outlined(symbol));
}

TEST(ReadableName, ColdPartsNameTheirOwner) {
  EXPECT_EQ(cold_part_owner("step.isra.0.cold"), "step.isra.0");
  EXPECT_EQ(cold_part_owner("step.cold.12"), "step");
  EXPECT_EQ(cold_part_owner("step.coldstart"), std::nullopt);
}

TEST(ReadableName, AnySymbolHasAName) {
  EXPECT_TRUE(rc::check([] {
    const auto piece =
        rc::gen::element<std::string>("_Z", "__", "_MOD_", "_mp_", "_QM", "P", ".", "L_", "__nv_", "_F", "L",
                                      "1", "a", "_", "__par_", "._omp_fn.", ".cold", "master.");
    std::string symbol;
    for (const std::string& each : *rc::gen::resize(6, rc::gen::container<std::vector<std::string>>(piece)))
      symbol += each;
    parse_outlined(symbol);
    RC_ASSERT(readable_name(symbol).empty() == symbol.empty());
  }));
}

}  // namespace
}  // namespace ov::symbols
