// What a set of process files adds up to. Sums of disjoint sets merge, in any order, to the same figures:
// they are integers, and every tie is broken by a file's number. Their size grows with distinct call paths
// plus threads. They refer to one CodeTable, and profile/codec.h can encode them.
#pragma once

#include "analysis/attribute/path_attribution.h"
#include "profile/process.h"

namespace ov::analysis {

struct PathKey {
  std::uint32_t parent = 0;
  Step step = Step::root;
  std::uint32_t site = none;

  bool operator==(const PathKey&) const = default;
};

// One call path, over all threads. Parents come first. Its amounts are in Sums::metrics.
struct PathSums {
  // The first three paths hold the time that has no caller.
  enum : std::uint32_t { root, unattributed, unplaced };

  PathKey key;
  std::uint64_t samples = 0;
  Micros serial = 0;  // On a CPU, in a main thread outside its OpenMP regions, within its window.

  static void fields(auto& self, auto&& field) {
    field(1, self.key.parent, profile::Differences{});
    field(2, self.key.step);
    field(3, self.key.site);
    field(4, self.samples);
    field(5, self.serial);
  }
};

// A function or a loop, over the threads that have time in it.
struct ObjectSums {
  static constexpr double share_unit = 1e-6;

  std::uint32_t threads = 0;
  Micros max_inclusive = 0;
  Micros max_exclusive = 0;
  Micros process_maxima = 0;      // The sum of each process's largest thread time.
  std::uint64_t squares_low = 0;  // The sum of squared times, in 128 bits.
  std::uint64_t squares_high = 0;
  std::uint64_t shares = 0;  // Of each thread's time.
  std::uint64_t share_squares = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.threads);
    field(2, self.max_inclusive);
    field(3, self.max_exclusive);
    field(4, self.process_maxima);
    field(5, self.squares_low);
    field(6, self.squares_high);
    field(7, self.shares);
    field(8, self.share_squares);
  }

  __uint128_t squares() const { return __uint128_t{squares_high} << 64 | squares_low; }
  void add_squares(__uint128_t more) {
    more += squares();
    squares_low = static_cast<std::uint64_t>(more);
    squares_high = static_cast<std::uint64_t>(more >> 64);
  }
};

// All of MPI (no call), one call (no function), or one call site.
struct MpiKey {
  std::uint32_t call = none;
  std::uint32_t function = none;
  std::uint32_t file = none;
  std::uint32_t line = 0;

  auto operator<=>(const MpiKey&) const = default;
};

// Over the processes that use MPI, which are named by their files' numbers.
struct MpiSums {
  MpiKey key;
  Micros time = 0;
  std::uint64_t samples = 0;
  Micros min = 0;
  Micros max = 0;
  std::uint32_t min_file = none;
  std::uint32_t max_file = none;

  static void fields(auto& self, auto&& field) {
    field(1, self.key.call);
    field(2, self.key.function);
    field(3, self.key.file);
    field(4, self.key.line);
    field(5, self.time);
    field(6, self.samples);
    field(7, self.min);
    field(8, self.max);
    field(9, self.min_file);
    field(10, self.max_file);
  }
};

// The process in which the work of a region's threads differs most.
struct UnevenTeamSums {
  std::uint32_t file = none;
  std::uint32_t busiest = 0;  // OpenMP thread numbers.
  std::uint32_t least_busy = 0;
  Micros most_work = 0;
  Micros least_work = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.file);
    field(2, self.busiest);
    field(3, self.least_busy);
    field(4, self.most_work);
    field(5, self.least_work);
  }

  auto order() const { return std::tuple(most_work - least_work, ~file, busiest, least_busy, most_work); }
};

// An outermost OpenMP region. Each figure is summed over the processes that ran it.
struct RegionSums {
  std::uint32_t site = 0;
  std::uint32_t processes = 0;
  std::uint32_t max_team = 0;
  std::uint64_t count = 0;
  std::uint64_t samples = 0;
  Micros wall = 0;
  Micros team_wall = 0;
  Micros lifetime = 0;
  Micros work = 0;
  Micros longest_work = 0;  // Of any one thread.
  Micros mean_work = 0;
  Micros noise = 0;  // How far the longest may exceed the mean by chance.
  std::vector<Micros> thread_work;
  UnevenTeamSums most_uneven;

  static void fields(auto& self, auto&& field) {
    field(1, self.site);
    field(2, self.processes);
    field(3, self.max_team);
    field(4, self.count);
    field(5, self.samples);
    field(6, self.wall);
    field(7, self.team_wall);
    field(8, self.lifetime);
    field(9, self.work);
    field(10, self.longest_work);
    field(11, self.mean_work);
    field(12, self.noise);
    field(13, self.thread_work);
    field(14, self.most_uneven);
  }
};

struct MetricSums {
  std::string name;
  std::vector<std::uint64_t> by_path;  // Paths past its end have none.

  static void fields(auto& self, auto&& field) {
    field(1, self.name);
    field(2, self.by_path);
  }
};

