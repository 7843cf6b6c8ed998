// All that was measured in one process. Times are microseconds; moments count from the start of the process.
#pragma once

#include <optional>
#include <string>

#include "base/losses.h"
#include "profile/cells.h"
#include "profile/event.h"
#include "profile/instances/instances.h"
#include "profile/io/counts.h"
#include "profile/memory/memory.h"
#include "profile/module.h"
#include "profile/mpi/counts.h"
#include "profile/named_frame.h"
#include "profile/python_status.h"
#include "profile/timing.h"

namespace ov::profile {

// A node of the calling-context tree. Its parent always comes earlier in Process::contexts.
struct Context {
  std::uint32_t parent = 0;
  ContextKind kind = ContextKind::root;
  std::uint32_t module = none;  // `none` for generated code, whose address is then the run-time one.
  std::uint64_t address = 0;    // For a region, the same as its Region::address.
  // For ContextKind::named, which has no module and no address.
  std::uint32_t named_frame = none;  // Into Process::named_frames.
  std::uint32_t line = 0;            // The line that was running in it, or 0.

  static void fields(auto& self, auto&& field) {
    field(1, self.parent, Differences{});
    field(2, self.kind);
    field(3, self.module);
    field(4, self.address, Differences{});
    field(5, self.named_frame);
    field(6, self.line);
  }
  bool operator==(const Context&) const = default;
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
  // Order of creation in the process; the main thread is 0. Unlike tid, it is never reused.
  std::uint32_t serial = 0;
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
  Table<Cell> cells;  // Ordered by key.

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
    field(21, self.cells);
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

struct Variable {
  std::string name;
  std::string value;

  static void fields(auto& self, auto&& field) {
    field(1, self.name);
    field(2, self.value);
  }
  bool operator==(const Variable&) const = default;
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
  Micros period = 0;      // Thread time between samples at the start. A cell has its samples' real weights.
  std::vector<Event> events;
  std::optional<Micros> tick;  // The period of the kernel's scheduler tick. Only version 1 lacks it.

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
    field(15, self.tick);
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
  PythonStatus python;
  // CPU time that is in no thread's clock.
  Micros start_cpu = 0;      // In fork, exec and the loader, before sampling began.
  Micros exit_cpu = 0;       // After sampling ended.
  Micros unsampled_cpu = 0;  // In threads that have no record, and in the last moments of those that do.
  // Set where this stands for many short processes, added up. 0 if their number is unknown.
  std::optional<std::uint64_t> merged_processes;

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
    field(30, self.python);
    field(20, self.start_cpu);
    field(21, self.exit_cpu);
    field(22, self.unsampled_cpu);
    field(23, self.merged_processes);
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
  std::vector<NamedFrame> named_frames;
  MpiCounts mpi;
  std::vector<NamedRegion> named_regions;
  std::vector<StepSeries> step_series;
  Memory memory;
  IoCounts io;

  static void fields(auto& self, auto&& field) {
    field(1, self.identity);
    field(2, self.status);
    field(3, self.modules);
    field(4, self.contexts);
    field(5, self.threads);
    field(6, self.regions);
    field(7, self.timeline);
    field(8, self.named_frames);
    field(9, self.named_regions);
    field(10, self.step_series);
    field(12, self.memory);
    field(13, self.mpi);
    field(14, self.io);
  }
  bool operator==(const Process&) const = default;
};

// All of it, whether a thread's clock has it or not.
Micros cpu_time_of(const Process& process);

// Adds a checkpoint. Modules, contexts and named frames are appended, cells are summed, and all else is
// replaced.
void apply(Process& total, Process checkpoint);

}  // namespace ov::profile
