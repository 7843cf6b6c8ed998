// All that was measured in one process. Times are microseconds; moments count from the start of the process.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "base/losses.h"
#include "profile/event.h"
#include "profile/module.h"
#include "profile/schema.h"

namespace ov::profile {

// A node of the calling-context tree. Its parent always comes earlier in Process::contexts.
struct Context {
  std::uint32_t parent = 0;
  ContextKind kind = ContextKind::root;
  std::uint32_t module = none;  // `none` for generated code, whose address is then the run-time one.
  std::uint64_t address = 0;    // For a region, the same as its Region::address.

  static void fields(auto& self, auto&& field) {
    field(1, self.parent, Differences{});
    field(2, self.kind);
    field(3, self.module);
    field(4, self.address, Differences{});
  }
  bool operator==(const Context&) const = default;
};

// One thread's time with exactly this stack. Kernel and blocked time stand under the context's frame.
struct Cell {
  std::uint32_t context = 0;
  Phase phase = Phase::startup;
  std::uint64_t samples = 0;
  Micros user = 0;
  Micros kernel = 0;
  Micros blocked = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.context, Differences{});
    field(2, self.phase);
    field(3, self.samples);
    field(4, self.user);
    field(5, self.kernel);
    field(6, self.blocked);
  }
  bool operator==(const Cell&) const = default;

  std::uint64_t key() const { return std::uint64_t{context} << 32 | static_cast<std::uint8_t>(phase); }
  void add(const Cell& other) {
    samples += other.samples;
    user += other.user;
    kernel += other.kernel;
    blocked += other.blocked;
  }
};

struct EventCell {
  std::uint32_t context = 0;
  std::uint32_t event = 0;  // Into Identity::events.
  std::uint64_t count = 0;  // Already scaled for multiplexing.

  static void fields(auto& self, auto&& field) {
    field(1, self.context, Differences{});
    field(2, self.event);
    field(3, self.count);
  }
  bool operator==(const EventCell&) const = default;

  std::uint64_t key() const { return std::uint64_t{context} << 32 | event; }
  void add(const EventCell& other) { count += other.count; }
};

// Time that a thread was seen to spend on one CPU, which is named by the kernel's number.
struct CpuUse {
  std::uint32_t cpu = 0;
  Micros time = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.cpu);
    field(2, self.time);
  }
  bool operator==(const CpuUse&) const = default;
};

struct Thread {
  std::uint32_t serial =
      0;  // Order of creation in the process; the main thread is 0. Unlike tid, never reused.
  std::uint32_t tid = 0;
  std::string name;
  std::optional<std::uint32_t> omp_thread;  // Its number in an outermost team.
  bool in_openmp = false;  // Also true for a member of nested teams only, which has no number.
  Engine engine = Engine::none;
  std::uint32_t entry = 0;  // A context for the function that the thread was started in.
  Micros start = 0;
  Micros end = 0;     // For a thread that has not ended, when it was last seen.
  Micros paused = 0;  // The part of its life with sampling off. Every other time leaves that part out.
  Micros cpu = 0;     // Its CPU clock.
  std::optional<Micros> ticked_user;  // The part of `cpu` that the kernel's tick found in user mode.
  std::optional<Micros> preempted;
  std::optional<std::uint64_t> migrations;
  std::optional<Micros> max_same_cpu;
  std::optional<Micros> max_between_switches;
  std::vector<std::uint32_t> affinity;  // The CPUs it may run on, as last seen. Empty if unknown.
  Table<CpuUse> cpus;
  Table<Cell> cells;             // Ordered by context and phase.
  Table<EventCell> event_cells;  // Ordered by context and event.

  static void fields(auto& self, auto&& field) {
    field(1, self.serial);
    field(2, self.tid);
    field(3, self.name);
    field(4, self.omp_thread);
    field(5, self.in_openmp);
    field(6, self.engine);
    field(7, self.entry);
    field(8, self.start);
    field(9, self.end);
    field(10, self.paused);
    field(11, self.cpu);
    field(12, self.ticked_user);
    field(13, self.preempted);
    field(14, self.migrations);
    field(15, self.max_same_cpu);
    field(16, self.max_between_switches);
    field(17, self.affinity);
    field(18, self.cpus);
    field(19, self.cells);
    field(20, self.event_cells);
  }
  bool operator==(const Thread&) const = default;

