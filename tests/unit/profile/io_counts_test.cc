#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "profile/io/counts.h"

namespace ov::profile {
namespace {

RC_GTEST_PROP(FilePattern, OnlyTheNumbersThatVaryAreFoldedInAnyOrder, ()) {
  const auto number = rc::gen::element<std::string>("0", "00", "17");
  const auto pairs = *rc::gen::nonEmpty(rc::gen::resize(
      4,
      rc::gen::container<std::vector<std::pair<std::string, std::string>>>(rc::gen::pair(number, number))));
  std::vector<FilePattern> files;
  auto [run, rank] = pairs[0];
  for (const auto& [first, second] : pairs) {
    const std::string path = "/run" + first + "/rank" + second + ".h5";
    files.push_back({.path = path, .name_hashes = {hash_text(path)}});
    RC_ASSERT(files.back().key() == files[0].key());
    if (first != run) run = "*";
    if (second != rank) rank = "*";
  }
  FilePattern forwards = files.front(), backwards = files.back();
  for (std::size_t i = 0; i < files.size(); ++i)
    forwards.add(files[i]), backwards.add(files[files.size() - 1 - i]);
  RC_ASSERT(forwards == backwards);
  RC_ASSERT(forwards.folded_path() == "/run" + run + "/rank" + rank + ".h5");
}

TEST(FilePattern, OtherDifferencesKeepFilesApart) {
  const auto key = [](const char* path) { return FilePattern{.path = path}.key(); };
  EXPECT_NE(key("/out1"), key("/out"));
  EXPECT_NE(key("/a1b"), key("/ab1"));
  EXPECT_NE(key("/out"), (FilePattern{.kind = io::FileKind::pipe, .path = "/out"}.key()));
}

TEST(IoCounts, ACheckpointMayOnlyNameFilesAndContextsThatExist) {
  const IoCounts total{.files = {{.number = 0}}};
  EXPECT_TRUE((IoCounts{.files = {{.number = 1}}, .calls = {{.file = 1, .context = 4}}}.fits(total, 5)));
  EXPECT_FALSE((IoCounts{.files = {{.number = 2}}}.fits(total, 5)));
  EXPECT_FALSE((IoCounts{.calls = {{.file = 1}}}.fits(total, 5)));
  EXPECT_FALSE((IoCounts{.waits = {{.context = 5}}}.fits(total, 5)));
  EXPECT_FALSE((IoCounts{.files = {{.name_hashes = {2, 1}}}}.fits(total, 5)));
}

}  // namespace
}  // namespace ov::profile
