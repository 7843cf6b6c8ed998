#include <rapidcheck.h>

#include "tests/unit/analysis/made_up_runs.h"

namespace ov::analysis {
namespace {

TimedRun timed(const std::function<void(ExperimentBuilder&)>& fill) {
  const auto ended_well = [&](ExperimentBuilder& job) {
    job.manifest.exit_status = 0;
    fill(job);
  };
  return {"run", {timing_of(made_run("", ended_well, Clock::wall).model)}};
}

TimedRun one_thread(Micros cpu, Micros preempted = 0, Micros asleep = 0) {
  return timed([&](ExperimentBuilder& job) {
    job.process().thread().user("main", cpu).blocked("main;usleep@libc.so.6", asleep).preempted(preempted);
  });
}

// While rank 0 has no CPU, rank 1 spins.
TimedRun two_ranks(Micros work, Micros messages, Micros preempted) {
  return timed([&](ExperimentBuilder& job) {
    job.rank(0, 2).thread().user("main", work).user(in_barrier, messages).preempted(preempted);
    job.rank(1, 2).thread().user("main", work).user(in_barrier, messages + preempted);
  });
}

TEST(SlowdownGate, TheLoadOnTheMachineChangesNoDecision) {
  EXPECT_TRUE(rc::check([] {
    const Micros first_load = *rc::gen::inRange(0, 30) * second,
                 second_load = *rc::gen::inRange(0, 30) * second;
    const Micros more = *rc::gen::element(0, 5, 15, 40) * second / 10;
    const Gate serial =
        judge_slowdown(one_thread(10 * second, first_load), one_thread(10 * second + more, second_load), 10);
    const Gate parallel = judge_slowdown(two_ranks(10 * second, 0, first_load),
                                         two_ranks(10 * second + more, 0, second_load), 10);
    for (const Gate& gate : {serial, parallel}) {
      RC_ASSERT(gate.passed == (more < second));
      RC_ASSERT(std::abs(gate.slowdown_pct.value_or(-1) - percent(more, 10 * second)) < 0.01);
    }
  }));
}

TEST(SlowdownGate, SleepAndCommunicationCount) {
  EXPECT_EQ(judge_slowdown(one_thread(second), one_thread(second, 3 * second, second), 10).slowdown_pct, 100);
  EXPECT_EQ(
      judge_slowdown(two_ranks(9 * second, second, 0), two_ranks(9 * second, 3 * second, 0), 10).slowdown_pct,
      20);
}

TEST(SlowdownGate, MoreWorkThatSavesCommunicationPasses) {
  EXPECT_EQ(
      judge_slowdown(two_ranks(5 * second, 5 * second, 0), two_ranks(8 * second, second, 0), 10).slowdown_pct,
      -10);
}

TEST(SlowdownGate, StartingMpiIsNoSlowdown) {
  const auto run = [](Micros work) {
    return timed([&](ExperimentBuilder& job) {
      for (const std::uint32_t rank : {0, 1}) {
        auto& process = job.rank(rank, 2);
        process.thread()
            .blocked("main;MPI_Init@libmpi.so.40", 3 * second)
            .user("main", work)
            .user(in_barrier, 20 * second - work);
        process.record().status.mpi_init = 3 * second;
      }
    });
  };
  EXPECT_EQ(judge_slowdown(run(10 * second), run(15 * second), 10).slowdown_pct, 0);
}

TEST(SlowdownGate, SlowerCommunicationOfManyRanksFailsOrIsNamedAsADoubt) {
  const auto run = [](Micros messages, Micros preempted) {
    return timed([&](ExperimentBuilder& job) {
      for (std::uint32_t rank = 0; rank < 256; ++rank)
        job.rank(rank, 256).thread().user("main", 5 * second).user(in_barrier, messages).preempted(preempted);
    });
  };
  EXPECT_FALSE(judge_slowdown(run(5 * second, second / 20), run(8 * second, second / 20), 10).passed);
  const Gate busy = judge_slowdown(run(5 * second, second), run(8 * second, second), 10);
  EXPECT_TRUE(busy.passed);
  EXPECT_THAT(busy.reason, HasSubstr("with that the run is 30.0% slower"));
}

TEST(SlowdownGate, RepeatsOfDifferentBuildsAreRefused) {
  TimedRun mixed = one_thread(second);
  mixed.repeats.push_back(mixed.repeats[0]);
  mixed.repeats[1].builds.begin()->second = "rebuilt";
  EXPECT_THROW(judge_slowdown(one_thread(second), mixed, 10), profile::Error);
}

TEST(SlowdownGate, WorkersThatCrowdTheirOwnCpuAreTheProgramsFault) {
  const TimedRun crowded = timed([](ExperimentBuilder& job) {
    auto& process = job.process();
    for (const std::uint32_t number : {0, 1})
      process.thread(number).bind({0}).user("main", second).preempted(second);
  });
  EXPECT_EQ(judge_slowdown(one_thread(second), crowded, 10).slowdown_pct, 100);
}

TEST(SlowdownGate, ASlowdownWithinTheSpreadOfRepeatsPasses) {
  const auto repeated = [](std::initializer_list<Micros> tenths) {
    TimedRun run;
    for (const Micros time : tenths) run.repeats.push_back(one_thread(time * second / 10).repeats[0]);
    return run;
  };
  EXPECT_THAT(judge_slowdown(repeated({8, 10, 14}), repeated({9, 12, 15}), 10).reason,
              HasSubstr("but within the noise"));
  EXPECT_FALSE(judge_slowdown(repeated({9, 10, 11}), repeated({12, 12, 15}), 10).passed);
  // One cold repeat is no reason to pass anything.
  EXPECT_FALSE(judge_slowdown(repeated({20, 10, 10, 10, 10}), repeated({15, 15, 15, 15, 15}), 10).passed);
}

TEST(SlowdownGate, ARunThatDidNotEndWellFailsHoweverShortItWas) {
  const TimedRun killed = timed([](ExperimentBuilder& job) {
    job.rank(0, 2).thread().user("main", second);
    auto& victim = job.rank(1, 2);
    victim.thread().user("main", second / 2);
    victim.record().status.state = profile::ProcessState::died;
  });
  const Gate gate = judge_slowdown(two_ranks(9 * second, 0, 0), killed, 10);
  EXPECT_FALSE(gate.passed);
  EXPECT_THAT(gate.reason, HasSubstr("rank 1 was killed"));
  EXPECT_THROW(judge_slowdown(killed, killed, 10), profile::Error);
}

}  // namespace
}  // namespace ov::analysis