  Micros elapsed() const { return end > start + paused ? end - start - paused : 0; }
};

// Every run of one OpenMP parallel construct in one phase, timed by the thread that opened it.
struct Region {
  std::uint32_t module = none;
  std::uint64_t address = 0;  // The outlined body under libgomp; the call that opens it under libomp.
  Phase phase = Phase::startup;
  bool nested = false;  // Opened inside another region.
  std::uint64_t count = 0;
  Micros wall = 0;
  Micros team_wall = 0;  // The sum of each run's wall time times the size of its team.
  std::uint32_t max_team = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.module);
    field(2, self.address);
    field(3, self.phase);
    field(4, self.nested);
    field(5, self.count);
    field(6, self.wall);
    field(7, self.team_wall);
    field(8, self.max_team);
  }
  bool operator==(const Region&) const = default;
};

// All threads' time in one slice, by call path and function: `context` is some instruction of that function.
struct TimelineCell {
  std::uint32_t context = 0;
  std::uint32_t slice = 0;
  Micros user = 0;
  Micros kernel = 0;
  Micros blocked = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.context, Differences{});
    field(2, self.slice, Differences{});
    field(3, self.user);
    field(4, self.kernel);
    field(5, self.blocked);
  }
  bool operator==(const TimelineCell&) const = default;

  std::uint64_t key() const { return std::uint64_t{context} << 32 | slice; }
  void add(const TimelineCell& other) {
    user += other.user;
    kernel += other.kernel;
    blocked += other.blocked;
  }
};

// Slice i covers [i, i + 1) * slice_length. Its times are the samples' own, not settled against the clocks.
struct Timeline {
  static constexpr std::uint32_t max_slices = 64;
  static constexpr Micros first_slice_length = 16'000;

  Micros slice_length = first_slice_length;  // Doubles whenever the slices run out.
  Table<TimelineCell> cells;                 // Ordered by context and slice.

  static void fields(auto& self, auto&& field) {
    field(1, self.slice_length);
    field(2, self.cells);
  }
  bool operator==(const Timeline&) const = default;

  // Merges slices in pairs until they are at least this long.
  void coarsen(Micros length);
};

struct Variable {
  std::string name;
  std::string value;

  static void fields(auto& self, auto&& field) {
    field(1, self.name);
    field(2, self.value);
  }
  bool operator==(const Variable&) const = default;
};

// One step of our own work. A phase in capitals contains the application's run.
struct Timing {
  std::string block;
  std::string phase;
  Micros time = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.block);
    field(2, self.phase);
    field(3, self.time);
  }
  bool operator==(const Timing&) const = default;
};

// What is known of a process when it starts.
struct Identity {
  std::string host;
  std::uint32_t pid = 0;  // As the process sees it.
  std::uint32_t parent_pid = 0;
  std::string executable;
  std::vector<std::string> command;
  std::string directory;
  std::vector<Variable> environment;  // Only the variables that describe the run.
  // One launch (an mpirun, a job step, a spawn) is one world; 0 outside any. Wrapper scripts and children
  // carry the world and rank of the rank they belong to: Status::mpi_init tells the one that used MPI.
  std::uint64_t world = 0;
  std::optional<std::uint32_t> rank;
  std::optional<std::uint32_t> world_size;
  bool sampled = true;    // False for a rank that --sample-ranks left out.
  Micros start_unix = 0;  // By this host's clock, which may differ from other hosts'.
  Micros period = 0;      // Thread time between samples, as the perf engines take them.
  std::vector<Event> events;

  static void fields(auto& self, auto&& field) {
    field(1, self.host);
    field(2, self.pid);
    field(3, self.parent_pid);
    field(4, self.executable);
    field(5, self.command);
    field(6, self.directory);
    field(7, self.environment);
    field(8, self.world);
    field(9, self.rank);
    field(10, self.world_size);
    field(11, self.sampled);
    field(12, self.start_unix);
    field(13, self.period);
    field(14, self.events);
  }
  bool operator==(const Identity&) const = default;
};

