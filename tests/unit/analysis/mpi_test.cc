#include <rapidcheck.h>

#include <random>

#include "analysis/metrics/mpi/blame.h"
#include "analysis/metrics/mpi/waiting.h"
#include "tests/unit/analysis/lookup.h"

namespace ov::analysis {
namespace {

profile::MpiCalls timed_calls(std::uint64_t calls, std::uint64_t bytes, std::uint64_t nanos,
                              mpi::Pattern pattern = mpi::Pattern::point_to_point) {
  const mpi::CallClass call_class{.size = mpi::class_of(bytes),
                                  .load = mpi::class_of(bytes),
                                  .batch = 1,
                                  .duration = mpi::class_of(nanos >> 10),
                                  .pattern = pattern,
                                  .is_sized = 1};
  return {.call_class = call_class,
          .calls = calls,
          .nanos = calls * nanos,
          .bytes_sent = calls * bytes,
          .load_bytes = calls * bytes};
}

// The milliseconds of waiting in each row.
std::vector<double> waiting_ms(const std::vector<profile::MpiCalls>& rows) {
  profile::Table<CallDurations> durations;
  for (const profile::MpiCalls& row : rows) durations.push_back(CallDurations::of(row, 0));
  const TransferTimes times(durations);
  std::vector<double> waiting;
  for (const profile::MpiCalls& row : rows) waiting.push_back(std::round(times.waiting_nanos(row, 0) / 1e6));
  return waiting;
}

TEST(MpiWaiting, IsTheTimeBeyondTheQuickestCallsOfThatSize) {
  constexpr std::uint64_t large = 8 << 20, ms = 1'000'000;
  EXPECT_THAT(waiting_ms({timed_calls(10, 8, 300), timed_calls(10, 8, ms), timed_calls(10, large, 2 * ms),
                          timed_calls(10, large, 3 * ms), timed_calls(10, large, 9 * ms)}),
              ElementsAre(0, 10, 0, 0, 70));
  // A wait whose message had arrived already.
  EXPECT_THAT(waiting_ms({timed_calls(10, large, 50), timed_calls(10, large, 2 * ms)}), ElementsAre(0, 0));
  // Every call waited.
  EXPECT_THAT(waiting_ms({timed_calls(10, 8, 10 * ms)}), ElementsAre(99));
  EXPECT_THAT(waiting_ms({timed_calls(10, 8, ms, mpi::Pattern::failed_poll),
                          timed_calls(10, 8, ms, mpi::Pattern::local)}),
              ElementsAre(10, 0));
}

TEST(MpiWaiting, ARankThatAlwaysWaitsIsJudgedByTheOthersAlsoInItsOwnReport) {
  ExperimentBuilder job;
  for (std::uint32_t rank = 0; rank < 2; ++rank) {
    auto& process = job.rank(rank, 2);
    auto thread =
        process.thread().user("main:7;VecScatterEnd@libpetsc.so.3;PMPI_Sendrecv@libmpi.so.40", second);
    profile::MpiCalls row = timed_calls(100, 1 << 20, rank == 0 ? 10'000'000 : 1'000'000);
    row.context = thread.record().cells.at(0).context;
    process.record().mpi.calls = {row};
  }
  const Model model = analyse(job.write(), {.scope = {.rank = 0}});
  const MpiSite& site = model.mpi.calls.at(0).sites.at(0);
  EXPECT_EQ(model.functions[site.location.function].name, "main");
  EXPECT_EQ(site.counted.value().calls, 100U);
  EXPECT_NEAR(site.counted.value().waiting_nanos, 0.9e9, 1e6);
}

// Rounds of 10 units of function 0 on every rank, and then 3 of function 1 on one rank, sampled every 4
// units.
RoundSet sampled_rounds(std::mt19937& random, std::uint64_t ranks, std::uint64_t steps) {
  constexpr double period = 4, shared = 10, extra = 3;
  RoundSet set{.unit_ns = 1000,
               .stretches = static_cast<double>(ranks * steps),
               .work = {{0, 0, 0, 0, 0}, {1, 0, 1, 0, 0}}};
  for (std::uint64_t step = 0; step < steps; ++step) {
    const std::uint64_t late = random() % ranks;
    for (std::uint64_t rank = 0; rank < ranks; ++rank) {
      const std::uint64_t work = shared + (rank == late ? extra : 0), exchange = shared + extra - work;
      set.rounds.add({.count = 1,
                      .work = work,
                      .exchange = exchange,
                      .exchange_squares = exchange * exchange,
                      .work_times_exchange = work * exchange});
      for (double at = std::uniform_real_distribution(0.0, period)(random); at < work; at += period) {
        set.work[at >= shared].time += period;
        set.work[at >= shared].time_times_exchange += period * exchange;
      }
    }
  }
  set.waiting_ns = set.spare_exchange_ns();
  return set;
}

TEST(MpiDelays, GoToTheFunctionThatDiffersAndNotToTheLargerOne) {
  std::mt19937 random(1);
  for (const std::uint64_t ranks : {2, 3, 8, 100}) {
    const Blames blames = blame_functions({sampled_rounds(random, ranks, 200)}, 4, ranks);
    ASSERT_EQ(blames.by_function.size(), 1U);
    EXPECT_DOUBLE_EQ(blames.by_function.at(1).waiting_ns, 3000.0 * 200 * (ranks - 1));
  }
  // Three samples could fall anywhere by chance.
  EXPECT_THAT(blame_functions({sampled_rounds(random, 2, 3)}, 4, 2).by_function, IsEmpty());
}

// Equal ranks run 40 functions of very different sizes. In each step one rank loses its CPU for a while.
RoundSet rounds_without_culprit(std::mt19937& random, std::uint64_t ranks, std::uint64_t steps) {
  constexpr std::uint64_t work = 10, lost = 3;
  constexpr double period = 4;
  RoundSet set{.unit_ns = 1000, .stretches = static_cast<double>(ranks * steps)};
  std::vector<double> sizes;
  for (std::uint32_t function = 0; function < 40; ++function) {
    set.work.push_back({function, 0, function, 0, 0});
    sizes.push_back(std::pow(0.8, function));
  }
  std::discrete_distribution<std::size_t> sampled(sizes.begin(), sizes.end());
  for (std::uint64_t round = 0; round < ranks * steps; ++round) {
    const std::uint64_t exchange = round % ranks == 0 ? 0 : lost, length = work + lost - exchange;
    set.rounds.add({.count = 1,
                    .work = length,
                    .exchange = exchange,
                    .exchange_squares = exchange * exchange,
                    .work_times_exchange = length * exchange});
    for (double at = std::uniform_real_distribution(0.0, period)(random); at < work; at += period) {
      RoundSet::Work& hit = set.work[sampled(random)];
      hit.time += period;
      hit.time_times_exchange += period * static_cast<double>(exchange);
    }
  }
  set.waiting_ns = set.spare_exchange_ns();
  return set;
}

TEST(MpiDelays, AreSeldomChargedByChance) {
  std::mt19937 random(1);
  for (const std::uint64_t ranks : {2, 8, 100}) {
    int blamed = 0;
    for (int run = 0; run < 200; ++run)
      blamed +=
          blame_functions({rounds_without_culprit(random, ranks, 400 / ranks)}, 4, ranks).by_function.empty()
              ? 0
              : 1;
    EXPECT_LE(blamed, 2) << ranks;
  }
}

TEST(MpiMessages, AreJoinedInTheSameBlocksInAnyOrder) {
  constexpr std::uint32_t ranks = 760;  // Just too many pairs.
  profile::Table<profile::MpiMessages> to_all;
  for (std::uint32_t to = 0; to < ranks; ++to) to_all.push_back({to, to < 76, 1, 8});
  Messages whole, even, odd;
  for (std::uint32_t from = 0; from < ranks; ++from) {
    whole.add(from, to_all);
    (from % 2 == 0 ? even : odd).add(from, to_all);
  }
  whole.merge({});
  odd.merge(std::move(even));
  for (const Messages& messages : {whole, odd}) {
    EXPECT_EQ(messages.ranks_per_block, 2U);
    EXPECT_EQ(messages.pairs.size(), ranks * ranks / 4);
    EXPECT_TRUE(std::ranges::all_of(messages.pairs, [](const RankPair& pair) { return pair.bytes == 32; }));
    EXPECT_EQ(10 * messages.totals.bytes_on_host, messages.totals.bytes);
  }
}

TEST(MpiClasses, HoldWhatTheyClaim) {
  EXPECT_TRUE(rc::check([] {
    const std::uint64_t amount = *rc::gen::arbitrary<std::uint64_t>() >> *rc::gen::inRange(3, 64);
    const std::uint64_t largest = mpi::largest_of_class(mpi::class_of(amount));
    RC_ASSERT(amount <= largest);
    RC_ASSERT(amount == 0 || amount > largest / 2);
    RC_ASSERT(amount / mpi::round_unit(mpi::round_class_of(amount)) < mpi::longest_round_in_units);
  }));
}

}  // namespace
}  // namespace ov::analysis
