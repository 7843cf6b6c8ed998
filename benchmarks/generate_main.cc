// Writes the experiment of a job larger than this machine can run, by varying one real rank's profile.
//
// The real sampled instructions are grafted under one another's callers, until the job has eight times as
// many stacks as one thread needs. Each process draws a quarter of those, and each thread half of its
// process's, with times that vary. So no two threads are alike, and each host stores other names.
#include <future>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "benchmarks/real_profile.h"
#include "collector/timeline/timeline_budget.h"

namespace ov::benchmarks {
namespace {

using profile::Cell;
using profile::Micros;
using Random = std::mt19937_64;

constexpr std::uint32_t ranks_per_host = 8;
constexpr Micros generated_length = 100'000'000;

struct Shape {
  std::uint32_t ranks, threads, contexts, peers;
};

// Returns a cell for each stack of the job, whose contexts it adds to the process.
std::vector<Cell> graft_stacks(profile::Process& process, std::size_t count) {
  std::vector<Cell> real;
  std::ranges::copy_if(process.threads.at(0).cells, std::back_inserter(real), [](const Cell& cell) {
    return cell.phase == Phase::main && cell.metric == Metric::user;
  });
  std::set<std::tuple<std::uint32_t, std::uint32_t, std::uint64_t>> known;
  for (const profile::Context& context : process.contexts) {
    known.emplace(context.parent, context.module, context.address);
  }
  std::vector<Cell> stacks = real;
  Random random(1);
  for (std::size_t tries = 0; stacks.size() < count; ++tries) {
    if (real.empty() || tries > 100 * count)
      throw profile::Error("the source has too few stacks of MPI ranks");
    profile::Context leaf = process.contexts[real[random() % real.size()].context];
    leaf.parent = process.contexts[real[random() % real.size()].context].parent;
    if (!known.emplace(leaf.parent, leaf.module, leaf.address).second) continue;
    stacks.push_back({static_cast<std::uint32_t>(process.contexts.size()), Phase::main, Metric::user, 1,
                      process.identity.period});
    process.contexts.push_back(leaf);
  }
  std::ranges::sort(stacks, {}, &Cell::context);
  return stacks;
}

std::vector<Cell> draw(const std::vector<Cell>& cells, std::size_t count, Random& random) {
  std::vector<Cell> drawn;
  drawn.reserve(count);
  std::sample(cells.begin(), cells.end(), std::back_inserter(drawn), count, random);
  return drawn;
}

// Keeps the contexts that `cells` and the process's other tables need, and numbers them afresh.
void prune_contexts(profile::Process& process, std::vector<Cell>& cells) {
  std::vector<std::uint32_t> numbers(process.contexts.size(), profile::none);
  numbers[0] = 0;
  const auto for_each_use = [&](auto visit) {
    for (Cell& cell : cells) visit(cell.context);
    for (profile::MpiCalls& row : process.mpi.calls) visit(row.context);
    for (profile::MpiRounds& row : process.mpi.rounds) visit(row.context), visit(row.start_context);
    for (auto& row : process.io.calls) visit(row.context);
    for (profile::IoWait& row : process.io.waits) visit(row.context);
    if (process.memory.peak) {
      for (profile::MemoryHolder& holder : process.memory.peak->holders) visit(holder.context);
    }
    for (profile::StepSeries& series : process.step_series) {
      if (series.context != profile::none) visit(series.context);
      for (profile::Instance& step : series.slowest) {
        for (profile::InstanceWork& work : step.work) visit(work.context);
      }
    }
  };
  for_each_use([&](std::uint32_t context) {
    for (auto at = context; numbers[at] != 0; at = process.contexts[at].parent) numbers[at] = 0;
  });
  profile::Table<profile::Context> kept;
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] == profile::none) continue;
    numbers[i] = kept.size();
    kept.emplace_back(process.contexts[i]).parent = numbers[process.contexts[i].parent];
  }
  for_each_use([&](std::uint32_t& context) { context = numbers[context]; });
  process.contexts = std::move(kept);
}