enum class ProcessState : std::uint8_t {
  running,   // At the last checkpoint: it still runs, or was killed together with its collector.
  exited,    // By exit or _exit.
  replaced,  // By exec.
  died,      // By a signal. Its profile is whole.
};

// What changes while a process runs.
struct Status {
  ProcessState state = ProcessState::running;
  Micros end = 0;                      // For a running process, the last checkpoint.
  std::optional<Micros> mpi_init;      // When MPI_Init returned.
  std::optional<Micros> mpi_finalize;  // When MPI_Finalize was called.
  Micros paused = 0;                   // Wall time with sampling off, by --delay or by the program.
  Micros paused_in_main = 0;           // The part of that in Phase::main.
  std::optional<std::uint64_t> peak_rss_bytes;
  std::optional<std::uint64_t> minor_faults;
  std::optional<std::uint64_t> major_faults;
  std::optional<std::uint64_t> bytes_read;
  std::optional<std::uint64_t> bytes_written;
  std::vector<std::uint64_t> losses;  // Counts, indexed by Loss. Those past its end are 0.
  // Calls of the signal handler by duration: bucket i holds those from 2^(i/4) up to 2^((i+1)/4) nanoseconds.
  std::vector<std::uint64_t> handler_histogram;
  std::uint64_t handler_ns = 0;
  std::vector<Timing> timings;

  static void fields(auto& self, auto&& field) {
    field(1, self.state);
    field(2, self.end);
    field(3, self.mpi_init);
    field(4, self.mpi_finalize);
    field(5, self.paused);
    field(6, self.paused_in_main);
    field(7, self.peak_rss_bytes);
    field(8, self.minor_faults);
    field(9, self.major_faults);
    field(10, self.bytes_read);
    field(11, self.bytes_written);
    field(12, self.losses);
    field(13, self.handler_histogram);
    field(14, self.handler_ns);
    field(15, self.timings);
  }
  bool operator==(const Status&) const = default;
};

// A snapshot of a process, or a checkpoint: what happened since the one before.
struct Process {
  Identity identity;  // Empty in a checkpoint, unless it changed.
  Status status;
  std::vector<Module> modules;
  Table<Context> contexts;
  std::vector<Thread> threads;  // Ordered by serial.
  Table<Region> regions;
  Timeline timeline;

  static void fields(auto& self, auto&& field) {
    field(1, self.identity);
    field(2, self.status);
    field(3, self.modules);
    field(4, self.contexts);
    field(5, self.threads);
    field(6, self.regions);
    field(7, self.timeline);
  }
  bool operator==(const Process&) const = default;
};

// Orders a table of cells, and sums those with the same key. The first `ordered` are in order already.
template <class Row>
void combine(Table<Row>& cells, std::size_t ordered = 0) {
  const auto before = [](const Row& a, const Row& b) { return a.key() < b.key(); };
  std::sort(cells.begin() + ordered, cells.end(), before);
  std::inplace_merge(cells.begin(), cells.begin() + ordered, cells.end(), before);
  std::size_t kept = 0;
  for (const Row& cell : cells) {
    if (kept > 0 && cells[kept - 1].key() == cell.key()) {
      cells[kept - 1].add(cell);
    } else {
      cells[kept++] = cell;
    }
  }
  cells.resize(kept);
}

// Adds a checkpoint. Modules and contexts are appended, cells are summed, and all else is replaced.
void apply(Process& total, Process checkpoint);

// Makes each thread's cells add up to its clocks: user + kernel to Thread::cpu, and blocked to what is left
// of its elapsed time after `cpu` and `preempted` (where that is known). Kernel and blocked time that no
// sample placed goes to the root context. Files hold raw cells; every reader settles them before it adds them
// up.
void settle(Process& process);
// After that, scales the timeline to the same totals. Kernel time that no sample placed is spread as the CPU
// time is. Blocked time that no call explains is left out, since nothing says when it was.
void settle_timeline(Process& process);

}  // namespace ov::profile
