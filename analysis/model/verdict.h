#pragma once

#include "analysis/model/basics.h"

namespace ov::analysis {

enum class FindingKind : std::uint8_t {
  rank_imbalance,
  mpi_wait,
  serial_section,
  thread_imbalance,
  shared_cores,
  migrations,
  scalar_loop,
  kernel_time,
  blocked_io,
  slow_startup,
  busy_helper,
  unoptimised,
  no_debug_info,
  few_samples,
  oversubscribed,
  sleeping,
};

struct FindingType {
  std::string_view id;    // For scripts.
  std::string_view view;  // The view that shows its evidence.
};

inline constexpr std::array<FindingType, 16> finding_types{{
    {"rank_imbalance", "mpi"},
    {"mpi_wait", "mpi"},
    {"serial_section", "openmp"},
    {"thread_imbalance", "openmp"},
    {"shared_cores", "topology"},
    {"migrations", "topology"},
    {"scalar_loop", "functions"},
    {"kernel_time", "tree"},
    {"blocked_io", "tree"},
    {"slow_startup", "tree"},
    {"busy_helper", "topology"},
    {"unoptimised", "functions"},
    {"no_debug_info", "functions"},
    {"few_samples", "summary"},
    {"oversubscribed", "topology"},
    {"sleeping", "tree"},
}};

// Its texts are whole sentences, not wrapped.
struct Finding {
  FindingKind kind{};
  std::string title;
  std::string evidence;
  std::string advice;
  std::optional<Micros>
      saving;  // Wall time that fixing it could save, at most. Unknown for advice on measuring.
  std::optional<double> saving_pct;
  // What the evidence names, where it does.
  std::uint32_t function = none;
  std::uint32_t loop = none;
  std::uint32_t region = none;
  std::uint32_t mpi_call = none;
  std::uint32_t process = none;

  const FindingType& type() const { return finding_types[static_cast<std::size_t>(kind)]; }
};

struct Verdict {
  // For scripts: "compute", "mpi", "openmp", "io", "kernel", "cpu_contention", "sleep", "processes",
  // "startup" or "unknown".
  std::string bound;
  std::string text;               // What bounds this run, in a sentence or two.
  std::vector<Finding> findings;  // At most five, largest saving first.
};

}  // namespace ov::analysis
