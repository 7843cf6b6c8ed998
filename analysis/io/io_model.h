// The counted calls on files. docs/io.md defines the figures. Times are wall time, summed over threads.
#pragma once

#include <map>

#include "analysis/model/parallel.h"
#include "base/io.h"

namespace ov::analysis {

struct IoAmount {
  std::uint64_t calls = 0;
  std::uint64_t bytes = 0;
  std::uint64_t nanos = 0;

  void add(const IoAmount& more) { calls += more.calls, bytes += more.bytes, nanos += more.nanos; }
};

struct IoFigures {
  std::array<IoAmount, io::operation_count> by_operation{};
  IoAmount small;  // The reads and writes that could have been gathered: see is_small_transfer.
  Micros blocked = 0;
  std::map<std::uint64_t, std::uint64_t>
      sizes;  // Reads and writes, by the least power of two that holds them.

  const IoAmount& of(io::Operation operation) const {
    return by_operation[static_cast<std::size_t>(operation)];
  }
  IoAmount all() const;
  IoAmount transfers() const;
  void add(const IoFigures& more);
};

// A line of the application, or under it a line that calls that line's function.
struct IoSite : IoFigures {
  SourceLocation location;  // Its function is `none` for the calls whose path is unknown.
  std::string call;         // The library function that the line calls, such as fwrite. Empty for a caller.
  std::vector<IoSite> callers;  // Longest first.
};

// One file, or those whose paths differ only by their numbers.
struct IoFile : IoFigures {
  std::string path;  // With * for a number that varies.
  io::FileKind kind{};
  std::optional<std::uint64_t> files;  // Estimated, from io::kept_name_hashes.
  std::uint32_t ranks = 0;
  std::optional<std::uint32_t> ranks_per_file;  // The most that use one of them.
  std::vector<IoSite> sites;                    // Longest first.
};

// One process's time in counted calls, within its window.
struct ProcessIo {
  Micros all = 0;  // Less the time blocked on pipes, sockets and terminals, as are the next two.
  Micros in_transfers = 0;
  Micros in_small_transfers = 0;
  std::uint64_t small_transfers = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.all);
    field(2, self.in_transfers);
    field(3, self.in_small_transfers);
    field(4, self.small_transfers);
  }
};

struct Io {
  bool is_counted = false;
  std::uint32_t uncounted_processes = 0;  // Of those in the scope.
  std::string folder;                     // The working folder of the first process.
  std::vector<IoFile> files;              // Longest first.
  std::vector<ProcessIo> processes;       // Parallel to Model::processes.
};

}  // namespace ov::analysis
