// MPI's figures for a job whose ranks often lose their CPUs.
#include <random>

#include "tests/unit/analysis/lookup.h"

namespace ov::analysis {
namespace {

const std::string reduction = "main:9;PMPI_Allreduce@libmpi.so.40";

profile::MpiCalls counted_calls(std::uint32_t context, std::uint64_t calls, Micros time) {
  const mpi::CallClass call_class{.size = 4,
                                  .load = 4,
                                  .batch = 1,
                                  .group = 2,
                                  .duration = mpi::class_of(time / calls),
                                  .pattern = mpi::Pattern::collective,
                                  .is_sized = 1};
  return {.context = context, .call_class = call_class, .calls = calls, .nanos = 1000 * time};
}

// In each step all ranks run `shared` for 3 ms, and in every tenth `rebuild` for 8 ms. One of them in turn
// runs `extra`. In each millisecond of that, a rank may lose its CPU for 4 ms.
class CrowdedJob {
 public:
  static constexpr std::uint64_t steps = 2000;

  CrowdedJob(std::uint32_t size, Micros extra, double loss_chance) : loses_cpu_(loss_chance) {
    for (std::uint32_t rank = 0; rank < size; ++rank) add_rank(rank, size);
    for (std::uint64_t step = 0; step < steps; ++step) {
      std::vector<Round> rounds;
      Micros length = 0;
      for (std::uint32_t rank = 0; rank < size; ++rank) {
        rounds.push_back(
            work(ranks_[rank], {3000, step % 10 == 0 ? 8000U : 0, step % size == rank ? extra : 0}));
        length = std::max(length, rounds.back().work + 2);
      }
      for (std::uint32_t rank = 0; rank < size; ++rank) count(*ranks_[rank].counts, rounds[rank], length);
    }
  }

  Mpi analysed() {
    for (Rank& rank : ranks_) {
      combine(rank.counts->calls);
      combine(rank.counts->rounds);
      combine(rank.counts->round_work);
    }
    model_ = analyse(job_.write());
    return model_.mpi;
  }
  std::string name_of(const Delay& delay) const { return model_.functions[delay.location.function].name; }

 private:
  struct Rank {
    profile::MpiCounts* counts;
    Micros since_sample = 0;
  };
  struct Round {
    Micros work = 0, cpu_wait = 0;
    std::vector<std::uint32_t> samples;
  };

  void add_rank(std::uint32_t rank, std::uint32_t size) {
    auto& process = job_.rank(rank, size);
    auto thread = process.thread();
    contexts_.clear();
    for (const std::string& stack : {std::string("main:5;shared:20"), std::string("main:6;rebuild:30"),
                                     std::string("main:7;extra:40"), reduction})
      contexts_.push_back(thread.user(stack, second).record().cells.back().context);
    process.record().identity.period = testing::sample_period;
    ranks_.push_back({&process.record().mpi});
  }

  Round work(Rank& rank, std::array<Micros, 3> times) {
    Round round;
    rank.since_sample = random_() % 5 * 1000;  // It is sampled in MPI too.
    for (std::size_t function = 0; function < times.size(); ++function) {
      for (Micros done = 0; done < times[function]; done += 1000) {
        if ((rank.since_sample += 1000) % testing::sample_period == 0)
          round.samples.push_back(contexts_[function]);
        round.cpu_wait += loses_cpu_(random_) ? 4000 : 0;
      }
      round.work += times[function];
    }
    round.work += round.cpu_wait;
    return round;
  }

  void count(profile::MpiCounts& counts, const Round& round, Micros length) const {
    const std::uint32_t site = contexts_.back();
    const std::uint8_t length_class = mpi::round_class_of(1000 * length);
    const auto in_units = [&](Micros time) { return 1000 * time / mpi::round_unit(length_class); };
    const std::uint64_t work = in_units(round.work), exchange = in_units(length - round.work);
    counts.calls.push_back(counted_calls(site, 1, length - round.work));
    counts.rounds.push_back({site, length_class, mpi::Pattern::collective, 1, work, exchange,
                             exchange * exchange, work * exchange, exchange, site,
                             in_units(round.cpu_wait) * in_units(round.cpu_wait)});
    for (const std::uint32_t context : round.samples) {
      counts.round_work.push_back(
          {site, length_class, context, testing::sample_period, testing::sample_period * exchange, site});
    }
  }

  ExperimentBuilder job_;
  Model model_;
  std::vector<Rank> ranks_;
  std::vector<std::uint32_t> contexts_;
  std::mt19937 random_{1};
  std::bernoulli_distribution loses_cpu_;
};

TEST(CrowdedHost, ALongStepThatAllRanksShareIsNotBlamed) {
  for (const double chance : {0.002, 0.03, 0.25}) {
    for (const std::uint32_t ranks : {2, 8}) {
      const Mpi mpi = CrowdedJob(ranks, 0, chance).analysed();
      EXPECT_THAT(mpi.delays, IsEmpty()) << ranks << " " << chance;
      EXPECT_GT(mpi.wait_for_cpu.value(), 0.9 * mpi.all.counted.value().waiting_nanos / 1000);
    }
  }
}

// `extra` has 1,600 samples, and the exchanges after them vary by about twice its length: a standard error of
// 5%.
TEST(CrowdedHost, ADelayIsChargedWhatItWouldCauseOnAnIdleHost) {
  for (const double chance : {0.0, 0.002, 0.03, 0.25}) {
    CrowdedJob job(2, 4000, chance);
    const Mpi mpi = job.analysed();
    ASSERT_EQ(mpi.delays.size(), 1U) << chance;
    EXPECT_EQ(job.name_of(mpi.delays[0]), "extra");
    EXPECT_NEAR(mpi.delays[0].wait_caused / (4000.0 * CrowdedJob::steps), 1, 0.15) << chance;
    EXPECT_THAT(mpi.delays[0].ranks, ElementsAre(0, 1));
  }
}

TEST(CrowdedHost, TheTimeInMpiIsThatOfTheCountedCalls) {
  // In proportion, MPI would have 1 s + 4 s.
  for (const Micros in_mpi : {3 * second / 2, 8 * second}) {
    ExperimentBuilder job;
    auto& process = job.rank(0, 1);
    auto thread =
        process.thread().user("main:5;shared:20", second).user(reduction, second).preempted(8 * second);
    process.record().mpi.calls = {counted_calls(thread.record().cells.back().context, 1000, in_mpi)};
    process.record().status.mpi_finalize = 10 * second;
    const Workers workers = analyse(job.write()).workers;
    EXPECT_EQ(workers.launches.at(0).least_in_mpi, in_mpi);
    EXPECT_EQ(workers.processes.at(0).own_time, second);
    EXPECT_EQ(workers.threads.at(0).computing, second);
    EXPECT_EQ(workers.threads.at(0).preempted, 8 * second);
  }
}

}  // namespace
}  // namespace ov::analysis
