// What a set of process files adds up to. Sums of disjoint sets merge, in any order, to the same figures:
// they are integers, and every tie is broken by a file's number. Their size grows with distinct call paths
// plus threads. They refer to one CodeTable, and profile/codec.h can encode them.
#pragma once

#include "analysis/aggregate/mpi/count_sums.h"
#include "analysis/aggregate/occupation.h"
#include "analysis/aggregate/region_sums.h"
#include "analysis/attribute/path_attribution.h"
#include "analysis/instances/instance_sums.h"
#include "analysis/io/io_sums.h"
#include "analysis/memory/memory_sums.h"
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
  // The first three paths hold the user, kernel and blocked time that has no known stack.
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

// An object is a function or a loop. These sums run over the threads that have time in it.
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

struct MetricSums {
  std::string name;
  std::vector<std::uint64_t> by_path;  // Paths past its end have none.

  static void fields(auto& self, auto&& field) {
    field(1, self.name);
    field(2, self.by_path);
  }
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
  bool lacks_mpi_start = false;  // It has MPI, but the moment at which that started is unknown.
  Micros in_mpi_init = 0;
  Micros unplaced_in_startup = 0;  // The main thread's time with no call path, before MPI_Init returned.
  Micros in_regions = 0;           // Wall time, within the window.
  Micros region_waiting = 0;       // The part of that which its mean thread spent waiting.
  std::vector<ThreadSums> threads;
  Micros slice_length = 0;  // Of its timeline.
  bool has_detailed_timeline = false;
  MemorySums memory;
  ProcessIo io;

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
    field(13, self.lacks_mpi_start);
    field(17, self.memory);
    field(14, self.io);
    field(20, self.unplaced_in_startup);
    field(50, self.slice_length);
    field(51, self.has_detailed_timeline);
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
  MpiCountSums mpi_counts;
  InstanceSums instances;
  IoSums io;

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
    field(13, self.mpi_counts);
    field(31, self.instances);
    field(14, self.io);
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
