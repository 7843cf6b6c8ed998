// made-up-job DIR RANKS THREADS PATHS [NAME] [--awkward] writes the experiment of a job that never ran.
//
// Each thread has time in PATHS call paths. Every eighth rank has more work than the others, the first two
// ranks share their cores, and `refine` is repeated by every rank. NAME is given to a function, a source
// file, a host and an argument.
//
// With --awkward, each rank is behind a wrapper script and has a helper thread, the last rank was killed,
// cores have two hardware threads, a host has four NUMA nodes, and the first CPU has 20 more threads.
#include <iostream>
#include <random>

#include "tests/support/experiment_builder.h"

namespace {

using namespace ov::testing;

constexpr std::uint32_t steps = 4;

struct Shape {
  std::uint32_t ranks = 0;
  std::uint32_t threads = 0;
  std::uint32_t paths = 0;
  std::string name;
  bool awkward = false;
};

std::string solver_stack(std::uint32_t path) {
  return "main:7;step:12;[region]:20;solve:" + std::to_string(21 + path % 5) + ";sweep_" +
         std::to_string(path % 97) + ":" + std::to_string(100 + path % 3) + ";kernel_" +
         std::to_string(path % 997) + ":" + std::to_string(11 + path % 4) + "#1";
}

void add_thread(ProcessBuilder::Thread& thread, const Shape& shape, std::uint32_t rank, bool is_main,
                std::mt19937& random) {
  const Micros share = 400 * second / steps / shape.ranks / shape.threads + second;
  const Micros work = rank % 8 == 1 ? share : share * 7 / 10;
  const auto serial = [&](const std::string& stack, Micros time) {
    thread.user(is_main ? stack : "gomp_barrier_wait_end@libgomp.so.1", time);
  };
  serial("main:5;read_mesh:40;read@libc.so.6", second / 2);
  for (std::uint32_t step = 0; step < steps; ++step) {
    for (std::uint32_t i = 0; i < shape.paths / steps; ++i) {
      const std::uint32_t path = random() % (1 + random() % (10 * shape.paths));
      thread.user(solver_stack(path), work * steps / shape.paths * (900 + random() % 200) / 1000);
    }
    serial("main:8;" + (shape.name.empty() ? "refine:50" : shape.name + "@" + shape.name + ":50"),
           second / 4);
    serial("main:9;exchange:60;MPI_Allreduce@libmpi.so.40", share - work + second / 20);
  }
}

void add_awkward_parts(ExperimentBuilder& job, ProcessBuilder& process, bool is_last) {
  const ov::profile::Identity identity = process.record().identity;
  for (int i = identity.rank == 0U ? 20 : 1; i > 0; --i)
    process.thread().bind({0}).user("progress@libopen-pal.so.40", second / 100);
  if (is_last) process.record().status.state = ov::profile::ProcessState::died;
  ProcessBuilder& script = job.process(identity.host);
  ov::profile::Identity& own = script.record().identity;
  own.world = identity.world, own.rank = identity.rank, own.world_size = identity.world_size;
  script.thread()
      .user("main@sh", second / 100)
      .blocked("main@sh;wait4@libc.so.6", process.record().threads[0].end);
}

void write_job(const std::string& folder, const Shape& shape) {
  ExperimentBuilder job;
  const std::uint32_t ranks_per_host = std::min(shape.ranks, std::max(1U, 112 / shape.threads));
  job.cpus_per_host = ranks_per_host * shape.threads;
  if (shape.awkward) job.cpus_per_host *= 4, job.cpus_per_core = 2, job.numa_nodes_per_package = 2;
  job.manifest.command = {"mpirun", "-n", std::to_string(shape.ranks), "./app"};
  if (!shape.name.empty()) job.manifest.command.push_back(shape.name);
  std::mt19937 random(1);
  for (std::uint32_t rank = 0; rank < shape.ranks; ++rank) {
    ProcessBuilder& process =
        job.rank(rank, shape.ranks, shape.name + "node" + std::to_string(rank / ranks_per_host));
    const std::uint32_t first_cpu = rank == 1 ? 0 : rank % ranks_per_host * shape.threads;
    Micros lifetime = 0;
    for (std::uint32_t number = 0; number < shape.threads; ++number) {
      ProcessBuilder::Thread thread = process.thread(number).bind({first_cpu + number});
      add_thread(thread, shape, rank, number == 0, random);
      if (rank < 2 && shape.ranks > 1) thread.preempted(thread.record().end / 2);
      lifetime = thread.record().cpu;
    }
    process.region("[region]:20", lifetime * 6 / 10, shape.threads, steps);
    if (shape.awkward) add_awkward_parts(job, process, rank + 1 == shape.ranks);
  }
  job.write(std::filesystem::absolute(folder));
}

}  // namespace

int main(int count, char** words) {
  if (count < 5) {
    std::cerr << "Usage: made-up-job DIR RANKS THREADS PATHS [NAME] [--awkward]\n";
    return 2;
  }
  const auto number = [&](int i) { return static_cast<std::uint32_t>(std::stoul(words[i])); };
  const bool awkward = words[count - 1] == std::string_view("--awkward");
  write_job(words[1], {number(2), number(3), number(4), count > (awkward ? 6 : 5) ? words[5] : "", awkward});
}
