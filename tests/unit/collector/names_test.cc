// Python's line tables and scopes, and the files that name generated code.
#include <gmock/gmock.h>

#include "collector/generated/perf_files.h"
#include "collector/python/line_table.h"
#include "collector/python/scopes.h"

namespace ov::collector {
namespace {

using namespace std::string_view_literals;
using sampler::LineTable;

std::vector<std::uint32_t> lines_at(LineTable format, std::string_view table,
                                    std::vector<std::uint32_t> positions) {
  const PythonLines lines(format, table, 1);
  for (std::uint32_t& position : positions) position = lines.at(position);
  return positions;
}

// What each version compiles a loop to whose body is 200 lines further down. The lines are as `dis` has them.
TEST(PythonLines, FollowsEachFormatOverALongJump) {
  const auto expected = testing::ElementsAre(2, 3, 3, 204, 204, 205);
  EXPECT_THAT(
      lines_at(LineTable::python_3_9, "\x00\x01\x04\x01\x08\x7f\x00\x4a\x0a\x01"sv, {1, 2, 5, 6, 10, 11}),
      expected);
  EXPECT_THAT(
      lines_at(LineTable::python_3_10, "\x04\x01\x08\x01\x00\x7f\x0a\x4a\x04\x01"sv, {1, 2, 5, 6, 10, 11}),
      expected);
  constexpr std::string_view locations =
      "\x80\x00\xd8\x08\x09\x80\x41\xd8\x0d\x0e\xf0\x00\x49\x03\x05\x0f\xf0\x00\x49\x03\x05\x0f\x88\x01\xf0"
      "\x52"
      "\x06\x00\x09\x0a\x88\x51\x89\x06\x88\x01\x88\x01\xd8\x0b\x0c\x80\x48"sv;
  EXPECT_THAT(lines_at(LineTable::python_3_11, locations, {2, 3, 6, 7, 12, 13}), expected);
  EXPECT_THAT(lines_at(LineTable::python_3_11, locations.substr(0, 7), {2, 3}), testing::ElementsAre(2, 0));
}

TEST(PythonScopes, LooksThroughStringsBracketsAndComments) {
  const PythonScopes scopes(R"(class Solver(Base):
    text = """
def decoy():
    """
# class Comment:
    @cached
    async def step(self,
x="):"):
        def inner(): return [
  y for y in x]
        return lambda: 0
definition = lambda: 0
)");
  EXPECT_EQ(scopes.qualified("<module>", 1), "<module>");
  EXPECT_EQ(scopes.qualified("Solver", 1), "Solver");
  EXPECT_EQ(scopes.qualified("step", 6), "Solver.step");
  EXPECT_EQ(scopes.qualified("inner", 9), "Solver.step.<locals>.inner");
  EXPECT_EQ(scopes.qualified("<lambda>", 11), "Solver.step.<locals>.<lambda>");
  EXPECT_EQ(scopes.qualified("<lambda>", 12), "<lambda>");
  EXPECT_EQ(PythonScopes("").qualified("step", 6), "step");
}

std::string symbol_at(const CodeMap& code, std::uint64_t address) {
  return code.at(address) != nullptr ? code.at(address)->second.symbol : "";
}

TEST(PerfMap, SkipsBadLinesAndWaitsForAnUnfinishedOne) {
  CodeMap code;
  constexpr std::string_view whole = "1000 100 old\nrubbish\n0x2000  0x10 with spaces (a, b)\n1080 10 new\n";
  EXPECT_EQ(PerfMapReader().read(std::string(whole) + "3000 10 unfini", code), whole.size());
  EXPECT_EQ(symbol_at(code, 0x1000), "");
  EXPECT_EQ(symbol_at(code, 0x108f), "new");
  EXPECT_EQ(symbol_at(code, 0x1090), "");
  EXPECT_EQ(symbol_at(code, 0x2000), "with spaces (a, b)");
  EXPECT_EQ(symbol_at(code, 0x3000), "");
}

template <class Word>
std::string bytes_of_words(std::initializer_list<Word> words) {
  return {reinterpret_cast<const char*>(words.begin()), words.size() * sizeof(Word)};
}

std::string jit_record(std::uint32_t kind, const std::string& body) {
  return bytes_of_words<std::uint32_t>({kind, static_cast<std::uint32_t>(16 + body.size()), 0, 0}) + body;
}

TEST(JitDump, GivesTheSameHoweverTheFileGrows) {
  const std::string dump =
      bytes_of_words<std::uint32_t>({0x4A695444, 1, 40, 0, 0, 0, 0, 0, 0, 0}) +
      jit_record(2, bytes_of_words<std::uint64_t>({0x1000, 1, 0x1004, 7}) + std::string("a.jl\0"sv)) +
      jit_record(0,
                 bytes_of_words<std::uint64_t>({0, 0x1000, 0x1000, 0x20, 0}) + std::string("step\0code"sv)) +
      jit_record(99, "a kind from the future") +
      jit_record(1, bytes_of_words<std::uint64_t>({0, 0x5000, 0x1000, 0x5000, 0x20, 0}));
  for (std::size_t first = 0; first <= dump.size(); ++first) {
    CodeMap code;
    JitDumpReader reader;
    const std::size_t used = reader.read(dump.substr(0, first), code);
    ASSERT_EQ(used + reader.read(dump.substr(used), code), dump.size());
    ASSERT_EQ(symbol_at(code, 0x1000), "");
    ASSERT_EQ(symbol_at(code, 0x501f), "step");
    ASSERT_EQ(code.at(0x5000)->second.file, "a.jl");
    ASSERT_THAT(code.at(0x5000)->second.lines, testing::ElementsAre(testing::Pair(4, 7)));
  }
}

}  // namespace
}  // namespace ov::collector
