#include <gmock/gmock.h>

#include "analysis/io/io_sums.h"
#include "analysis/io/thresholds.h"

namespace ov::analysis {
namespace {

// The sums of ranks that each write once to some files.
struct WritingRanks {
  void add(std::uint32_t rank, const std::string& host, const std::vector<std::string>& paths) {
    profile::Process process;
    process.identity.rank = rank;
    process.identity.host = host;
    for (const std::string& path : paths) {
      process.io.calls.push_back({.file = static_cast<std::uint32_t>(process.io.files.size()), .calls = 1});
      process.io.files.push_back({.path = path,
                                  .name_hashes = {hash_text(path) * 0x9e3779b97f4a7c15},
                                  .is_local = path.starts_with("/tmp/")});
    }
    adder.add(sums, process, {0});
    most_rows = std::max(most_rows, sums.files.size());
  }

  std::map<std::string, std::uint64_t> calls_by_row() {
    adder.fold(sums);
    std::map<std::string, std::uint64_t> calls;
    for (const profile::IoCalls& row : sums.calls)
      calls[sums.files[row.file].pattern.folded_path()] += row.calls;
    return calls;
  }

  IoAdder adder;
  IoSums sums;
  std::size_t most_rows = 0;
};

std::string in_letters(std::uint32_t number, std::uint32_t base = 26, const std::string& separator = "") {
  return static_cast<char>('a' + number % base) +
         (number < base ? "" : separator + in_letters(number / base, base, separator));
}

TEST(FileRows, OnePathOnEachHostsOwnDiskIsAFileForEachHost) {
  WritingRanks job;
  for (std::uint32_t rank = 0; rank < 12; ++rank)
    job.add(rank, "node" + std::to_string(rank % 3), {"/tmp/cache", "/scratch/out"});
  const IoFile local = file_of_sums(job.sums.files[0]), shared = file_of_sums(job.sums.files[1]);
  EXPECT_EQ(std::tuple(local.files, local.ranks, local.ranks_per_file), std::tuple(3U, 12U, 4U));
  EXPECT_EQ(std::tuple(shared.files, shared.ranks, shared.ranks_per_file), std::tuple(1U, 12U, 12U));
}

TEST(FileRows, NamesThatDifferOverManyRanksFoldTheSameInAnyOrder) {
  constexpr std::uint32_t ranks = 4000;
  WritingRanks whole, first, rest;
  for (std::uint32_t rank = 0; rank < ranks; ++rank) {
    const std::string own = "x7" + in_letters(rank), step = std::to_string(rank % 2);
    const std::vector<std::string> paths{"/run3/" + own + ".h5", "/run3/" + own + "/step" + step + "of2",
                                         "/run3/input.txt"};
    whole.add(rank, "node", paths);
    (rank < 100 ? first : rest).add(rank, "node", paths);
  }
  first.adder.merge(first.sums, rest.sums, {0});
  const std::map<std::string, std::uint64_t> expected{
      {"/run3/*.h5", ranks}, {"/run3/*/step*of2", ranks}, {"/run3/input.txt", ranks}};
  EXPECT_EQ(whole.calls_by_row(), expected);
  EXPECT_EQ(first.calls_by_row(), expected);
}

TEST(FileRows, TheirNumberIsBoundedThoughNoFolderIsCrowded) {
  WritingRanks job;
  std::uint32_t files = 0;
  for (std::uint32_t rank = 0; rank < 25; ++rank) {
    std::vector<std::string> paths;
    while (paths.size() < 1000) paths.push_back('/' + in_letters(files++, 20, "/"));
    job.add(rank, "node", paths);
  }
  EXPECT_LE(job.most_rows, 3 * threshold::file_rows);
  std::uint64_t calls = 0;
  for (const auto& [path, count] : job.calls_by_row()) calls += count;
  EXPECT_EQ(calls, files);
}

}  // namespace
}  // namespace ov::analysis