profile::Thread make_thread(std::vector<Cell> cells, std::uint32_t cpu, Micros period, Random& random) {
  profile::Thread thread{.in_openmp = true, .engine = Engine::perf, .end = generated_length};
  Micros weight = 0;
  for (Cell& cell : cells) weight += cell.amount = cell.amount * (50 + random() % 100);
  const Micros samples = generated_length / period * (70 + random() % 20) / 100;
  for (Cell& cell : cells) {
    cell.samples = 1 + cell.amount * samples / weight;
    cell.amount = cell.samples * period;
    thread.cells.push_back(cell);
    if (random() % 50 == 0) thread.cells.push_back({cell.context, cell.phase, Metric::kernel, 0, 4000});
  }
  thread.cpu = sum_of(thread.cells, Metric::user) + sum_of(thread.cells, Metric::kernel);
  thread.cpu = std::min(thread.cpu, generated_length);
  thread.preempted = thread.migrations = 0;
  thread.affinity = {cpu};
  thread.cpus = {{cpu, thread.cpu}};
  return thread;
}

// The calls and rounds stay the real rank's. Each stack of the main thread is work in two kinds of round.
void add_messages_and_work(profile::Process& process, const Shape& shape, std::uint32_t rank,
                           Random& random) {
  profile::MpiCounts& mpi = process.mpi;
  for (std::uint32_t step = 1; step <= std::min(shape.peers, shape.ranks - 1); ++step) {
    const std::uint32_t to = (rank + step) % shape.ranks;
    mpi.messages.push_back(
        {to, to / ranks_per_host == rank / ranks_per_host, 100, 800 * (1 + random() % 16)});
  }
  combine(mpi.messages);
  for (const Cell& cell : process.threads[0].cells) {
    for (std::size_t part = 0; part < 2 && !mpi.rounds.empty(); ++part) {
      const profile::MpiRounds& rounds = mpi.rounds[(cell.context + part) % mpi.rounds.size()];
      mpi.round_work.push_back({rounds.context, rounds.length_class, cell.context, cell.amount / 2,
                                cell.amount / 2 * rounds.exchange / rounds.count, rounds.start_context});
    }
  }
  combine(mpi.round_work);
}

// As the collector leaves one that is full: its budget of cells, of nearly equal amounts.
void add_timeline(profile::Process& process, Random& random) {
  using collector::TimelineBudget;
  profile::Timeline& timeline = process.timeline;
  timeline.is_detailed = true;
  timeline.coarsen(generated_length / (Micros{2} * TimelineBudget::least_slices) + 1);
  const Micros slices = generated_length / timeline.slice_length;
  const Micros cells =
      (TimelineBudget::cells_of_process / process.threads.size() + TimelineBudget::cells_of_busy_thread) /
      slices;
  const Micros share = timeline.slice_length / cells;
  for (const profile::Thread& thread : process.threads) {
    for (std::uint32_t slice = 0; slice < slices; ++slice) {
      for (Micros i = 0; i < cells; ++i) {
        timeline.cells.push_back({thread.cells[random() % thread.cells.size()].context, slice, Metric::user,
                                  i == 0 ? 1 + random() % share : share, thread.serial});
      }
      timeline.count_samples(slice, timeline.slice_length / process.identity.period);
    }
  }
  combine(timeline.cells);
}

profile::Process make_process(profile::Process process, const std::vector<Cell>& stacks, const Shape& shape,
                              std::uint32_t rank) {
  Random random(rank);
  std::vector<Cell> own = draw(stacks, 2 * shape.contexts, random);
  prune_contexts(process, own);
  profile::Identity& identity = process.identity;
  identity.host = "generated" + std::to_string(rank / ranks_per_host);
  identity.pid = 1000 + rank % ranks_per_host * shape.threads;
  identity.rank = rank;
  identity.world_size = shape.ranks;
  identity.period = 5'000;
  process.status.end = generated_length;
  process.status.mpi_finalize = generated_length - 10'000;
  for (std::uint32_t number = 0; number < shape.threads; ++number) {
    const std::uint32_t cpu = rank % ranks_per_host * shape.threads + number;
    profile::Thread& thread = process.threads.emplace_back(
        make_thread(draw(own, shape.contexts, random), cpu, identity.period, random));
    thread.omp_thread = thread.serial = number;
    thread.tid = identity.pid + number;
  }
  add_messages_and_work(process, shape, rank, random);
  add_timeline(process, random);
  return process;
}

