#include "profile/folder.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <latch>
#include <thread>

#include "profile/file.h"

namespace ov::profile {
namespace {

class FolderTest : public testing::Test {
 protected:
  FolderTest() {
    std::string name = std::filesystem::temp_directory_path() / "folder-test-XXXXXX";
    scratch = mkdtemp(name.data());
    run = scratch / "deep" / "run";
  }
  ~FolderTest() override { std::filesystem::remove_all(scratch); }

  static void touch(const std::filesystem::path& path) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << "x";
  }

  // Each rank that is let in writes a file at once, as a collector does.
  std::vector<Claim> race(const std::vector<std::uint64_t>& jobs, bool replace) {
    std::vector<Claim> claims(jobs.size());
    std::latch start(std::ssize(jobs));
    std::vector<std::jthread> ranks;
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      ranks.emplace_back([&, i] {
        start.arrive_and_wait();
        claims[i] = claim_folder(run, {.job = jobs[i]}, replace);
        if (claims[i] != Claim::created && claims[i] != Claim::joined) return;
        touch(host_folder(run, "node") /
              (std::to_string(jobs[i]) + "-" + std::to_string(i) + process_extension));
      });
    }
    ranks.clear();
    return claims;
  }

  std::filesystem::path scratch;
  std::filesystem::path run;
};

TEST_F(FolderTest, OfTwoRacingJobsExactlyOneGetsIn) {
  for (int round = 0; round < 30; ++round) {
    std::filesystem::remove_all(run);
    const std::vector<std::uint64_t> jobs = {1, 2, 1, 2, 1, 2, 1, 2};
    const std::vector<Claim> claims = race(jobs, false);
    const std::uint64_t winner = read_file<Manifest>(run / manifest_name).record.job;
    ASSERT_EQ(std::count(claims.begin(), claims.end(), Claim::created), 1);
    ASSERT_EQ(std::count(claims.begin(), claims.end(), Claim::joined), 3);
    for (std::size_t i = 0; i < jobs.size(); ++i) ASSERT_EQ(claims[i] == Claim::occupied, jobs[i] != winner);
  }
}

TEST_F(FolderTest, RacingRanksReplaceOnceAndLoseNoNewFile) {
  for (std::uint64_t job = 1; job <= 30; ++job) {
    const std::vector<Claim> claims = race(std::vector(8, job), true);
    ASSERT_EQ(std::count(claims.begin(), claims.end(), Claim::created), 1);
    const auto files = list_experiment(run).hosts.at(0).processes;
    ASSERT_EQ(files.size(), 8U);
    for (const auto& file : files)
      ASSERT_TRUE(file.filename().native().starts_with(std::to_string(job) + "-"));
  }
}

TEST_F(FolderTest, ReplacingRemovesOnlyAnExperimentsOwnFiles) {
  claim_folder(run, {.job = 1}, false);
  const auto host = host_folder(run, "a");
  const auto ours = {host / "1.ovp", host / "1.ovp.77.tmp", host / "2.ovc", host / topology_name};
  const auto theirs = {host / "1.ovp.bak", run / "old" / "1.ovp", run / "page.html",
                       scratch / "away" / "1.ovp"};
  for (const auto& paths : {ours, theirs}) std::for_each(paths.begin(), paths.end(), touch);
  std::filesystem::create_directory_symlink(scratch / "away", host_folder(run, "b"));

  EXPECT_EQ(claim_folder(run, {.job = 2}, true), Claim::created);
  for (const auto& path : ours) EXPECT_FALSE(exists(path)) << path;
  for (const auto& path : theirs) EXPECT_TRUE(exists(path)) << path;
  for (const HostFiles& files : list_experiment(run).hosts) EXPECT_TRUE(files.processes.empty());
}

TEST_F(FolderTest, WhatIsNoExperimentIsLeftAlone) {
  touch(run / "thesis.tex");
  for (const auto& path : {run, run / "thesis.tex"}) {
    EXPECT_EQ(claim_folder(path, {.job = 1}, true), Claim::not_experiment);
    EXPECT_THROW(list_experiment(path), Error);
  }
  EXPECT_THROW(claim_folder(run / "thesis.tex" / "run", {.job = 1}, true), Error);
  EXPECT_FALSE(exists(run / manifest_name));
}

TEST_F(FolderTest, AHostsNameCannotLeaveTheFolder) {
  EXPECT_EQ(host_folder("x", "node-1.cluster"), "x/host-node-1.cluster");
  EXPECT_EQ(host_folder("x", "/../%\n"), "x/host-%2F..%2F%25%0A");
}

}  // namespace
}  // namespace ov::profile
