#include "symbols/control_flow.h"

#include <gmock/gmock.h>

#include "tests/unit/symbols/support.h"

namespace ov::symbols {
namespace {

struct JumpTables : SymbolsTest, testing::WithParamInterface<std::string> {};

// Were a table missed, the cases of both switches would share one node, and the two loops would become one.
TEST_P(JumpTables, LeadToTheirOwnCases) {
  SKIP_UNLESS(has_tool(GetParam()), GetParam());
  run("(echo 'void note(int); void f(int n, int* c) {'; for s in 1 2; do"
      "  echo 'for (int i = 0; i < n; ++i) switch (c[i]) {';"
      "  for k in $(seq 20); do echo \"case $k: note($s$k); c[$k] += i; break;\"; done; echo '}';"
      "done; echo '}') > switches.c && " +
      GetParam() + " -nostdlib -Wl,-e,f,--unresolved-symbols=ignore-all switches.c -o switches");
  const auto file = ElfFile::open(in_folder("switches"));
  FunctionMap functions(*file, {file.get()});
  const ControlFlow flow(functions, functions.part_at(load<Elf64_Ehdr>(file->image()).e_entry));

  std::vector<std::set<std::uint32_t>> loops_of_cases;
  for (std::uint32_t node = 0; node < flow.graph().size(); ++node) {
    if (!flow.block(node).empty()) continue;
    EXPECT_THAT(std::set(flow.graph()[node].begin(), flow.graph()[node].end()).size(),
                testing::AnyOf(20, 21));
    loops_of_cases.emplace_back();
    for (const std::uint32_t next : flow.graph()[node])
      loops_of_cases.back().insert(flow.forest().innermost[next]);
  }
  EXPECT_THAT(loops_of_cases, testing::UnorderedElementsAre(std::set{0U}, std::set{1U}));
}

INSTANTIATE_TEST_SUITE_P(Compilers, JumpTables,
                         testing::Values("gcc -O0 -fPIC -shared", "gcc -O2 -fPIC -shared",
                                         "gcc -O2 -fno-pie -no-pie", "gcc -O0 -fno-pie -no-pie",
                                         "clang -O2 -fPIC -shared", "clang -O0 -fPIC -shared",
                                         "aarch64-linux-gnu-gcc -O2 -fPIC -shared",
                                         "aarch64-linux-gnu-gcc -O0 -fPIC -shared",
                                         "clang --target=aarch64-linux-gnu -O2 -fPIC -shared"));

#ifdef __x86_64__
TEST_F(SymbolsTest, ACallThatNeverReturnsClosesNoLoop) {
  const profile::ModuleNames names = resolve_one(request_everything(build("gcc", "no_return.s")));
  std::vector<std::string> looping;
  for (const profile::Loop& loop : names.loops) looping.push_back(names.functions.at(loop.function).name);
  EXPECT_THAT(looping, testing::ElementsAre("calls_puts", "calls_warn", "bare"));
}
#endif

}  // namespace
}  // namespace ov::symbols
