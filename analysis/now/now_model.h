// Where each thread was when its collector last looked, what it waited for, and whether the job has hung.
//
// These stacks need not have any time in the profile, so they carry their own names.
#pragma once

#include "analysis/model/basics.h"
#include "profile/now/now.h"

namespace ov::analysis {

// A line of the application.
struct NowLocation {
  std::string function;  // Empty if the stack has no frame of the application's.
  std::string file;
  std::uint32_t line = 0;

  auto operator<=>(const NowLocation&) const = default;
};

struct NowStack {
  std::vector<std::string> names;  // From the root. Never empty.
};

// What a thread's state says about the job's progress.
enum class Progress : std::uint8_t {
  ignored,   // An idle or helping thread, or one that only waits for another that is seen.
  working,   // It computes, or may do.
  waiting,   // In a call that only another thread or process can end.
  timed,     // In a call that may end by itself: a sleep, a wait with a timeout, file access, MPI's start.
  spinning,  // Its samples are in the OpenMP runtime, which a very busy barrier also explains.
};

struct NowProcess {
  std::string host;
  std::string program;
  std::uint32_t pid = 0;
  std::uint64_t world = 0;              // As Identity::world.
  std::optional<std::uint32_t> launch;  // World::number.
  std::optional<std::uint32_t> rank;    // Also for a rank's wrapper script or child.
  profile::ProcessState state{};
  Micros seen = 0;       // On the job's time axis.
  Micros seen_unix = 0;  // By its host's clock.
};

struct NowCommunicator {
  bool is_world = false;
  std::uint32_t size = 0;
  std::vector<std::uint32_t>
      members;  // By their rank in it: their world rank, or `none`. Empty for the world.
};

// An MPI operation that a thread waits for.
struct Awaited {
  OperationKind kind{};
  std::string call;                   // The one that began it.
  std::uint32_t communicator = none;  // Into Now::communicators.
  // The source, the destination or the root, as the program gave it. `none` for any source, or for no root.
  std::uint32_t given_peer = none;
  std::optional<std::uint32_t> peer;  // The same as a world rank.
  std::uint32_t tag = none;           // `none` for any tag.
  std::uint32_t missing = none;       // For a collective, into Now::missing_ranks.

  auto operator<=>(const Awaited&) const = default;
};

struct NowThread {
  std::uint32_t process = 0;  // Into Now::processes.
  std::uint32_t tid = 0;
  ThreadState state{};
  Progress progress{};
  bool is_busy = false;
  bool is_in_mpi = false;
  bool is_in_scope = false;
  std::uint32_t stack = 0;     // Into Now::stacks.
  std::uint32_t location = 0;  // Into Now::locations.
  Micros duration = 0;         // How long it has had this stack, or been in this call.
  std::uint32_t holder = 0;    // The id of the thread that held its mutex as the wait began, or 0.
  std::vector<Awaited> awaited;
  bool has_requests = false;  // Some of `awaited` may be complete.
  std::uint32_t unknown_requests = 0;
};

// Threads with the same stack.
struct NowGroup {
  std::vector<std::uint32_t> threads;  // Into Now::threads. Never empty.
  std::vector<std::uint32_t> ranks;    // Ascending.
  Micros since = 0;                    // When the last of them came here, on the job's time axis.
  Micros duration = 0;                 // The shortest.
};

struct Stall {
  Micros duration = 0;
  std::optional<std::uint32_t> launch;
  // One thread for each rank, or every waiting thread if there are no ranks. The smallest groups come first.
  std::vector<NowGroup> groups;
  bool has_majority = false;             // The last group is larger than any other.
  std::vector<std::uint32_t> odd_ranks;  // Those outside it, or all if there is none. With those that ended.
  std::vector<std::uint32_t> ended_ranks;  // They ended while the others waited.
  std::vector<std::uint32_t> cycle;        // Threads. Each waits for the next, and the last for the first.
};

struct Now {
  std::vector<NowProcess> processes;
  std::vector<NowThread> threads;  // By process.
  std::vector<NowStack> stacks;
  std::vector<NowLocation> locations;
  std::vector<NowCommunicator> communicators;
  std::vector<std::vector<std::uint32_t>> missing_ranks;  // The members that are not in a collective.
  std::vector<NowGroup> groups;  // Of the threads in the scope: the fewest first, and ignored threads last.
  std::optional<Stall> stall;    // Of the whole job, or of a launch in the scope.
  std::vector<std::string> warnings;
  bool is_alone = false;  // The profiles were not read: see analyse_now.h.
};

}  // namespace ov::analysis
