// Where the threads of one collector's processes were when it last looked. Moments count from a process's
// start.
#pragma once

#include <filesystem>

#include "base/descriptor.h"
#include "base/now.h"
#include "profile/process.h"

namespace ov::profile {

struct NowThread {
  std::uint32_t tid = 0;
  std::uint32_t omp_thread = none;
  ThreadState state = ThreadState::running;
  std::uint32_t context = 0;  // Into Now::code. 0 if its stack is unknown.
  Micros since = 0;           // When it entered its call, or else its state.
  bool is_in_call = false;    // Also true of a running thread that spins in a wrapped call.
  bool is_busy = false;       // It has lately used a good part of a CPU.
  std::uint32_t holder = 0;   // The thread that held the mutex which it waits for, or 0.
  bool has_requests = false;  // Its operations are those of requests, of which some may be complete.
  std::uint32_t unknown_requests = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.tid, Differences{});
    field(2, self.omp_thread);
    field(3, self.state);
    field(4, self.context);
    field(5, self.since);
    field(6, self.is_in_call);
    field(7, self.is_busy);
    field(8, self.holder);
    field(9, self.has_requests);
    field(10, self.unknown_requests);
  }
  bool operator==(const NowThread&) const = default;
};

// Every sample of a running thread since this moment had the outermost `depth` frames of its stack.
struct FrameAge {
  std::uint32_t thread = 0;  // Into NowProcess::threads.
  std::uint32_t depth = 0;
  Micros since = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.thread, Differences{});
    field(2, self.depth);
    field(3, self.since);
  }
  bool operator==(const FrameAge&) const = default;
};

// The ids of communicators. Any other is the same in all members of one communicator.
inline constexpr std::uint64_t unknown_communicator = 0, world_communicator = 1;

struct NowOperation {
  std::uint32_t thread = 0;  // Into NowProcess::threads.
  OperationKind kind = OperationKind::none;
  std::uint64_t communicator = unknown_communicator;
  std::uint32_t peer = none;  // A rank in the communicator: `none` for any source, or for no root.
  std::uint32_t tag = none;   // `none` for any tag.
  std::uint32_t context = 0;  // The call that began it.

  static void fields(auto& self, auto&& field) {
    field(1, self.thread, Differences{});
    field(2, self.kind);
    field(3, self.communicator);
    field(4, self.peer);
    field(5, self.tag);
    field(6, self.context);
  }
  bool operator==(const NowOperation&) const = default;
};

struct Membership {
  std::uint64_t communicator = unknown_communicator;
  std::uint32_t rank = 0;
  std::uint32_t size = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.communicator);
    field(2, self.rank);
    field(3, self.size);
  }
  bool operator==(const Membership&) const = default;
};

struct NowProcess {
  Identity identity;  // Its host, ids, executable, world, rank, start and whether it is sampled.
  std::optional<Micros> mpi_init;
  ProcessState state = ProcessState::running;
  Micros seen = 0;           // When this was true.
  Table<NowThread> threads;  // The main thread comes first, if it still runs.
  Table<FrameAge> frame_ages;
  Table<NowOperation> operations;
  Table<Membership> communicators;  // But for MPI_COMM_WORLD.

  static void fields(auto& self, auto&& field) {
    field(1, self.identity);
    field(2, self.mpi_init);
    field(3, self.state);
    field(4, self.seen);
    field(5, self.threads);
    field(6, self.frame_ages);
    field(7, self.operations);
    field(8, self.communicators);
  }
  bool operator==(const NowProcess&) const = default;
};

struct Now {
  std::uint64_t serial = 0;  // Rises with each write.
  Process code;              // Only modules, contexts and named frames, which all the processes share.
  std::vector<NowProcess> processes;

  static void fields(auto& self, auto&& field) {
    field(1, self.serial);
    field(2, self.code);
    field(3, self.processes);
  }
  bool operator==(const Now&) const = default;
};

bool is_valid(const Now& now);

// A collector's two files, which it overwrites in turn. One is whole at any moment, also if the collector is
// killed, and no file is made or renamed, which a parallel file system would feel.
class NowFiles {
 public:
  // The names are `stem`, then "-0" or "-1", then the extension.
  explicit NowFiles(const std::filesystem::path& stem);

  const std::filesystem::path& path(int which) const { return paths_[which]; }
  // Gives `now` its serial. False if it could not be written.
  bool write(Now& now);
  void remove();

 private:
  std::filesystem::path paths_[2];
  Descriptor files_[2];
  std::uint64_t serial_ = 0;
};

// The later record of each collector's pair, for files that are ordered by path. A pair of which neither can
// be read adds a warning.
std::vector<Now> read_now(const std::vector<std::filesystem::path>& files,
                          std::vector<std::string>& warnings);

}  // namespace ov::profile
