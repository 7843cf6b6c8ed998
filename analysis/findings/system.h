// Findings about time in the kernel, and blocked time. Workers::in_io, asleep and in_kernel hold their
// figures.
#pragma once

#include "analysis/findings/findings.h"

namespace ov::analysis {

// The mean size of a process's reads and writes.
enum class TransferSize : std::uint8_t { unknown, small, large };

struct BlockedIo {
  static constexpr std::string_view id = "blocked_io";
  static void find(const Model& model, Proposals& proposals);

  TransferSize size{};
  bool may_be_pipe = false;  // Other processes that are no ranks ran at the same time.
};

struct Sleeping {
  static constexpr std::string_view id = "sleeping";
  static void find(const Model& model, Proposals& proposals);

  bool on_locks = false;  // Over half of it is in the threads library.
};

struct KernelTime {
  static constexpr std::string_view id = "kernel_time";
  static void find(const Model& model, Proposals& proposals);

  // What has over half of it.
  enum class Cause : std::uint8_t { mixed, page_faults, io, other_calls };
  Cause cause{};
  TransferSize size{};
};

}  // namespace ov::analysis
