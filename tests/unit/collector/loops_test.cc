// What keeps the loop analysis from harming the collector.
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>

#include "collector/loops/in_child.h"
#include "collector/loops/register_store.h"

namespace ov::collector {
namespace {

TEST(WorkInChild, GivesItsWholeAnswerAndChangesNothingHere) {
  for (const auto on_child : {SIG_IGN, SIG_DFL}) {
    std::signal(SIGCHLD, on_child);
    for (const std::size_t length : {0, 1 << 20}) {
      std::string text;
      EXPECT_EQ(run_in_child([&] { return text.append(length, 'x'); }, 60), std::string(length, 'x'));
      EXPECT_EQ(text, "");
    }
  }
}

TEST(WorkInChild, GivesNothingIfItCrashesOrThrows) {
  EXPECT_EQ(run_in_child([]() -> std::string { std::abort(); }, 60), std::nullopt);
  EXPECT_EQ(run_in_child([]() -> std::string { throw std::bad_alloc(); }, 60), std::nullopt);
}

TEST(RegisterStore, ForgetsEndedProcessesWhoseSamplesWereThinnedAway) {
  RegisterStore store;
  const std::shared_ptr<RegisterStore::Part> running = store.add_part();
  RegisterStore::Part::Sample sample{};
  for (std::size_t process = 0; process <= RegisterStore::capacity / 16; ++process) {
    sample.record.level = process < 3 ? 1 : 0;
    const std::shared_ptr<RegisterStore::Part> part = store.add_part();
    for (int i = 0; i < 16; ++i) store.add(*part, sample);
  }
  EXPECT_EQ(store.level(), 1U);
  // Beside those three, `running` and the one that was being added to.
  EXPECT_EQ(store.parts(), 5U);
}

}  // namespace
}  // namespace ov::collector
