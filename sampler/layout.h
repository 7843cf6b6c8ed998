// The memory that a profiled process shares with its host's collector.
//
//   Header | text | modules | regions | nodes | MPI's handles | names | named regions | steps | MPI's rows
//   | files | slot 0 | slot 1 | ...
//
// The process appends to the tables. Each running thread has a slot, with a log of samples that name
// nodes of the tree; the collector empties the logs. The file is sparse, so only what is used takes memory.
#pragma once

#include <linux/perf_event.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/kinds.h"
#include "base/losses.h"
#include "sampler/instances/layout.h"
#include "sampler/mpi/layout.h"
#include "sampler/now/layout.h"
#include "sampler/pauses.h"
#include "sampler/process_clocks.h"
#include "sampler/python/status.h"

namespace ov::sampler {

inline constexpr std::uint32_t layout_version = 2;
inline constexpr std::size_t slot_alignment = 65536;  // The largest page size.

// A location in the code, in one word: its kind, a module, and an address in that module's file.
class CodeLocation {
 public:
  static constexpr std::uint32_t no_module = 0x3fff;
  static constexpr std::uint32_t named_module = 0x3ffe;  // The address is a NamedPosition.

  CodeLocation() = default;
  CodeLocation(ContextKind kind, std::uint32_t module, std::uint64_t address)
      : bits_(std::uint64_t{static_cast<std::uint8_t>(kind)} << 62 | std::uint64_t{module} << 48 |
              (address & address_mask)) {}

  ContextKind kind() const { return static_cast<ContextKind>(bits_ >> 62); }
  std::uint32_t module() const { return bits_ >> 48 & no_module; }
  std::uint64_t address() const { return bits_ & address_mask; }
  std::uint64_t bits() const { return bits_; }
  bool is_named_region() const { return kind() == ContextKind::region && module() == named_module; }
  bool operator==(const CodeLocation&) const = default;

 private:
  static constexpr std::uint64_t address_mask = (std::uint64_t{1} << 48) - 1;
  std::uint64_t bits_;
};

// Node 0 is the root. A node's children form a binary trie on the hash of their locations.
struct Node {
  CodeLocation location;
  std::uint32_t function_offset;  // How far into its function the location is.
  std::uint32_t parent;
  std::atomic<std::uint32_t> child;
  std::atomic<std::uint32_t> sibling[2];
};

// Bytes in the text table. A list is strings that each end in a zero byte.
struct Text {
  std::uint32_t offset;
  std::uint32_t size;
};

struct ModuleRecord {
  Text path;
  Text build_id;
  std::uint64_t mapped_at;  // 0 once it has been unloaded.
  ModuleRole role;
};

struct RegionRecord {
  CodeLocation location;
  Phase phase;
  bool nested;
  std::atomic<std::uint32_t> max_team;
  std::atomic<std::uint64_t> count;
  std::atomic<Nanos> wall;
  std::atomic<Nanos> team_wall;
  // A run that has not closed, and never will if the job is killed: its start by Pauses::clock, and its team.
  std::atomic<Nanos> open_since;
  std::atomic<std::uint32_t> open_team;  // 0 if there is none.
};

inline constexpr Nanos unknown_time = ~Nanos{0};

// Clocks are as the kernel gives them; the `_before` fields hold what they read when sampling began.
struct ThreadFacts {
  std::uint32_t serial;
  std::uint32_t tid;
  std::uint32_t entry_node;
  std::int32_t omp_thread;  // -1 for none.
  bool in_openmp;
  bool sees_switches;  // Whether migrations and the two maxima are measured.
  Engine engine;
  std::uint32_t last_cpu;
  Nanos start, end;
  Nanos paused_before, paused;  // Pauses::total() at the start and at the end.
  Nanos cpu_before, cpu, cpu_in_pauses, cpu_at_last_move;
  Nanos ticked_user, ticked_system;  // As the scheduler's tick counted them, outside pauses.
  Nanos preempted_before, preempted;
  Nanos yielded;  // The part of `preempted` that the thread asked for. It counts as blocked.
  std::uint64_t migrations;
  Nanos max_same_cpu, max_between_switches;
  char name[16];
  std::uint64_t affinity[64];  // Last, so that the words a host doesn't need can be left out of the log.
};

struct Slot {
  static constexpr std::size_t histogram_size = 112;

  std::atomic<std::uint32_t> owner;  // The serial of the running thread plus 1, or 0. Guards `facts`.
  ThreadFacts facts;
  std::uint64_t handler_histogram[histogram_size];  // As profile::Status has it.
  Nanos handler_time;
  std::atomic<std::uint64_t> head;
  alignas(64) CallState call;
  alignas(64) std::atomic<std::uint64_t> tail;

  std::uint64_t* log() { return reinterpret_cast<std::uint64_t*>(this + 1); }  // See sampler/log.h.
};

struct Geometry {
  std::uint32_t text_bytes, modules, regions, nodes, log_words, slots;
  std::uint32_t name_bytes, mpi_rows;
  std::uint32_t named_region_rows, step_rows;
  std::uint32_t io_entries;  // See sampler/io/layout.h.

  static constexpr std::uint32_t most_io_entries = 1 << 17;
  static constexpr std::size_t io_entry_size = 64;

  bool operator==(const Geometry&) const = default;