// What a thread did within the window of the efficiencies. Preempted time is spread over the first six.
struct Occupation {
  Micros compute = 0;
  Micros kernel = 0;        // Outside MPI, OpenMP and I/O.
  Micros unattributed = 0;  // Kernel time with no caller.
  Micros lost = 0;          // User time with no stack, as when its samples were lost.
  Micros io = 0;            // On a CPU.
  Micros mpi = 0;           // On a CPU or blocked.
  Micros blocked_io = 0;
  Micros asleep = 0;    // In a known call, outside MPI, OpenMP and I/O.
  Micros unplaced = 0;  // Blocked with no caller.
  Micros serial = 0;    // The part of compute, kernel and io that is outside every region.
  Micros cpu = 0;
  Micros preempted = 0;       // Ready to run with no CPU, so also in sched_yield.
  Micros yielded = 0;         // The part of `preempted` in sched_yield.
  Micros kernel_in_io = 0;    // The CPU time of `io` that was in the kernel.
  Micros start_and_exit = 0;  // The part of `kernel` that went to starting and ending processes.

  static void fields(auto& self, auto&& field) {
    field(1, self.compute);
    field(2, self.kernel);
    field(3, self.unattributed);
    field(4, self.io);
    field(5, self.mpi);
    field(6, self.blocked_io);
    field(7, self.asleep);
    field(8, self.unplaced);
    field(9, self.serial);
    field(10, self.cpu);
    field(11, self.preempted);
    field(20, self.yielded);
    field(21, self.kernel_in_io);
    field(12, self.lost);
    field(25, self.start_and_exit);
  }

  Micros useful() const { return compute + kernel + unattributed + lost + io + blocked_io; }
};

struct ThreadSums {
  profile::Thread facts;  // Without its cells, and without an affinity that is the previous thread's.
  bool same_affinity = false;
  bool worker = false;
  std::uint64_t samples = 0;
  Occupation window;
  CategoryTimes categories;
  Amounts amounts;  // Of metric_kinds, then of its process's Identity::events.

  static void fields(auto& self, auto&& field) {
    field(1, self.facts);
    field(2, self.same_affinity);
    field(3, self.worker);
    field(4, self.samples);
    field(5, self.window);
    field(6, self.categories);
    field(7, self.amounts);
  }
};

// Processes that were not sampled, or are outside the scope, are here too, with no threads: they decide
// ranks, worlds and clocks.
struct ProcessSums {
  std::uint32_t file = 0;
  profile::Identity identity;
  profile::Status status;
  Micros cpu = 0;
  bool uses_mpi = false;
  Micros in_mpi_init = 0;
  Micros in_regions = 0;      // Wall time, within the window.
  Micros region_waiting = 0;  // The part of that which its mean thread spent waiting.
  std::vector<ThreadSums> threads;

  static void fields(auto& self, auto&& field) {
    field(1, self.file);
    field(2, self.identity);
    field(3, self.status);
    field(4, self.cpu);
    field(5, self.uses_mpi);
    field(6, self.in_mpi_init);
    field(7, self.in_regions);
    field(8, self.region_waiting);
    field(9, self.threads);
  }

  bool counts_in_mpi() const { return uses_mpi && !threads.empty(); }
};

struct ModuleAddresses {
  profile::Module module;
  std::vector<std::uint64_t> addresses;  // Ascending.

  static void fields(auto& self, auto&& field) {
    field(1, self.module);
    field(2, self.addresses);
  }
};

// What the code table lacks.
struct Unnamed {
  std::vector<ModuleAddresses> modules;
  std::vector<profile::NamedLine> named_lines;

  static void fields(auto& self, auto&& field) {
    field(1, self.modules);
    field(2, self.named_lines);
  }

  bool empty() const { return modules.empty() && named_lines.empty(); }
};

struct Sums {
  profile::Table<PathSums> paths;
  // The code table's functions, then its loops, then its functions with the runtimes folded.
  profile::Table<ObjectSums> objects;
  profile::Table<MpiSums> mpi;  // The first is all of MPI.
  std::vector<RegionSums> regions;
  std::vector<MetricSums> metrics;  // All of metric_kinds in their order, then the events.
  std::vector<ProcessSums> processes;
  std::vector<std::uint64_t> handler_histogram;
  Unnamed unnamed;
  std::vector<std::string> warnings;
  std::uint64_t unread = 0;  // Files that could not be opened.

  static void fields(auto& self, auto&& field) {
    field(1, self.paths);
    field(2, self.objects);
    field(3, self.mpi);
    field(4, self.regions);
    field(5, self.metrics);
    field(6, self.processes);
    field(7, self.handler_histogram);
    field(8, self.unnamed);
    field(9, self.warnings);
    field(10, self.unread);
  }

  std::uint64_t amount(std::size_t path, Metric metric) const {
    const std::vector<std::uint64_t>& by_path = metrics[index(metric)].by_path;
    return path < by_path.size() ? by_path[path] : 0;
  }
  Micros time(std::size_t path, Clock clock) const {
    return amount(path, Metric::user) + amount(path, Metric::kernel) +
           (clock == Clock::wall ? amount(path, Metric::blocked) : 0);
  }
};

}  // namespace ov::analysis
