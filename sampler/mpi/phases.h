// MPI's start and end, which divide a process's life into its phases.
#pragma once

#include "sampler/segment.h"

namespace ov::sampler::mpi {

// With sessions MPI can start again. The main phase then reaches from the first start to the last end.
void mark_start(Header& header, Nanos time);
void mark_end(Header& header, Nanos time);

// Finds those moments where MPI is linked into the executable, so that no wrapper sees its calls. MPI has
// started once the thread that was seen inside MPI_Init is seen outside it, and ends when MPI_Finalize is
// first seen. Starts as zeroed memory.
class LinkedMpi {
 public:
  // Addresses are those of the executable's file.
  void watch_function(std::uint64_t address, std::uint64_t size, bool starts_mpi);
  bool is_watched() const { return count_ > 0; }

  // For each call path of any thread, before it is recorded.
  void notice(const Segment& segment, std::uint32_t thread, std::uint32_t node, Nanos time);

 private:
  struct Function {
    std::uint64_t address, size;
    bool starts_mpi;
  };

  const Function* function_on_path(const Segment& segment, std::uint32_t node) const;

  std::uint32_t count_;
  Function functions_[8];
  std::atomic<std::uint32_t> starting_thread_;  // Its serial plus 1.
  std::atomic<Nanos> last_seen_starting_;
};

}  // namespace ov::sampler::mpi
