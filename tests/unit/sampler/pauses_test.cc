#include "sampler/pauses.h"

#include <gtest/gtest.h>

#include <random>
#include <thread>

namespace ov::sampler {
namespace {

TEST(Pauses, TheTotalIsTheTimeWithSamplingOffInAnySequence) {
  std::mt19937 random(5);
  for (const Nanos first_until : {Nanos{100}, Nanos{140}, Pauses::never}) {
    for (int round = 0; round < 50; ++round) {
      Pauses pauses{};
      pauses.begin(100, first_until);
      Nanos until = first_until, total = 0;
      for (Nanos time = 100; time < 400; ++time) {
        const auto choice = random() % 40;
        if (choice == 0) pauses.pause(time), until = Pauses::never;
        if (choice == 1) pauses.resume(time), until = 0;
        ASSERT_EQ(pauses.covers(time), time < until);
        ASSERT_EQ(pauses.total(time), total);
        total += time < until;
      }
    }
  }
}

// Each pause here is 1000 long, and each gap 1, so a state that mixes two of them is far out.
TEST(Pauses, AReaderNeverSeesHalfAChange) {
  Pauses pauses{};
  pauses.begin(0, 0);
  std::atomic<Nanos> time = 0;
  constexpr Nanos end = Nanos{1001} * 200'000;
  std::jthread writer([&] {
    while (time < end) {
      pauses.pause(time += 1);
      pauses.resume(time += 1000);
    }
  });
  while (time < end) {
    const Nanos before = time;
    const Nanos clock = pauses.clock(before);
    if (time == before && before % 1001 == 1) {
      ASSERT_EQ(clock, before / 1001 + 1);
    }
  }
}

}  // namespace
}  // namespace ov::sampler