// Each rank is where the real first rank was killed, and waits for the next: one cycle through all ranks.
profile::NowProcess make_stuck(const profile::Now& real, const profile::Process& process,
                               const Shape& shape) {
  profile::NowProcess stuck = std::ranges::min(real.processes, {}, [](const profile::NowProcess& each) {
    return std::pair(!each.mpi_init, each.identity.rank);
  });
  const profile::Identity& identity = process.identity;
  stuck.identity.host = identity.host;
  stuck.identity.pid = identity.pid;
  stuck.identity.rank = identity.rank;
  stuck.identity.world_size = identity.world_size;
  stuck.threads.resize(shape.threads, {.state = ThreadState::idle});
  for (std::uint32_t number = 0; number < shape.threads; ++number)
    stuck.threads[number].tid = identity.pid + number;
  stuck.frame_ages.clear();
  for (profile::NowOperation& operation : stuck.operations)
    operation.peer = (identity.rank.value_or(0) + 1) % shape.ranks;
  return stuck;
}

void write_host(const RealProfile& real, const std::vector<Cell>& stacks, const Shape& shape,
                const std::filesystem::path& experiment, std::uint32_t number) {
  profile::Collection collection = real.collection;
  profile::Topology topology = real.topology;
  topology.host = collection.host = "generated" + std::to_string(number);
  const std::filesystem::path folder = profile::host_folder(experiment, topology.host);
  std::filesystem::create_directory(folder);
  topology.cpus.clear();
  for (std::uint32_t cpu = 0; cpu < ranks_per_host * shape.threads; ++cpu) {
    topology.cpus.push_back({cpu, cpu, cpu / shape.threads, 2 * cpu / (ranks_per_host * shape.threads)});
  }
  profile::write_file(folder / profile::topology_name, topology);

  profile::Now now{.code = real.now.empty() ? profile::Process() : real.now[0].code};
  std::set<std::uint64_t> sampled;
  for (const profile::Context& context : now.code.contexts) sampled.insert(context.address);
  const std::uint32_t end = std::min(shape.ranks, (number + 1) * ranks_per_host);
  for (std::uint32_t rank = number * ranks_per_host; rank < end; ++rank) {
    const profile::Process process = make_process(real.process, stacks, shape, rank);
    for (const profile::Context& context : process.contexts) sampled.insert(context.address);
    const std::string name = "rank" + std::to_string(rank) + '-' + std::to_string(process.identity.pid);
    profile::write_file(folder / (name + profile::process_extension), process);
    // This throws if the file is not valid. A report would skip it, and seem fast.
    if (rank == 0) profile::read_file<profile::Process>(folder / (name + profile::process_extension));
    if (!real.now.empty()) now.processes.push_back(make_stuck(real.now[0], process, shape));
  }
  if (!real.now.empty() && !profile::NowFiles(folder / "now").write(now))
    throw profile::Error("cannot write in " + folder.string() + "; make room there");
  for (profile::ModuleNames& names : collection.names) {
    std::erase_if(names.sites, [&](const profile::Site& site) { return !sampled.contains(site.address); });
  }
  profile::write_file(folder / (std::string("collector") + profile::collection_extension), collection);
}

void generate(char** arguments) {
  RealProfile real(arguments[0]);
  const std::filesystem::path experiment = arguments[1];
  const Shape shape{positive_number(arguments[2]), positive_number(arguments[3]),
                    positive_number(arguments[4]), positive_number(arguments[5])};
  const std::vector<Cell> stacks = graft_stacks(real.process, 8 * shape.contexts);
  real.process.threads.clear();
  real.process.regions.clear();
  real.process.mpi.messages.clear();
  real.process.mpi.round_work.clear();
  real.process.timeline = {};

  real.manifest.name = "generated";
  real.manifest.command.insert(real.manifest.command.begin(), "[generated, not measured, from]");
  real.manifest.wall = generated_length;
  if (profile::claim_folder(experiment, real.manifest, false) != profile::Claim::created) {
    throw profile::Error(experiment.string() + " is in use; name a new folder");
  }
  std::atomic<std::uint32_t> next = 0;
  const auto write_hosts = [&] {
    for (std::uint32_t host = next++; host * ranks_per_host < shape.ranks; host = next++) {
      write_host(real, stacks, shape, experiment, host);
    }
  };
  std::vector<std::future<void>> writers(std::max(1U, std::thread::hardware_concurrency()));
  for (std::future<void>& writer : writers) writer = std::async(write_hosts);
  for (std::future<void>& writer : writers) writer.get();
}

}  // namespace
}  // namespace ov::benchmarks

int main(int argc, char** argv) {
  return ov::benchmarks::run_program(argc, argv, 6,
                                     "Usage: generate-experiment SOURCE FOLDER RANKS THREADS CONTEXTS PEERS",
                                     ov::benchmarks::generate);
}
