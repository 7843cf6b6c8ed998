#include "report/strings.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace ov::report {
namespace {

TEST(Strings, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(printable("a\x1b[2J\n\xc2\x9b\xe2\x80\xae"), R"(a\x1b[2J\x0a\xc2\x9b\xe2\x80\xae)");
  EXPECT_EQ(printable("größe 計算"), "größe 計算");
}

TEST(Strings, EscapesBytesThatAreNotUtf8) {
  EXPECT_EQ(valid_utf8("caf\xe9\n"), "caf\\xe9\n");
  EXPECT_EQ(valid_utf8("\xed\xa0\x80\xc0\xaf\xf4\x90\x80\x80\xe8\xa8"),
            R"(\xed\xa0\x80\xc0\xaf\xf4\x90\x80\x80\xe8\xa8)");
}

TEST(Strings, MeasuresWideAndCombiningCharacters) {
  EXPECT_EQ(display_width("計算e\u0301"), 5);
  EXPECT_EQ(elide("計算計算計算計算", 10), "計算...算");
}

TEST(Strings, ShortensNamesByWhatSaysLeast) {
  const std::string name = "app::mesh::Solver<double, std::allocator<double> >::step(int, double*) const";
  EXPECT_EQ(shorten_name(name, 80), name);
  EXPECT_EQ(shorten_name(name, 70), "app::mesh::Solver<double, std::allocator<double> >::step(...) const");
  EXPECT_EQ(shorten_name(name, 40), "app::mesh::Solver<...>::step(...) const");
  EXPECT_EQ(shorten_name(name, 28), "app::mesh::Solver<...>::step");
  EXPECT_EQ(shorten_name(name, 20), "::Solver<...>::step");
  EXPECT_EQ(shorten_name("Loop 3 - solve.f:146-309 - app", 26), "Loop 3 - solve.f:146-309");
  EXPECT_EQ(shorten_name("MPI.cpython-311-x86_64-linux-gnu.so+0x2e53b", 30), "MPI.so+0x2e53b");
  EXPECT_EQ(shorten_name("Stream<char, Traits>::operator<<(long double)", 30),
            "Stream<...>::operator<<(...)");
}

TEST(Strings, AnyBytesFitAnyWidth) {
  EXPECT_TRUE(rc::check([](const std::vector<std::uint8_t>& picks, std::uint8_t width) {
    const std::vector<std::string> parts{"計", "<", ">", "(", ")", "::", " ", "a", "\xe8", "\x1b", "e\u0301"};
    std::string bytes;
    for (const std::uint8_t pick : picks) bytes += parts[pick % parts.size()];
    const std::string fitted = shorten_name(printable(bytes), width);
    RC_ASSERT(display_width(fitted) <= width);
    RC_ASSERT(printable(fitted) == fitted);
  }));
}

TEST(Strings, QuotesCommandsForAShell) {
  const std::vector<std::string> words{"./a.out", "", "it's $HOME", "a\n'\\"};
  EXPECT_EQ(shell_command(words), R"(./a.out '' 'it'\''s $HOME' $'a\x0a\'\\')");
}

TEST(Strings, WrapsAtSpaces) {
  EXPECT_THAT(wrap("one two three unbreakable x", 7),
              ::testing::ElementsAre("one two", "three", "unbreak", "able x"));
}

TEST(Strings, WritesCounts) {
  EXPECT_EQ(counted(1, "process", "processes"), "1 process");
  EXPECT_EQ(counted(1120, "thread"), "1,120 threads");
}

}  // namespace
}  // namespace ov::report