  std::size_t text_offset() const;
  std::size_t modules_offset() const { return text_offset() + text_bytes; }
  std::size_t regions_offset() const { return modules_offset() + modules * sizeof(ModuleRecord); }
  std::size_t nodes_offset() const { return regions_offset() + regions * sizeof(RegionRecord); }
  std::size_t mpi_handles_offset() const { return nodes_offset() + nodes * sizeof(Node); }
  std::size_t names_offset() const { return mpi_handles_offset() + sizeof(MpiHandles); }
  std::size_t named_region_rows_offset() const { return (names_offset() + name_bytes + 63) / 64 * 64; }
  std::size_t step_rows_offset() const {
    return named_region_rows_offset() + named_region_rows * sizeof(NamedRegionRow);
  }
  std::size_t mpi_rows_offset() const { return aligned(step_rows_offset() + step_rows * sizeof(StepRow)); }
  std::size_t io_entries_offset() const { return mpi_rows_offset() + mpi_rows * sizeof(mpi::Row); }
  std::size_t tables_size() const { return aligned(io_entries_offset() + io_entries * io_entry_size); }
  std::size_t slot_size() const { return aligned(sizeof(Slot) + log_words * sizeof(std::uint64_t)); }
  std::size_t file_size() const { return tables_size() + slots * slot_size(); }

  // How many slots to map at once, when `mapped` have been. Past a thousand threads they come in batches,
  // since the kernel limits a process's mappings (vm.max_map_count) and the application needs two for each
  // thread.
  std::uint32_t slots_to_map(std::uint32_t mapped) const {
    return std::min(mapped < 1024 ? 1U : 128U, slots - mapped);
  }

  static std::size_t aligned(std::size_t size) { return (size + slot_alignment - 1) & ~(slot_alignment - 1); }
};

// One of the events that count what the user named. A hybrid processor needs one for each kind of core.
struct EventSource {
  std::uint32_t event;
  // Its size grows with the kernel's headers, and the library may be built against older ones than the
  // collector.
  union {
    perf_event_attr attributes;
    std::uint64_t room[24];
  };
};

// The collector's answer to a new process. Until it is ready, threads sample on the timer alone.
struct SamplingConfig {
  static constexpr std::size_t max_sources = 16;
  // Faster than this, interrupts would leave a virtual machine no time for the program.
  static constexpr Nanos shortest_period = 50'000;

  std::atomic<std::uint32_t> ready;
  Engine engine;
  Nanos period;
  Nanos clock_offset;                // That of the time namespace, which perf's timestamps lack.
  std::uint32_t spare_locked_pages;  // What perf may lock beyond the process's own limit.
  std::uint32_t source_count;
  EventSource sources[max_sources];
};

enum class Life : std::uint32_t { running, replacing, exited };
// How far the collector is with a process that has exited. After its samples are saved, the last process
// waits for the names: longer if its binaries may be out of the report's reach.
enum class ExitStage : std::uint32_t { none, saved, saved_from_local_binary, done };

struct Header {
  std::uint32_t version;
  Geometry geometry;

  // Written once, before the collector hears of the process.
  std::uint32_t pid, parent_pid;
  std::uint64_t job, world;
  std::int32_t rank, world_size;
  bool sampled, replace_folder;
  Engine wanted_engine;  // `none` leaves the choice to the collector.
  Nanos wanted_period;
  bool is_rate_fixed;  // See FallingRate.
  Nanos start, start_unix;
  Text host, executable, directory, command, environment, folder, events, presets, sample_ranks;

  // Written by the process as it runs.
  Nanos new_maps_time, reach_collector_time, start_sampling_time, stop_sampling_time;
  std::atomic<Life> life;
  // It is waiting at exit, and still has its standard error. Whoever clears this first decides whether it
  // prints `message`: the collector, once it has written that; or the process, as it stops waiting.
  std::atomic<bool> takes_message;
  std::atomic<Phase> phase;
  std::atomic<Nanos> end, mpi_init, mpi_finalize;  // 0 until they happen.
  Pauses pauses;
  std::atomic<Nanos> paused_at_mpi_init, paused_at_mpi_finalize;
  // MPI's own, stored before mpi_init. The size is 0 if they are unknown.
  std::atomic<std::int32_t> mpi_rank, mpi_size;
  std::atomic<std::uint32_t> mpi_rows_used;
  std::uint8_t has_linked_mpi;  // Not 0 if MPI is part of the executable.
  std::atomic<std::uint32_t> text_used, modules_used, regions_used, nodes_used, slots_used;
  std::atomic<std::uint32_t> name_units_used, first_name;
  std::atomic<std::uint32_t> named_region_rows_used, step_rows_used;
  std::atomic<std::uint32_t> io_entries_used;
  std::uint8_t counts_io;  // Not 0 if calls on files are counted.
  python::SharedStatus python;
  std::atomic<std::uint64_t> losses[loss_kinds.size()];

  // Written by the collector.
  alignas(64) std::atomic<bool> stopped;  // It can't go on, so samples are useless.
  std::atomic<bool> awaited;              // This process should wait for it at exit, even with no samples.
  std::atomic<bool> is_reporter;          // If the collector is lost, this is the one process that says so.
  std::atomic<std::uint32_t> register_level;  // See RegisterLog.
  std::atomic<std::uint64_t> memory_alarm;    // The thread that sees this peak clears it, and wakes us.
  std::uint32_t collector_pid;
  std::atomic<ExitStage> exit_stage;
  char message[1024];  // For the process to print as it exits.
  SamplingConfig config;

  ProcessClocks clocks;  // Written by the process.
};

inline std::size_t Geometry::text_offset() const {
  return sizeof(Header);
}

// Maps the `size` bytes of the shared file that follow those mapped up to `end`, without a descriptor: mremap
// copies a shared mapping when its old size is 0. The result is preceded by a copy of the last `page` bytes.
inline char* map_following(char* end, std::size_t size, std::size_t page) {
  void* const copy = ::mremap(end - page, 0, page + size, MREMAP_MAYMOVE);
  return copy == MAP_FAILED ? nullptr : static_cast<char*>(copy) + page;
}

}  // namespace ov::sampler
