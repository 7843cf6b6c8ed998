// Names for one process's generated code, from wherever its run-time system publishes them.
//
// Nothing is looked at until a sample lands outside all binaries, so other programs pay nothing.
#pragma once

#include <optional>

#include "collector/generated/gdb_interface.h"
#include "collector/generated/perf_files.h"
#include "profile/named_frame.h"

namespace ov::collector {

class GeneratedCode {
 public:
  // `own_pid` is the process's in its own namespace, and `start_unix` when it began, in nanoseconds.
  GeneratedCode(const ProcessFolder& process, std::uint32_t own_pid, Nanos start_unix)
      : process_(process), own_pid_(own_pid), start_unix_(start_unix) {}

  // Lets the next call of `at` look for news. Call it after the samples in hand were taken.
  void mark_stale() { is_stale_ = true; }
  std::optional<profile::NamedLine> at(std::uint64_t address);

 private:
  template <class Reader>
  struct Followed {
    Descriptor file;
    std::uint64_t offset = 0;
    Reader reader;
  };

  void refresh();
  template <class Reader>
  void follow(Followed<Reader>& followed, const std::string& path);

  const ProcessFolder& process_;
  const std::uint32_t own_pid_;
  const Nanos start_unix_;
  bool is_stale_ = true;
  CodeMap code_;
  Followed<PerfMapReader> perf_map_;
  Followed<JitDumpReader> jit_dump_;
  GdbInterface gdb_;
};

}  // namespace ov::collector
