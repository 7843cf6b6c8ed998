// Where the workers' wall time went, within the window of the efficiencies. The verdict and most findings
// rest on these figures, and none of them depends on Model::clock.
#pragma once

#include "analysis/model/machine.h"
#include "analysis/model/parallel.h"
#include "base/io.h"

namespace ov::analysis {

// One thread's time. Unlike in the efficiencies, waiting for a CPU is not spread over the other parts.
struct ThreadTime {
  std::uint32_t thread = 0;  // Into Model::threads.
  Micros cpu = 0;            // All of its time on a CPU.
  // On a CPU, outside MPI and the OpenMP runtime, with a known call path.
  Micros computing = 0;
  Micros kernel = 0;  // Under I/O calls too.
  Micros io = 0;      // In user mode.
  // Blocked outside MPI and the OpenMP runtime, in a known call.
  Micros blocked_io = 0;
  Micros asleep = 0;
  // Ready to run, with no CPU.
  Micros preempted = 0;
  Micros yielded = 0;  // In sched_yield, which gives up the CPU only if another thread wants it.
  // On a CPU or blocked, with no known call path.
  Micros unplaced = 0;
  // Parts of `kernel` and of `blocked_io`.
  Micros kernel_in_io = 0;
  Micros blocked_on_storage = 0;

  Micros working() const { return computing + kernel + io + blocked_io; }
  Micros without_cpu() const { return preempted + yielded; }
};

// A process that counts in the efficiencies: a rank or, with no ranks, one that did a real share of the work.
struct ProcessTime {
  std::uint32_t process = 0;  // Into Model::processes.
  std::uint32_t size = 0;     // The most workers that were alive at once.
  Range workers;              // Into Workers::threads. The first is the oldest.
  Range helpers;
  Micros window = 0;
  Micros outside_mpi = 0;     // As in the efficiencies.
  Micros own_time = 0;        // That, less the wait for a CPU within it.
  Micros shared_sleep = 0;    // The sleep that all workers have. That of only some is a wait for the others.
  bool main_joins = false;    // The first worker starts the others, and sleeps until they end.
  Micros in_regions = 0;      // Wall time in OpenMP regions.
  Micros region_waiting = 0;  // The part of that which the mean thread spent waiting for the others.
  Micros serial = 0;          // The main thread's CPU time outside regions and MPI.
  std::optional<Micros> startup;      // Until MPI_Init returned, less pauses.
  std::optional<Micros> before_init;  // The part of that before MPI_Init was called.
};

// The processes that wait for one another: the ranks of a launch, or one process that is no rank.
struct LaunchTime {
  std::uint32_t world = none;  // Into Model::worlds.
  bool uses_mpi = false;
  Micros window = 0;
  Range processes;            // Into Workers::processes, as are the next two.
  std::uint32_t busiest = 0;  // By ProcessTime::own_time.
  std::uint32_t least_busy = 0;
  double mean_own_time = 0;  // Each process weighs as much as it has workers.
  Micros least_in_mpi = 0;   // The window less the largest ProcessTime::outside_mpi.
  // The function whose time differs most between the ranks, if it explains a quarter of their difference.
  std::uint32_t uneven_function = none;
};

// The file that a call was blocked on.
struct WaitedFile {
  std::string path;  // As in IoFile, but of one process.
  io::FileKind kind{};
  io::Operation operation{};
};

// A line of the application, with the library function that it called to enter the kernel.
struct KernelEntry {
  SourceLocation location;      // Its function is `none` for a call path with no application code.
  std::uint32_t callee = none;  // `none` if the line's own instruction entered the kernel.
  Category category = Category::system;
  bool touches_memory = false;  // It allocates, frees or uses memory, so its kernel time is for page tables.
  Micros time = 0;
  double pct = 0;  // Of all the entries in its list.
  std::optional<WaitedFile> file;
};

// Where one worker had one kind of time. It is the worker that lost most to that kind.
struct KernelEntries {
  std::uint32_t thread = none;       // Into Workers::threads.
  std::vector<KernelEntry> entries;  // Longest first.
};

// Busy workers that are bound to fewer cores than they number, on a host that has idle cores.
struct CrowdedCpus {
  std::uint32_t host = 0;
  std::uint32_t affinity = 0;  // Into Host::affinities.
  std::uint32_t workers = 0;
  std::uint32_t idle_cores = 0;
  bool share_cpus = false;               // Otherwise each has a hardware thread, but they share cores.
  std::vector<std::uint32_t> processes;  // Into Model::processes, ascending.
};

struct HostLoad {
  std::uint32_t workers = 0;          // The most at once, in ranks and busy processes.
  std::optional<std::uint32_t> cpus;  // That the job may use.
};

// The parts of the workers' time, which add up to workers times window.
enum class TimePart : std::uint8_t {
  compute,
  mpi,
  other_threads,
  io,
  kernel,  // Outside I/O calls.
  without_cpu,
  sleep,
  other_process,
  process_start,  // And exit.
  unplaced_cpu,
  unplaced_blocked,
};

inline constexpr std::size_t time_part_count = 11;

struct Workers {
  std::vector<LaunchTime> launches;
  std::vector<ProcessTime> processes;
  std::vector<ThreadTime> threads;
  double total = 0;  // Of all workers.
  std::array<double, time_part_count> parts_pct{};
  KernelEntries in_kernel;
  KernelEntries in_io;  // Blocked.
  KernelEntries asleep;
  std::vector<HostLoad> hosts;  // Parallel to Model::hosts.
  std::vector<CrowdedCpus> crowded;

  double pct(TimePart part) const { return parts_pct[static_cast<std::size_t>(part)]; }
};

}  // namespace ov::analysis
