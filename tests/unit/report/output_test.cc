#include "report/output.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "profile/schema.h"
#include "report/source_files.h"

namespace ov::report {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Files : public ::testing::Test {
 protected:
  Files() { fs::create_directory(folder); }
  ~Files() override { fs::remove_all(folder); }

  std::string contents() const { return {std::istreambuf_iterator<char>(std::ifstream(file).rdbuf()), {}}; }

  const fs::path folder = fs::path(::testing::TempDir()) / fmt::format("ovcollect-output-{}", getpid());
  const fs::path file = folder / "report.txt";
};

void write_hello(Output& output) {
  output.write("hello");
}

TEST_F(Files, AFailureLeavesTheOldFileAndNothingElse) {
  write_to_file(file, write_hello);
  const auto fail_midway = [](Output& output) {
    output.write(std::string(1 << 20, 'x'));
    throw profile::Error("midway");
  };
  EXPECT_THROW(write_to_file(file, fail_midway), profile::Error);
  EXPECT_EQ(contents(), "hello");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder), {}), 1);
}

TEST_F(Files, ReplacingKeepsLinksAndPermissions) {
  std::ofstream(file) << "old";
  fs::permissions(file, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(file, folder / "link");
  write_to_file(folder / "link", write_hello);
  EXPECT_EQ(contents(), "hello");
  EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Files, ErrorsNameTheirCause) {
  EXPECT_THAT([] { write_to_file("/dev/full", write_hello); },
              ThrowsMessage<profile::Error>(HasSubstr("No space left")));
  EXPECT_THAT([&] { write_to_file(folder / "no/such", write_hello); },
              ThrowsMessage<profile::Error>(HasSubstr("No such file")));
  EXPECT_THAT([&] { write_to_file(folder, write_hello); },
              ThrowsMessage<profile::Error>(HasSubstr("Is a directory")));
}

TEST(Output, AReaderThatLeftIsNoError) {
  std::signal(SIGPIPE, SIG_IGN);
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  close(ends[0]);
  EXPECT_THROW(write_to_descriptor(ends[1], "pipe", write_hello), ClosedPipe);
  close(ends[1]);
}

TEST_F(Files, SourcesAreReadAsTheyWereSaved) {
  std::ofstream(file) << "\xef\xbb\xbfone\r\na\tb\r\nno newline";
  EXPECT_THAT(SourceFiles({}).get(file).lines, ElementsAre("one", "a       b", "no newline"));
  EXPECT_THAT(SourceFiles({.read = false}).get(file).lines, ElementsAre());
  EXPECT_THAT(SourceFiles({}).get("/dev/zero").lines, ElementsAre());
}

TEST(Sources, TheLongestWholePrefixIsMapped) {
  SourceFiles files({.mappings = {{"/build/src/", "/b"}, {"/build", "/a"}, {"./debian", "/d"}}});
  EXPECT_EQ(files.get("/build/src/x.c").path, "/b/x.c");
  EXPECT_EQ(files.get("/build/srcs/x.c").path, "/a/srcs/x.c");
  EXPECT_EQ(files.get("/builder/x.c").path, "/builder/x.c");
  EXPECT_EQ(files.get("./debian/obj/../x.c").path, "/d/x.c");
}

}  // namespace
}  // namespace ov::report
