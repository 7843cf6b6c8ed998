#include "sampler/log.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>

namespace ov::sampler {
namespace {

struct PrivateLog {
  static constexpr std::uint32_t words = 301;

  PrivateLog() { writer.attach(&slot, {.log_words = words}, 0); }

  Slot slot{};
  std::uint64_t ring[words]{};
  LogWriter writer{};
  LogReader reader;
};

TEST(Log, RecordsOfAnyLengthComeOutAsTheyWentIn) {
  PrivateLog log;
  std::mt19937_64 random(1);
  std::deque<std::uint64_t> expected;
  const auto check = [&](const LoggedRecord& record) {
    const std::uint64_t value = record.kind == RecordKind::amount ? record.as<AmountRecord>().amount
                                                                  : record.as<ThreadBeginRecord>().serial;
    EXPECT_EQ(value, expected.front());
    EXPECT_EQ(record.time_ms, value % 1000);
    expected.pop_front();
  };
  int refused = 0;
  for (int i = 0; i < 20'000; ++i) {
    const auto value = static_cast<std::uint32_t>(random());
    const Nanos time = Nanos{value % 1000} * 1'000'000;
    const bool is_logged = i % 3 == 0 ? log.writer.append(ThreadBeginRecord{value}, time)
                                      : log.writer.append(AmountRecord{.amount = value}, time);
    if (is_logged) expected.push_back(value);
    refused += !is_logged;
    if (random() % 60 != 0) continue;
    ASSERT_TRUE(log.reader.drain(log.slot, PrivateLog::words, check));
    ASSERT_TRUE(expected.empty());
  }
  EXPECT_GT(refused, 0);
}

TEST(Log, AFullLogStillTakesTheThreadsEndWhoseOmittedPartIsZero) {
  PrivateLog log;
  while (log.writer.append(AmountRecord{}, 0)) continue;
  EXPECT_TRUE(log.writer.is_half_full());
  ThreadEndRecord end{{.tid = 42, .affinity = {1, 2}}};
  ASSERT_TRUE(log.writer.append(end, 0, offsetof(ThreadFacts, affinity) + 8));
  log.reader.drain(log.slot, PrivateLog::words, [&](const LoggedRecord& record) {
    if (record.kind == RecordKind::thread_end) end = record.as<ThreadEndRecord>();
  });
  EXPECT_EQ(std::tuple(end.tid, end.affinity[0], end.affinity[1]), std::tuple(42U, 1U, 0U));
}

TEST(Log, AnOverwrittenLogIsSkippedAndThenUsableAgain) {
  PrivateLog log;
  int records = 0;
  const auto count = [&](const LoggedRecord&) { ++records; };
  log.writer.append(AmountRecord{}, 0);
  log.ring[0] = ~std::uint64_t{0};
  EXPECT_FALSE(log.reader.drain(log.slot, PrivateLog::words, count));
  log.writer.append(AmountRecord{}, 0);
  EXPECT_TRUE(log.reader.drain(log.slot, PrivateLog::words, count));
  EXPECT_EQ(records, 1);
}

}  // namespace
}  // namespace ov::sampler
