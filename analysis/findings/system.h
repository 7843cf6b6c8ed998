// Findings about time in the kernel, and blocked time. Workers::in_io, asleep and in_kernel hold their
// figures.
#pragma once

#include "analysis/findings/findings.h"

namespace ov::analysis {

// The size of the reads and writes that have most of a process's time in calls on files, if any do.
enum class TransferSize : std::uint8_t { unknown, small, large };

struct BlockedIo {
  static constexpr std::string_view id = "blocked_io";
  static void find(const Model& model, Proposals& proposals);

  TransferSize size{};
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
