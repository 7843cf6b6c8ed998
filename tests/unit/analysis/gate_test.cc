#include <rapidcheck.h>

#include <random>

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
      RC_ASSERT(gate.outcome == (more < second ? Gate::Outcome::passed : Gate::Outcome::too_slow));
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
  EXPECT_TRUE(judge_slowdown(run(5 * second, second / 20), run(8 * second, second / 20), 10).fails());
  const Gate busy = judge_slowdown(run(5 * second, second), run(8 * second, second), 10);
  EXPECT_FALSE(busy.fails());
  EXPECT_THAT(report::gate_text(busy), HasSubstr("with that the run is 30.0% slower"));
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
  EXPECT_THAT(report::gate_text(judge_slowdown(repeated({8, 10, 14}), repeated({9, 12, 15}), 10)),
              HasSubstr("Cannot judge"));
  EXPECT_TRUE(judge_slowdown(repeated({9, 10, 11}), repeated({12, 12, 15}), 10).fails());
  // One cold repeat is no reason to pass anything.
  EXPECT_TRUE(judge_slowdown(repeated({20, 10, 10, 10, 10}), repeated({15, 15, 15, 15, 15}), 10).fails());
}

// Half a second of work on a busy machine, at a speed that changes from repeat to repeat.
class NoisyMachine {
 public:
  // The share of `trials` with each outcome. `spell` is the speed's deviation from one pair of repeats to the
  // next, and `jitter` that between the two of a pair.
  std::map<Gate::Outcome, double> outcomes(double slowdown, int repeats, double spell, double jitter) {
    constexpr int trials = 2000;
    std::map<Gate::Outcome, double> shares;
    for (int trial = 0; trial < trials; ++trial) {
      TimedRun before, after;
      for (int repeat = 0; repeat < repeats; ++repeat) {
        const double work = 0.5 * second * factor(spell);
        before.repeats.push_back(timing(work * factor(jitter)));
        after.repeats.push_back(timing(work * factor(jitter) * (1 + slowdown)));
      }
      shares[judge_slowdown(before, after, 10).outcome] += 1.0 / trials;
    }
    return shares;
  }

 private:
  double factor(double deviation) { return std::exp(deviation * std::normal_distribution<>()(random_)); }

  static RunTiming timing(double work) {
    return {.work = work,
            .most_window = 4 * work,
            .likely_window = work,
            .lifetime = 4 * work,
            .has_several_workers = true,
            .programs = {{"app", {}}}};
  }

  std::mt19937 random_{1};
};

TEST(SlowdownGate, RepeatsInTurnsCancelSlowSpells) {
  NoisyMachine machine;
  EXPECT_GT(machine.outcomes(0, 5, 0.3, 0.02)[Gate::Outcome::passed], 0.98);
  EXPECT_GT(machine.outcomes(0.15, 5, 0.3, 0.02)[Gate::Outcome::too_slow], 0.98);
}

// The interval has a confidence of 97.5% on each side, and the margin around the limit adds to that.
TEST(SlowdownGate, WhereTheNoiseIsLargeItIsUndecidedAndNotWrong) {
  NoisyMachine machine;
  for (const int repeats : {1, 2, 3, 5, 10}) {
    for (const double jitter : {0.03, 0.12}) {
      EXPECT_LT(machine.outcomes(0, repeats, 0.3, jitter)[Gate::Outcome::too_slow], 0.025) << repeats;
      EXPECT_LT(machine.outcomes(0.15, repeats, 0.3, jitter)[Gate::Outcome::passed], 0.05) << repeats;
    }
  }
}

TEST(SlowdownGate, ARunThatDidNotEndWellFailsHoweverShortItWas) {
  const TimedRun killed = timed([](ExperimentBuilder& job) {
    job.rank(0, 2).thread().user("main", second);
    auto& victim = job.rank(1, 2);
    victim.thread().user("main", second / 2);
    victim.record().status.state = profile::ProcessState::died;
  });
  const Gate gate = judge_slowdown(two_ranks(9 * second, 0, 0), killed, 10);
  EXPECT_TRUE(gate.fails());
  EXPECT_THAT(report::gate_text(gate), HasSubstr("rank 1 was killed"));
  EXPECT_EQ(judge_slowdown(killed, killed, 10).outcome, Gate::Outcome::bad_reference);
}

}  // namespace
}  // namespace ov::analysis
