// Known loop nests, lines and names, through real compilers.
#include <gmock/gmock.h>

#include "tests/unit/symbols/support.h"

namespace ov::symbols {
namespace {

using testing::AnyOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using LineRange = std::pair<std::uint32_t, std::uint32_t>;

class Nests : public SymbolsTest, public testing::WithParamInterface<std::string> {
 protected:
  void load(const std::string& compiler, const std::string& source) {
    source_ = source;
    names_ = resolve_one(request_everything(build(compiler + " -g", source)));
  }
  std::uint32_t line(const std::string& marker) const { return marked_line(source_, marker); }
  LineRange lines(const std::string& first, const std::string& last) const {
    return {line(first), line(last)};
  }
  profile::Site site(const std::string& marker) const { return site_on_line(names_, line(marker)); }
  const profile::Function& function(const std::string& marker) const {
    return names_.functions.at(site(marker).function);
  }
  std::vector<LineRange> nest(const std::string& marker) const {
    std::vector<LineRange> ranges;
    for (const profile::Loop& loop : loops_around(names_, site(marker))) {
      EXPECT_EQ(loop.file == profile::none ? "" : names_.files.at(loop.file), program_path(source_))
          << marker;
      ranges.emplace_back(loop.first_line, loop.last_line);
    }
    return ranges;
  }
  std::string outlined(const std::string& parent, const std::string& marker) const {
    return parent + " [OpenMP line " + std::to_string(line(marker)) + "]";
  }
  // The innermost loop on a line that has the widest arithmetic.
  profile::Loop widest_loop(const std::string& marker) const {
    profile::Loop widest;
    for (const profile::Loop& loop : names_.loops) {
      if (!loop.has_children && loop.last_line == line(marker) && loop.vector_bits >= widest.vector_bits)
        widest = loop;
    }
    return widest;
  }

