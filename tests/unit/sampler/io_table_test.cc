#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <filesystem>
#include <set>

#include "sampler/io/path_buffer.h"
#include "sampler/io/table.h"
#include "tests/unit/sampler/private_segment.h"

namespace ov::sampler::io {
namespace {

struct PrivateTable {
  explicit PrivateTable(std::uint32_t entries) : shared(16, entries) {
    process.segment.create(shared.memory[0].bytes, shared.geometry);
    table.start(false);
  }
  ~PrivateTable() { system_call(SYS_munmap, &process, sizeof process); }

  std::uint32_t file_at(std::string path) {
    const std::size_t length = path.size();
    path.resize(length + 8);
    return table.file_at(path.data(), length, FileKind::file);
  }
  std::uint32_t used() const { return process.segment.header().io_entries_used; }

  PrivateSegment shared;
  Process& process = *reinterpret_cast<Process*>(map_private(sizeof(Process)));
  Table table{process};
};

TEST(IoTable, AMillionNumberedFilesShareOneEntryAndKeepTheirSmallestHashes) {
  PrivateTable files(Geometry::most_io_entries);
  const std::uint32_t first = files.file_at("/run7/step0.h5");
  for (int i = 1; i < 1'000'000; ++i)
    ASSERT_EQ(files.file_at("/run7/step" + std::to_string(i) + ".h5"), first);
  EXPECT_EQ(files.table[first].file.varied_numbers, 0b010U);
  EXPECT_LT(files.used(), 14'000U);
  std::set<std::uint64_t> hashes;
  for (std::uint32_t number = 1; number <= files.used(); ++number) {
    if (files.table[number].kind == EntryKind::name) hashes.insert(files.table[number].key);
  }
  const auto reach = static_cast<double>(*std::next(hashes.begin(), ov::io::kept_name_hashes)) / 0x1p64;
  EXPECT_NEAR(ov::io::kept_name_hashes / reach, 1e6, 1e5);
}

TEST(IoTable, EveryFileHasAnEntryHoweverSmallTheTableIs) {
  PrivateTable files(64);
  std::uint32_t last = no_entry;
  for (std::string folder = "/a"; folder.size() < 200; folder += 'a')
    ASSERT_NE(last = files.file_at(folder + "/data"), no_entry);
  EXPECT_EQ(files.process.segment.text(files.table[last].file.path), ov::io::other_files);
}

RC_GTEST_PROP(PathBuffer, FollowsAPathAsTheStandardLibraryDoes, ()) {
  const auto step = rc::gen::element<std::string>("", ".", "..", "a", "...", std::string(90, 'b'));
  std::string relative = "start";
  for (const std::string& each : *rc::gen::container<std::vector<std::string>>(step)) relative += '/' + each;
  relative += "/end";
  PathBuffer path;
  RC_ASSERT(path.follow("/home/user") && path.follow(relative));
  RC_ASSERT(std::string(path.text()) ==
            std::filesystem::path("/home/user/" + relative).lexically_normal().string());
}

}  // namespace
}  // namespace ov::sampler::io