  std::string source_;
  profile::ModuleNames names_;
};

struct CNests : Nests {};

TEST_P(CNests, AreAsWritten) {
  SKIP_UNLESS(has_tool(GetParam()), GetParam());
  load(GetParam(), "nests.c");

  EXPECT_THAT(nest("triple_body"),
              ElementsAre(lines("triple_i", "triple_body"), lines("triple_k", "triple_body"),
                          lines("triple_j", "triple_body")));
  const auto triple = loops_around(names_, site("triple_body"));
  ASSERT_EQ(triple.size(), 3);
  EXPECT_TRUE(triple[0].has_children && triple[1].has_children && !triple[2].has_children);
  EXPECT_EQ(function("triple_body").name, "triple");
  EXPECT_EQ(function("triple_body").line, line("triple"));
  EXPECT_THAT(names_.producers.at(function("triple_body").producer),
              AnyOf(HasSubstr(" -O"), HasSubstr("clang")));

  EXPECT_THAT(nest("bottom_first"), ElementsAre(lines("bottom_first", "bottom_last")));
  EXPECT_THAT(nest("cold_call"), ElementsAre(lines("cold_i", "cold_last")));
  EXPECT_EQ(function("cold_call").name, "with_cold_part");
  EXPECT_EQ(site("cold_call").loop, site("cold_last").loop);
  EXPECT_NE(site("entries_second").loop, profile::none);
  EXPECT_THAT(nest("first_switch_body"), ElementsAre(lines("first_switch_i", "first_switch_body")));
  EXPECT_THAT(nest("second_switch_body"), ElementsAre(lines("second_switch_i", "second_switch_body")));
  EXPECT_EQ(std::ranges::count(names_.loops, site("threaded_stop").function, &profile::Loop::function), 1);

  EXPECT_THAT(nest("twice_body"),
              ElementsAre(lines("inlining_i", "inlining_body"), lines("sweep_j", "sweep_body")));
  const profile::InlinedCall& twice = names_.inlined_calls.at(site("twice_body").inlined);
  const profile::InlinedCall& sweep = names_.inlined_calls.at(twice.parent);
  EXPECT_EQ(std::tie(twice.name, twice.call_line), std::tuple("twice", line("sweep_body")));
  EXPECT_EQ(std::tie(sweep.name, sweep.call_line, sweep.parent),
            std::tuple("sweep", line("inlining_body"), profile::none));

  EXPECT_EQ(function("parallel_body").name, outlined("parallel_scale", "parallel_pragma"));
  EXPECT_EQ(function("parallel_body").kind, profile::FunctionKind::outlined);
  EXPECT_EQ(site("parallel_body").inlined, profile::none);
  EXPECT_EQ(function("local_body").name, "file_local_");
  EXPECT_THAT(function_names(names_), Contains("note@plt"));
}

INSTANTIATE_TEST_SUITE_P(Compilers, CNests,
                         testing::Values("gcc -O0", "gcc -O2", "gcc -O3 -march=native",
                                         "gcc -O2 -gdwarf-4 -gz", "gcc -O2 -gsplit-dwarf", "gcc -O2 -flto",
                                         "gcc -Os", "clang -O2", "clang -O3 -march=native",
                                         "aarch64-linux-gnu-gcc -O2 -mbranch-protection=standard",
                                         "aarch64-linux-gnu-gcc -O3 -march=armv8.2-a+sve",
                                         "clang --target=aarch64-linux-gnu -O3 -march=armv8.2-a+sve"));

struct FortranNests : Nests {};

TEST_P(FortranNests, AreAsWritten) {
  SKIP_UNLESS(has_tool("gfortran"), "gfortran");
  load(GetParam(), "nests.f90");
  // gfortran gives the branch of a vectorised loop the line of its body.
  EXPECT_THAT(nest("relax_body"),
              ElementsAre(lines("relax_k", "relax_body"), lines("relax_j", "relax_body"),
                          AnyOf(lines("relax_i", "relax_body"), lines("relax_body", "relax_body"))));
  EXPECT_EQ(function("relax_body").name, "grid::relax");
  EXPECT_EQ(function("solve_start").name, "x_solve");
  EXPECT_EQ(function("solve_body").name, outlined("x_solve", "solve_pragma"));
  EXPECT_EQ(function("heat_body").name, outlined("heat", "heat_pragma"));
  EXPECT_EQ(function("entry_region").name, outlined("init_mp_grid", "entry_pragma"));
}

INSTANTIATE_TEST_SUITE_P(Compilers, FortranNests,
                         testing::Values("gfortran -O2", "gfortran -O3 -march=native", "gfortran -O2 -flto"));

struct TemplateNests : Nests {};

TEST_P(TemplateNests, AreInTheUsersFile) {
  SKIP_UNLESS(has_tool(GetParam()), GetParam());
  load(GetParam(), "templates.cpp");
  EXPECT_EQ(function("range_body").name, "physics::Field<double>::total<3>() const");
  std::vector<LineRange> ranges;
  for (const profile::Loop& loop : names_.loops) {
    EXPECT_EQ(names_.files.at(loop.file), program_path(source_));
    ranges.emplace_back(loop.first_line, loop.last_line);
  }
  EXPECT_THAT(ranges, ElementsAre(lines("range_for", "range_body"), lines("accumulate", "accumulate")));
  EXPECT_THAT(names_.inlined_calls,
              Contains(testing::Field(&profile::InlinedCall::name, testing::StartsWith("std::accumulate<"))));
}

INSTANTIATE_TEST_SUITE_P(Compilers, TemplateNests, testing::Values("g++ -O2", "clang++ -O2"));

#ifdef __x86_64__
TEST_F(Nests, CountVectorArithmetic) {
  for (const auto& [options, bits] :
       {std::pair("-O3", 128U), {"-O3 -mavx2 -mfma", 256}, {"-O3 -mavx512f", 512}}) {
    load(std::string("gcc ") + options, "nests.c");
    const profile::Loop vector = widest_loop("triple_body");
    EXPECT_EQ(vector.vector_bits, bits);
    EXPECT_EQ(vector.vector_instructions, bits == 128 ? 2 : 1);
    EXPECT_EQ(vector.scalar_instructions, 0);
    const profile::Loop scalar = widest_loop("recurrence_body");
    EXPECT_EQ(scalar.scalar_instructions, bits == 128 ? 2 : 1);
    EXPECT_EQ(scalar.vector_instructions, 0);
  }
}
#endif

TEST_F(Nests, KeepTheirNumbersWhateverIsSampled) {
  load("gcc -O2", "nests.c");
  const profile::Site body = site("second_switch_body");
  Request request = request_everything(in_folder("libnests.so"));
  request.addresses = {body.address, body.address};
  const profile::ModuleNames alone = resolve_one(request);
  EXPECT_THAT(function_names(alone), ElementsAre("two_switches"));
  ASSERT_EQ(alone.sites.size(), 1);
  ASSERT_EQ(alone.loops.size(), 1);
  EXPECT_EQ(alone.loops[0].number, 1);
  EXPECT_EQ(alone.loops[0].header, names_.loops.at(body.loop).header);
}

TEST_F(Nests, AFunctionHasItsLineFromTheLineTableAlone) {
  SKIP_UNLESS(has_tool("clang"), "clang");
  source_ = "nests.c";
  names_ =
      resolve_one(request_everything(build("clang -O1 -gline-tables-only -ffunction-sections", source_)));
  EXPECT_EQ(function("triple_body").line, line("triple"));
  EXPECT_EQ(function("parallel_body").name, outlined("parallel_scale", "parallel_pragma"));
}

TEST_F(Nests, ClangsOutlinedBodyIsNamedUnoptimisedOrWithoutDebugInformation) {
  SKIP_UNLESS(has_tool("clang"), "clang");
  load("clang -O0", "nests.c");
  EXPECT_EQ(function("parallel_body").name, outlined("parallel_scale", "parallel_pragma"));
  EXPECT_THAT(function_names(resolve_one(request_everything(build("clang -O2", "nests.c")))),
              Contains("parallel_scale [OpenMP #0]"));
}

}  // namespace
}  // namespace ov::symbols
